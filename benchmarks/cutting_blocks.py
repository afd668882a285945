"""ACI against no block, SE and coordinate attention, on `cnn3` with equal epochs and three seeds.

Usage: python benchmarks/cutting_blocks.py BOREALTC OUT

Finished runs in OUT are reused. The real data is resampled to the paper's 50 Hz.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import minekeras

BLOCKS, SEEDS = ("none", "se", "ca", "aci"), (0, 1, 2)


def compare(name: str, training: Path, testing: Path, out: Path, **options: Any) -> None:
    """Print each block's mean and standard deviation on the test data."""
    for block in BLOCKS:
        scores = []
        for seed in SEEDS:
            run = out / f"{name}-{block}-{seed}"
            if not (run / "report.html").exists():
                minekeras.train("cutting", training, run, model="cnn3", block=block, seed=seed, resume=True, **options)
            found = minekeras.evaluate(run, testing)
            scores.append([found["accuracy"], found["macro_f1"]])
        mean, spread = 100 * np.mean(scores, axis=0), 100 * np.std(scores, axis=0, ddof=1)
        print(
            f"{name} {block}: accuracy {mean[0]:.1f} +- {spread[0]:.1f}, macro F1 {mean[1]:.1f} +- {spread[1]:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    real, out = Path(sys.argv[1]), Path(sys.argv[2])
    compare("borealtc", real, real, out, resample=50, epochs=15)
    made = [minekeras.simulate("cutting", out / f"data{seed}", 120, seed, force=True) for seed in (0, 1)]
    compare("simulated", made[0], made[1], out, epochs=15)
