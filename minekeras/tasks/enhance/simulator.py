"""Simulated pairs: a floodlit mining face, and the same face under mine lighting."""

from pathlib import Path

import numpy as np

from minekeras.datasets.scenery import mining_face, simulations
from minekeras.io.images import write_image
from minekeras.tasks.enhance.degrade import Lighting


def dark_face(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """One dark RGB frame, and its reference."""
    face, lighting = mining_face(rng, 384, 256, floodlit=True)[0], Lighting.random(rng)
    return lighting.darken(face, rng), lighting.with_lamps(face)


def write_dataset(out: Path, count: int, seed: int) -> None:
    """Write `low/` and `normal/`."""
    for name, rng in simulations(count, seed):
        for folder, image in zip(("low", "normal"), dark_face(rng), strict=True):
            write_image(out / folder / f"{name}.png", image)
