"""Running a large network over a large image in bounded memory."""

from collections.abc import Callable, Iterator

import numpy as np

Network = Callable[[np.ndarray], list[np.ndarray]]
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


def _first_output(network: Network, image: np.ndarray) -> np.ndarray:
    return np.asarray(network(np.asarray(image[None], np.float32))[0][0])


def tiled_bands(network: Network, image: np.ndarray, tile: int) -> Iterator[np.ndarray]:
    """The rows of `run_tiled` from the top, a band at a time, so that the whole is never held as floats."""
    downs, acrosses = (_spans(size, tile) for size in image.shape[:2])
    starts, unfinished = [*(rows.start for rows, _ in downs[1:]), len(image)], None
    for (rows, down), following in zip(downs, starts, strict=True):
        band = np.empty(0, np.float32)
        for columns, across in acrosses:
            part = _first_output(network, image[rows, columns])
            if not band.size:
                band = np.zeros((len(down), image.shape[1], part.shape[2]), np.float32)
            band[:, columns] += part * np.outer(down, across)[..., None]
        if unfinished is not None:
            band[: len(unfinished)] += unfinished
        finished, unfinished = np.split(band, [following - rows.start])
        yield finished


def run_tiled(network: Network, image: np.ndarray, tile: int | None) -> np.ndarray:
    """The first output for an (H, W, 3) image, blended from tiles of at most `tile` pixels a side."""
    if tile is None or max(image.shape[:2]) <= tile:
        return _first_output(network, image)
    return np.concatenate(list(tiled_bands(network, image, tile)))
