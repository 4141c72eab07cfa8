"""Recipes that rebuild and score memeapp's bundles. Run `python -m trainers --help`."""
