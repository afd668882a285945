"""Laser beams: masks and sub-pixel centre lines."""
