"""Pictures of masks."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from minekeras.imaging.overlays import Key, Legend, fitted
from minekeras.imaging.palette import BLACK, GREY, NAMED_COLOURS, WHITE, Colour
from minekeras.io.class_colours import mask_colours
from minekeras.tasks.segment.masks import IGNORE

INTERFACE = Key("interface", WHITE, is_line=True)
_TINT = 0.45
_WORDS = {colour: name for name, colour in NAMED_COLOURS.items()} | {WHITE: "white"}


@lru_cache(maxsize=16)
def _legend(classes: tuple[str, ...]) -> Legend:
    return tuple(Key(*pair) for pair in zip(classes, mask_colours(classes), strict=True) if pair[1] != BLACK)


def mask_legend(classes: Sequence[str]) -> Legend:
    """The classes that `overlay` tints."""
    return _legend(tuple(classes))


def in_words(legend: Legend) -> str:
    """Which colour is what, as far as the colours have names."""
    return ", ".join(f"{key.name} {_WORDS[key.colour]}" for key in legend if key.colour in _WORDS)


@lru_cache(maxsize=16)
def _tables(colours: tuple[Colour, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each index's colour, and whether it is left untinted."""
    table = np.zeros((256, 1, 3), np.uint8)
    table[: len(colours), 0], table[IGNORE] = colours, GREY
    return table, (~table.any(axis=(1, 2))).view(np.uint8)


def overlay(
    image: np.ndarray, mask: np.ndarray, classes: Sequence[str], lines: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """The image tinted by class, at an overlay's size, with the lines on top. These are in the mask's pixels.

    The background keeps its colours; ignored pixels are grey.
    """
    image, (colours, plain) = fitted(image), _tables(mask_colours(classes))
    zoom = np.divide(image.shape[1::-1], mask.shape[::-1])
    if mask.shape != image.shape[:2]:
        mask = cv2.resize(mask, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    picture = cv2.applyColorMap(mask, colours)
    picture = cv2.copyTo(image, cv2.LUT(mask, plain), cv2.addWeighted(image, 1 - _TINT, picture, _TINT, 0, picture))
    sixteenths = [np.round(((line + 0.5) * zoom - 0.5) * 16).astype(np.int32) for line in lines]
    weight = max(1, round(max(mask.shape) / 600))
    return cv2.polylines(picture, sixteenths, False, INTERFACE.colour, weight, cv2.LINE_AA, shift=4)
