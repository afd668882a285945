"""Explaining scores to people: the parts that a run's report, `evaluate`, `compare` and the demo share."""
