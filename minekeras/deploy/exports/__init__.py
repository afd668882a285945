"""Exports of a run, for other runtimes."""
