"""Running a large network over a large image in bounded memory."""

from collections.abc import Callable
from itertools import product

import numpy as np

TILE = 640  # For the papers' models, whose feature maps would otherwise take gigabytes.
OVERLAP = 0.125


def _spans(size: int, tile: int) -> list[tuple[slice, np.ndarray]]:
    """Overlapping stretches of an axis, each with weights that fade at its ends and sum to one over all."""
    count = 1 if size <= tile else 1 + int(np.ceil((size - tile) / (tile * (1 - OVERLAP))))
    length = min(size, tile)
    parts = [slice(start, start + length) for start in np.linspace(0, size - length, count).round().astype(int)]
    ramp = np.minimum(np.arange(length), np.arange(length)[::-1]) + np.float32(0.5)
    fade, total = np.minimum(ramp, tile * OVERLAP), np.zeros(size)
    for part in parts:
        total[part] += fade
    return [(part, (fade / total[part]).astype(np.float32)) for part in parts]


def run_tiled(network: Callable[[np.ndarray], list[np.ndarray]], image: np.ndarray, tile: int | None) -> np.ndarray:
    """The first output for an (H, W, 3) image, blended from tiles of at most `tile` pixels a side."""
    if tile is None or max(image.shape[:2]) <= tile:
        return np.asarray(network(np.asarray(image[None], np.float32))[0][0])
    blended = np.empty(0, np.float32)
    for (rows, down), (columns, across) in product(*(_spans(size, tile) for size in image.shape[:2])):
        part = run_tiled(network, image[rows, columns], None)
        if not blended.size:
            blended = np.zeros((*image.shape[:2], part.shape[2]), np.float32)
        blended[rows, columns] += part * np.outer(down, across)[..., None]
    return blended
