"""Fitting the threshold of `novelty` again for a graph in 8 bits, whose rounding moves the score."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from minekeras.runs.graph import Engine
from minekeras.runs.manifest import NOVELTY

DARK = 0.15  # Of the light. A dark frame is sound too, and suffers most from rounding.
CLEARLY = 1.25  # Times the threshold. Nearer to it, either verdict is fair.
SPOILED_IMAGES = 16


class Refit(NamedTuple):
    """The threshold for the 8-bit graph, and how well its verdicts then agree with the float32 graph's."""

    threshold: float
    still_trusted: float  # The share of the images, clean and dark, that float32 trusts.
    still_refused: float  # The share of their spoiled copies that float32 clearly refuses.

    @property
    def holds(self) -> bool:
        return self.still_trusted >= 0.97 and self.still_refused >= 0.95


def _sound(images: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    for image in images:
        yield from (image, np.round(image * DARK))


def _spoiled(images: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Copies that are blurred, fogged, noisy, and of another scene."""
    rng = np.random.default_rng(0)
    for image in images[:: -(-len(images) // SPOILED_IMAGES)]:
        yield cv2.GaussianBlur(image, (0, 0), max(image.shape) / 100 + 1)
        yield 0.25 * image + 120
        yield np.clip(image + rng.normal(0, 50, image.shape), 0, 255)
        yield cv2.resize(rng.uniform(0, 255, (8, 8, 3)), image.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def _scores(networks: Sequence[Engine], images: Iterable[np.ndarray]) -> np.ndarray:
    """(networks, images)"""
    place = list(networks[0].outputs).index(NOVELTY)
    return np.array([[each(image[None].astype(np.float32))[place].item() for each in networks] for image in images]).T


def _share(verdicts: np.ndarray) -> float:
    return float(verdicts.mean()) if verdicts.size else 1.0


def refit(exact: Engine, rounded: Engine, threshold: float, images: Sequence[np.ndarray]) -> Refit:
    """Move the threshold as far as rounding moves the high scores of the sound `images`."""
    before, after = _scores((exact, rounded), _sound(images))
    trusted = before <= threshold
    high = [np.quantile(scores[trusted] if trusted.any() else scores, 0.95) for scores in (before, after)]
    moved = threshold * float(high[1] / max(high[0], 1e-9))
    still_trusted = _share(after[trusted] <= moved)
    before, after = _scores((exact, rounded), _spoiled(images))
    return Refit(moved, still_trusted, _share(after[before > CLEARLY * threshold] > moved))
