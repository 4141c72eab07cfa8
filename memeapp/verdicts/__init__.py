"""From vectors to verdicts: the heads, the decision rules and the methods."""
