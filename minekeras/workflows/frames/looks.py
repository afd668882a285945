"""What a frame shows and how well, as a few numbers."""

from dataclasses import dataclass

import cv2
import numpy as np

from minekeras.datasets.splits import image_signature
from minekeras.imaging.scaling import resize, shrink
from minekeras.trust.fitness import BLACK, measure, unfit

_VIEW, _SIDE = 640, 96
_DARK = 12  # The level of the brightest parts, below which nothing can be made out.
_LIT = 60  # The level of the brightest parts from which more light does not help whoever draws the labels.


@dataclass(frozen=True, eq=False)
class Look:
    """A frame's description."""

    signature: np.ndarray  # Alike only for near-copies.
    content: np.ndarray  # Its layout, colours and texture. A small shift of the camera barely changes it.
    sharpness: float  # Fine detail as a share of coarse detail.
    light: float  # From 0 to 1.
    flaw: str | None  # The code of why nobody could label it.

    @property
    def quality(self) -> float:
        """Which of two frames of one view is the better to label."""
        return self.sharpness * self.light


def _detail(level: np.ndarray) -> np.ndarray:
    return np.abs(cv2.Laplacian(cv2.GaussianBlur(level, (0, 0), 0.8), -1))


def look_at(image: np.ndarray) -> Look:
    """Describe an RGB frame. Exposure changes its `content` little, so a flickering lamp makes no new scene."""
    view = shrink(image, _VIEW)
    grey, small = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY).astype(np.float32), resize(view, _SIDE, _SIDE)
    quarter = resize(grey, *(max(1, side // 4) for side in grey.shape[::-1]))
    fine, coarse = _detail(resize(grey, *(max(1, side // 2) for side in grey.shape[::-1]))), _detail(quarter)
    colours = np.log(small + np.float32(8))
    levels = colours.mean(axis=2)
    bright = float(np.exp(np.quantile(levels, 0.995))) - 8
    flaw = BLACK if bright < _DARK else unfit(measure(view), {})

    def cells(plane: np.ndarray, side: int) -> np.ndarray:
        return cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA).ravel() / side

    roughness = np.log(coarse / (quarter + 8) + np.float32(0.004))
    tints = colours - levels[..., None]
    content = np.concatenate([cells(levels - levels.mean(), 8), 3 * cells(tints, 4), cells(roughness, 6) / 2])
    # Edges carry the sharpness. Noise is everywhere, so the median stands for it.
    edges = [float(np.quantile(each[::2, ::2], 0.99) - 2 * np.median(each[::2, ::2])) for each in (fine, coarse)]
    return Look(
        image_signature(small).astype(np.float32),
        content,
        max(edges[0], 0.01) / (max(edges[1], 0) + 1),
        min(1.0, bright / _LIT),
        flaw and flaw.partition(":")[0],
    )
