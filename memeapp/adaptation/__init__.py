"""Fits heads to a user's own labels."""
