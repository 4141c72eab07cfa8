"""Many memes at once: finding them, storing their results, and learning from them."""
