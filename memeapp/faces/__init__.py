"""Faces: where they are, their keypoints, and their expression."""
