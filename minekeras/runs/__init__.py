"""The manifest and the run folder."""
