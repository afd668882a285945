"""Table 1's sweep of Gaussian and impulse noise."""

from collections.abc import Callable, Sequence

import numpy as np

from minekeras.datasets.scenery import log_uniform
from minekeras.imaging.noise import add_gaussian, add_impulses
from minekeras.io.images import as_rgb, is_grey

NOISY_SHARE = 0.4
Noise = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]
SWEEPS: dict[str, tuple[Noise, tuple[float, ...]]] = {
    "Gaussian variance": (
        lambda image, variance, rng: add_gaussian(image, variance**0.5, rng),
        (0, 0.005, 0.007, 0.009, 0.01, 0.03, 0.05),
    ),
    "impulse share": (add_impulses, (0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.09)),
}


def noisy(image: np.ndarray, noise: Noise, level: float, rng: np.random.Generator) -> np.ndarray:
    """An RGB image with noise. A grey one stays grey."""
    return as_rgb(noise(image[..., 0] if is_grey(image) else image, level, rng))


def training_noise(image: np.ndarray, rng: np.random.Generator, despeckled: bool = False) -> np.ndarray:
    """The image, or one with either kind of noise, up to a little past the sweep's strongest.

    A model whose input is `despeckled` has little to learn of impulses, so it mostly gets Gaussian noise.
    """
    if rng.random() > NOISY_SHARE:
        return image
    noise, levels = list(SWEEPS.values())[int(rng.random() < 0.1) if despeckled else rng.integers(len(SWEEPS))]
    return noisy(image, noise, log_uniform(rng, 0.04, 1.2) * levels[-1], rng)


def noise_sweep(
    label_of: Callable[[np.ndarray], str], images: Sequence[np.ndarray], labels: Sequence[str]
) -> dict[str, dict[float, float]]:
    """The accuracy at each level of each kind of noise."""

    def accuracy(noise: Noise, level: float) -> float:
        rng = np.random.default_rng(0)
        right = [
            label_of(noisy(image, noise, level, rng)) == label for image, label in zip(images, labels, strict=True)
        ]
        return sum(right) / len(right)

    return {kind: {level: accuracy(noise, level) for level in levels} for kind, (noise, levels) in SWEEPS.items()}
