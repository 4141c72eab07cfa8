"""A collection: results in one SQLite file, to search, count, review and correct."""
