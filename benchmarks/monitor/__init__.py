"""Measurements of `minekeras monitor`. Run each from the repository's root, as `python -m benchmarks.monitor.NAME`."""

import sys
from pathlib import Path

# They use the example's scenes, and the tests' servers and clients.
sys.path += [str(Path(__file__).parents[2] / folder) for folder in ("examples", "tests")]
