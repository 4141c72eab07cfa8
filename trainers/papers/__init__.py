"""A recipe for each of the five papers' systems, and what they share."""
