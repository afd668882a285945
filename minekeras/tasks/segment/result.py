"""What `segment` returns for one image."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A mask, and what follows from it."""

    mask: np.ndarray  # (H, W) uint8 indices into `classes`, at the input's size.
    classes: list[str]
    fractions: dict[str, float]  # Each class's share of the pixels.
    interface: list[np.ndarray]  # Polylines of (x, y), longest first.
    interface_classes: tuple[str, str]
