import numpy as np
import pytest

import minekeras


@pytest.fixture(scope="session")
def starter():
    return minekeras.load("laser")


@pytest.fixture(scope="session")
def draw():
    """Gaussian beams between given ends, on a noisy wall with a grey pattern."""

    def draw(beams, size=(1228, 1024), sigma=2.5, peak=150, seed=0, warp=lambda x, y: (x, y)):
        y, x = np.indices(size[::-1], np.float32)
        wall = 40 + 12 * np.sin(x / 37 + seed) * np.cos(y / 23) + 10 * ((x + 2 * y) % 310 < 90)
        image = wall[..., None] + 2 * np.random.default_rng(seed).standard_normal((*wall.shape, 3), np.float32)
        x, y = warp(x, y)
        for (x0, y0), (x1, y1) in beams:
            length = np.hypot(x1 - x0, y1 - y0)
            across = ((x - x0) * (y1 - y0) - (y - y0) * (x1 - x0)) / length
            along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / length**2
            image += (peak * np.exp(-(across**2) / (2 * sigma**2)) * (np.abs(along - 0.5) < 0.5))[..., None] * (
                1,
                0.15,
                0.15,
            )
        return np.clip(image + 0.5, 0, 255).astype(np.uint8)

    return draw
