"""The two kinds of noise that the papers test with, on `uint8` images."""

import numpy as np


def add_gaussian(image: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    """White noise on every value. Its standard deviation is a share of white: a variance of 0.01 is 0.1."""
    noisy = image + rng.standard_normal(image.shape, np.float32) * np.float32(255 * deviation)
    return np.clip(noisy + 0.5, 0, 255).astype(np.uint8)


def add_impulses(image: np.ndarray, share: float, rng: np.random.Generator, whole: bool | None = None) -> np.ndarray:
    """Salt and pepper: about `share` of the values turn black or white.

    With `whole`, a pixel's channels turn together; by default a coin decides that for the image.
    """
    noisy = image.copy()
    together = image.ndim == 3 and (rng.random() < 0.5 if whole is None else whole)
    values = noisy.reshape(-1, image.shape[2] if together else 1)
    hit = rng.choice(len(values), rng.binomial(len(values), share), replace=False, shuffle=False)
    values[hit] = 255 * rng.integers(2, size=(len(hit), 1), dtype=np.uint8)
    return noisy
