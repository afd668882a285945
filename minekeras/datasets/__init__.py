"""Samples, folder layouts and splits that the tasks share."""
