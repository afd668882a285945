"""Functions from image arrays to image arrays."""
