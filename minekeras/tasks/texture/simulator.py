"""Simulated close-ups: banded, glinting coal, and fine-grained, matte rock. Their brightness overlaps."""

from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from minekeras.datasets.scenery import FACE_CLASSES, log_uniform, simulations, smooth_noise
from minekeras.imaging.noise import add_gaussian
from minekeras.io.images import as_rgb, write_image

SIDE = 200


def surface(rng: np.random.Generator, label: str, side: int = SIDE) -> np.ndarray:
    """One grey image, as RGB, of "coal" or "rock"."""
    coal, shape = label == "coal", (side * 3 // 2,) * 2
    grain = log_uniform(rng, 4, 12) if coal else log_uniform(rng, 2.5, 7)
    stretch = log_uniform(rng, 1.5, 7) if coal else log_uniform(rng, 1, 2)
    relief = smooth_noise(rng, shape, grain * stretch, grain) + 0.6 * smooth_noise(rng, shape, 60, 60, 2)
    if coal:  # Cleats break it into facets.
        relief += rng.uniform(0, 0.8) * np.round(smooth_noise(rng, shape, 3 * grain, 2 * grain, 1))
    turn = cv2.getRotationMatrix2D((shape[0] / 2,) * 2, rng.normal(0, 25), 1)
    relief = cv2.warpAffine(relief, turn - [[0, 0, side / 4]] * 2, (side, side), borderMode=cv2.BORDER_REFLECT)
    slope = cv2.Sobel(relief, cv2.CV_32F, 0, 1)
    glints = np.maximum(slope / slope.std() - rng.uniform(1.2, 2.2), 0) * rng.uniform(
        *((0.3, 1.5) if coal else (0, 0.4))
    )
    light = np.exp(rng.uniform(0.06, 0.2) * relief + 0.15 * smooth_noise(rng, (side, side), 2 * side, 2 * side, 1))
    levels = cv2.GaussianBlur((light + glints).astype(np.float32), (0, 0), rng.uniform(0.4, 1.1))
    exposed = cv2.convertScaleAbs(levels, alpha=rng.uniform(35, 110) if coal else rng.uniform(55, 150))
    return as_rgb(add_gaussian(exposed, rng.uniform(0.002, 0.015), rng))


def write_dataset(out: Path, count: int, seed: int) -> None:
    """Write a folder for each class."""
    for (name, rng), label in zip(simulations(count, seed), cycle(FACE_CLASSES)):
        write_image(out / label / f"{name}.png", surface(rng, label)[..., 0])
