"""Serves the app and the HTTP API."""
