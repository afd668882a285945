"""The top and the bottom of a layer, such as a coal seam, from a mask of a plane whose y is up."""

from collections.abc import Collection

import cv2
import numpy as np

from minekeras.geometry.plane import Plane

_UNSEEN = 255
_NARROWEST = 0.15  # Of the length in view. A shorter patch is a shadow or a loose lump, and no part of a layer.
_CLEAR_MM = 30  # How much must be seen beyond an edge.
_REACH = 8  # The layer is looked for within this many times the marks' extent.


class Section:
    """Upright lines on the plane at even steps along it, as places in a mask."""

    def __init__(self, plane: Plane, along: tuple[float, float], count: int, visible: np.ndarray) -> None:
        size, xs = (visible.shape[1], visible.shape[0]), np.linspace(*along, 2 * count + 1)[1::2]
        ys = plane.mm[:, 1].mean() + np.ptp(plane.mm, axis=0).max() * np.linspace(-_REACH, _REACH, 801)
        pixels = plane.grid(xs, ys, size)
        paces = np.hypot(*np.diff(pixels, axis=0).T)  # Towards the horizon, a pixel is too long to measure with.
        rows = np.flatnonzero((paces > np.nanmax(paces, initial=0) / 10).any(axis=0))
        first, last = (max(0, rows[0] - 1), min(800, rows[-1] + 2)) if len(rows) else (0, 800)
        self._ys = np.linspace(ys[first], ys[last], min(2 * size[1], 2000))
        self._map = np.nan_to_num(plane.grid(xs, self._ys, size), nan=-9).round().astype(np.int16)
        self._hidden = self._sampled(visible) != 1
        self._hidden[[0, -1]] = True
        self.in_view = ~self._hidden.all(axis=0)

    def _sampled(self, mask: np.ndarray) -> np.ndarray:
        return cv2.remap(mask, self._map, None, cv2.INTER_NEAREST, borderValue=(_UNSEEN,))

    def edges(self, mask: np.ndarray, layer: int, beyond: Collection[int], top: bool, parting: float) -> np.ndarray:
        """The height of the layer's edge on each line. It is infinite if out of view, and NaN if hidden or absent.

        Bands with no more than `parting` millimetres between them are one layer, and the thickest layer counts.
        """
        classes, ys = self._sampled(mask), self._ys
        classes[self._hidden] = _UNSEEN
        if not top:
            classes, ys = classes[::-1], ys[::-1]
        step, heights = ys[1] - ys[0], np.full(classes.shape[1], np.nan)
        lines = np.ascontiguousarray((classes == layer).T)
        _, patches, facts, _ = cv2.connectedComponentsWithStats(lines.view(np.uint8))
        line, row = np.divmod(np.flatnonzero(lines[:, 1:] != lines[:, :-1]), len(ys) - 1)
        line, starts, ends = line[::2], row[::2] + 1, row[1::2] + 1
        wide = facts[patches[line, starts], cv2.CC_STAT_HEIGHT] >= _NARROWEST * self.in_view.sum()
        line, starts, ends = line[wide], starts[wide], ends[wide]
        if not len(line):
            return heights
        apart = (line[1:] != line[:-1]) | ((starts[1:] - ends[:-1]) * abs(step) > parting)
        firsts, lasts = np.flatnonzero(np.r_[True, apart]), np.flatnonzero(np.r_[apart, True])
        lasts = lasts[np.lexsort((np.add.reduceat(ends - starts, firsts), line[lasts]))]
        thickest = lasts[np.r_[np.diff(line[lasts]) > 0, True]]
        line, ends = line[thickest], ends[thickest]
        past = classes[np.minimum(ends + int(_CLEAR_MM / abs(step)), len(ys) - 1), line]
        found = np.where(np.isin(past, [*beyond, layer]), ys[ends] - step / 2, np.nan)
        heights[line] = np.where(past == _UNSEEN, np.copysign(np.inf, step), found)
        return heights


def median_height(heights: np.ndarray) -> float | None:
    """None unless most lines have a height. An edge that is out of view still counts as higher or lower."""
    known = np.sort(heights[~np.isnan(heights)])
    if 2 * len(known) <= len(heights):
        return None
    middle = known[[(len(known) - 1) // 2, len(known) // 2]]
    return float(middle.mean()) if np.isfinite(middle).all() else None
