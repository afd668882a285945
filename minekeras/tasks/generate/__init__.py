"""Labelled synthetic images for `detect`."""
