"""The colours that stand for classes in pictures."""

import numpy as np

NAMED_COLOURS = {
    "red": (230, 50, 40),
    "blue": (30, 130, 240),
    "green": (40, 190, 90),
    "purple": (170, 70, 220),
    "orange": (250, 150, 30),
    "cyan": (40, 220, 220),
    "pink": (250, 130, 190),
    "brown": (140, 90, 50),
}


def class_colours(count: int) -> np.ndarray:
    """`count` RGB colours: the named ones, then fixed random ones."""
    more = np.random.default_rng(0).integers(40, 256, (count, 3))
    return np.vstack([list(NAMED_COLOURS.values()), more])[:count].astype(np.uint8)
