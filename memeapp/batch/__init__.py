"""Many memes at once: finding them, analysing them and writing their results."""
