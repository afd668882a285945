"""CLBP on Outex TC10, as in "A Completed Modeling of Local Binary Pattern Operator for Texture Classification".

Usage: python benchmarks/texture_outex.py OUTEX_TC_00010

Images are normalised to mean 128 and spread 20; the nearest neighbour by chi-square distance gives the class.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel

from minekeras.io.images import read_pixels
from minekeras.tasks.texture.clbp import KINDS
from minekeras.tasks.texture.features import ClbpHistograms


def read_split(root: Path, name: str) -> tuple[list[np.ndarray], np.ndarray]:
    """The normalised images of a split, and their classes."""
    rows = [line.split() for line in (root / "000" / f"{name}.txt").read_text().splitlines()[1:] if line.strip()]
    images = (read_pixels(root / "images" / file).astype(np.float32) for file, _ in rows)
    return [(image - image.mean()) / image.std() * 20 + 128 for image in images], np.array([label for _, label in rows])


if __name__ == "__main__":
    (train, known), (test, truth) = (read_split(Path(sys.argv[1]), name) for name in ("train", "test"))
    for kind in KINDS:
        nearest = additive_chi2_kernel(*map(ClbpHistograms(kind).transform, (test, train))).argmax(axis=1)
        print(f"{kind}, 8 points at radius 1: {np.mean(known[nearest] == truth):.2%}")
