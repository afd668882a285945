"""From a mask to polygons with few points, for a person to correct."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

_TOLERANCE = 1 / 500  # How far a polygon may stray from the mask, as a share of the image's longer side.
_SPECK = 1 / 100  # A region or hole that spans less than this share of the longer side is not worth a shape.


class Region(NamedTuple):
    """A connected part of a mask. Its polygons are (n, 2) arrays of x and y."""

    outline: np.ndarray
    holes: list[np.ndarray]

    @property
    def area(self) -> float:
        """Within its outline, holes and all."""
        return cv2.contourArea(self.outline.astype(np.float32))

    def joined(self) -> np.ndarray:
        """One polygon, in which a cut of no width leads from the nearest corner to each hole."""
        points = self.outline
        for hole in self.holes:
            distances = np.linalg.norm(points[:, None] - hole, axis=2)
            start, entry = np.unravel_index(distances.argmin(), distances.shape)
            points = np.vstack([points[: start + 1], hole[entry:], hole[: entry + 1], points[start:]])
        return points


def regions(inside: np.ndarray, along_edges: bool) -> Iterator[Region]:
    """The regions of a boolean mask. Polygons run `along_edges` of pixels, or else through the rim's pixel indices."""
    zoom, side = 1 + along_edges, max(inside.shape)
    pixels = cv2.resize(inside.view(np.uint8), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    contours, links = cv2.findContours(pixels, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)

    def polygon(contour: np.ndarray) -> np.ndarray | None:
        if max(cv2.boundingRect(contour)[2:]) < zoom * max(3, side * _SPECK):
            return None
        thickness = 2 * cv2.contourArea(contour) / cv2.arcLength(contour, True)  # A beam must not be cut away.
        tolerance = max(min(zoom * max(1, side * _TOLERANCE), thickness / 6), 0.8 * zoom)
        points = cv2.approxPolyDP(contour, tolerance, True)[:, 0]
        if len(points) < 3:  # It is a pixel or two wide.
            points = np.vstack([points, contour[len(contour) // 4], contour[-1]])[[0, -2, -3, -1]]
        return (points + zoom - 1) // zoom

    parents = [] if links is None else links[0, :, 3].tolist()
    found = [polygon(contour) for contour in contours]
    holes: dict[int, list[np.ndarray]] = {index: [] for index, parent in enumerate(parents) if parent < 0}
    for parent, points in zip(parents, found, strict=True):
        if parent >= 0 and points is not None:
            holes[parent].append(points)
    yield from (Region(outline, own) for index, own in holes.items() if (outline := found[index]) is not None)
