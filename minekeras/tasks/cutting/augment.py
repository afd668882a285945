"""Changes to training windows that a sensor's mounting, gain or zero could make."""

import numpy as np

GAIN, OFFSET = 0.1, 0.1


def perturb(windows: np.ndarray, spread: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Scale each channel's swing, and move its level by a small part of its `spread`."""
    count, _, channels = windows.shape
    own, shared, shift = (rng.standard_normal((count, 1, size), np.float32) for size in (channels, 1, channels))
    level = windows.mean(axis=1, keepdims=True)
    return (windows - level) * np.exp(GAIN * (own + shared)) + (level + OFFSET * shift * spread)
