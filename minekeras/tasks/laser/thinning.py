"""Thinning of masks ("A Fast Parallel Algorithm for Thinning Digital Patterns")."""

from itertools import cycle

import numpy as np

_AROUND = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])  # Clockwise from north.


def _removable() -> list[np.ndarray]:
    """For each of the two passes, whether a pixel goes, by the bits of its eight neighbours."""
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    north, east, south, west = bits.T[::2]
    # With two neighbours allowed, as published, a diagonal stroke would be eaten from its ends.
    simple = (bits.sum(axis=1) >= 3) & (bits.sum(axis=1) <= 6) & ((np.roll(bits, -1, axis=1) > bits).sum(axis=1) == 1)
    return [simple & (east * south * (north + west) == 0), simple & (north * west * (east + south) == 0)]


_REMOVABLE = _removable()


def thin(mask: np.ndarray) -> np.ndarray:
    """The skeleton of a boolean image. Only the mask's own pixels are visited, so a sparse one is quick."""
    padded = np.pad(mask.astype(bool), 1)
    flat, steps = padded.ravel(), _AROUND @ (padded.shape[1], 1)
    alive, idle = np.flatnonzero(flat), 0
    for table in cycle(_REMOVABLE):
        gone = table[np.packbits(flat[alive[:, None] + steps], axis=1, bitorder="little")[:, 0]]
        flat[alive[gone]] = False
        alive, idle = alive[~gone], 0 if gone.any() else idle + 1
        if idle == 2:
            break
    return padded[1:-1, 1:-1]


def points_of(mask: np.ndarray) -> np.ndarray:
    """The (x, y) of a boolean image's true pixels."""
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return np.stack([columns, rows], axis=1)
