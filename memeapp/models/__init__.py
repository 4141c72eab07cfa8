"""Bundles: their manifests, assembly, store and sessions."""
