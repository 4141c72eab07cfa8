"""Knows a meme when it is posted again, and keeps the blocklist."""
