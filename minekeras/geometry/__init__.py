"""Cameras and lines."""
