"""From a collection to figures that can be published: shares, a validation sample, and methods."""
