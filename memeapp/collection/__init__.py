"""A set of results, to count, search and group."""
