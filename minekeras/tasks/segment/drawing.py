"""Pictures of masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from minekeras.imaging.palette import NAMED_COLOURS, class_colours
from minekeras.io.classes import is_background
from minekeras.tasks.segment.masks import IGNORE

_LINE = (255, 235, 0)


def _tinted(classes: Sequence[str]) -> list[int]:
    return [index for index, name in enumerate(classes) if not is_background(name) and name != "0"]


def legend(classes: Sequence[str]) -> str:
    """Which colour is which class, in words."""
    named = [f"{classes[index]} {colour}" for index, colour in zip(_tinted(classes), NAMED_COLOURS, strict=False)]
    return ", ".join([*named, "interface yellow"])


def overlay(
    image: np.ndarray, mask: np.ndarray, classes: Sequence[str], lines: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """The image tinted by class, with the lines on top. The background keeps its colours; ignored pixels are grey."""
    tinted = _tinted(classes)
    colours, plain = np.full((256, 3), 128, np.uint8), np.ones(256, np.uint8)
    colours[tinted] = class_colours(len(tinted))
    plain[[*tinted, IGNORE]] = 0
    picture = cv2.applyColorMap(mask, colours[:, None])
    picture = cv2.copyTo(image, cv2.LUT(mask, plain), cv2.addWeighted(image, 0.62, picture, 0.38, 0, picture))
    sixteenths = [np.round(line * 16).astype(np.int32) for line in lines]
    return cv2.polylines(picture, sixteenths, False, _LINE, max(1, round(max(mask.shape) / 600)), cv2.LINE_AA, shift=4)
