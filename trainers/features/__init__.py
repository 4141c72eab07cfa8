"""Training examples as the product's own stages see them."""
