"""Brighten and denoise dark frames."""
