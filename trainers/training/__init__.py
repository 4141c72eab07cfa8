"""Models and loops that the recipes share."""
