"""Pictures of masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from minekeras.tasks.segment.coding import is_background
from minekeras.tasks.segment.masks import IGNORE

_NAMED = {"red": (230, 50, 40), "blue": (30, 130, 240), "green": (40, 190, 90), "purple": (170, 70, 220)}
_NAMED |= {"orange": (250, 150, 30), "cyan": (40, 220, 220), "pink": (250, 130, 190), "brown": (140, 90, 50)}
_LINE = (255, 235, 0)


def _tinted(classes: Sequence[str]) -> list[int]:
    return [index for index, name in enumerate(classes) if not is_background(name) and name != "0"]


def legend(classes: Sequence[str]) -> str:
    """Which colour is which class, in words."""
    named = [f"{classes[index]} {colour}" for index, colour in zip(_tinted(classes), _NAMED, strict=False)]
    return ", ".join([*named, "interface yellow"])


def overlay(
    image: np.ndarray, mask: np.ndarray, classes: Sequence[str], lines: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """The image tinted by class, with the lines on top. The background keeps its colours; ignored pixels are grey."""
    tinted = _tinted(classes)
    colours, shown = np.full((256, 3), 128, np.uint8), np.zeros(256, np.uint8)
    colours[tinted] = np.vstack([list(_NAMED.values()), np.random.default_rng(0).integers(40, 256, (256, 3))])[
        : len(tinted)
    ]
    shown[[*tinted, IGNORE]] = 1
    tint = cv2.applyColorMap(mask, colours[:, None])
    picture = cv2.copyTo(cv2.addWeighted(image, 0.62, tint, 0.38, 0), cv2.LUT(mask, shown), image.copy())
    sixteenths = [np.round(line * 16).astype(np.int32) for line in lines]
    return cv2.polylines(picture, sixteenths, False, _LINE, max(1, round(max(mask.shape) / 600)), cv2.LINE_AA, shift=4)
