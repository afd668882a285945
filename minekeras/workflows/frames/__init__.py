"""Picking the frames that are worth labelling."""
