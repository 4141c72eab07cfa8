"""Bundles: their manifests, their versions, and how they reach this machine."""
