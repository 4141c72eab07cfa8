"""Scores the bundles end to end."""
