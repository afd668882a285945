"""Straight lines in a frame. (0, 0) is the centre of the top-left pixel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_PARALLEL = np.radians(1)
_FIRST_ANGLE = np.radians(-3)  # The order wraps around here, so that a level beam does not jump from first to last.


@dataclass(frozen=True, eq=False)
class Line:
    """A beam's centre line."""

    ends: np.ndarray  # (2, 2): x and y of where the beam is first and last seen.
    uncertainty: float = 0.0  # The standard error of the ends, across the line, in pixels.

    @property
    def point(self) -> np.ndarray:
        """The middle."""
        return np.asarray((self.ends[0] + self.ends[1]) / 2)

    @property
    def length(self) -> float:
        return float(np.hypot(*(self.ends[1] - self.ends[0])))

    @property
    def direction(self) -> np.ndarray:
        """The unit vector from the first end to the second."""
        return np.asarray((self.ends[1] - self.ends[0]) / self.length)

    @property
    def normal(self) -> np.ndarray:
        dx, dy = self.direction
        return np.array([-dy, dx])

    @property
    def slope(self) -> float | None:
        """In y = slope x + intercept. None for a vertical line: one whose ends are within a pixel in x."""
        dx, dy = self.ends[1] - self.ends[0]
        return float(dy / dx) if abs(dx) >= 1 else None

    @property
    def intercept(self) -> float | None:
        return None if self.slope is None else float(self.point[1] - self.slope * self.point[0])

    def offsets(self, points: np.ndarray) -> np.ndarray:
        """The signed distances of points (..., 2) from the endless line."""
        return np.asarray((points - self.ends[0]) @ self.normal)

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The points that lie these shares of the way from the first end to the second."""
        return np.asarray(self.ends[0] + shares[:, None] * (self.ends[1] - self.ends[0]))

    def shifted(self, offsets: np.ndarray, uncertainty: float = 0.0) -> Line:
        """The line with each end moved across it."""
        return Line(self.ends + np.outer(offsets, self.normal), uncertainty)

    def row(self) -> dict[str, Any]:
        """As plain data."""
        return {
            "point": self.point.tolist(),
            "direction": self.direction.tolist(),
            "slope": self.slope,
            "intercept": self.intercept,
            "ends": self.ends.tolist(),
            "uncertainty_px": self.uncertainty,
        }


def line_error(truth: Line, fitted: Line) -> float:
    """The mean distance of the true line's two ends from the fitted line."""
    return float(np.abs(fitted.offsets(truth.ends)).mean())


def clipped(line: Line, width: int, height: int) -> Line | None:
    """The part of a line between its ends that lies in a frame."""
    start, step = line.ends[0], line.ends[1] - line.ends[0]
    limits = np.sort((np.array([[0, 0], [width - 1, height - 1]]) - start) / np.where(step, step, 1e-12), axis=0)
    first, last = max(0.0, limits[0].max()), min(1.0, limits[1].min())
    return Line(line.at(np.array([first, last])), line.uncertainty) if last > first else None


def in_order(lines: Sequence[Line]) -> list[Line]:
    """By angle, clockwise from level; parallel lines by position. Hiding part of a beam does not change its place.

    Each line then points down, or to the right if it is level.
    """

    def angle(line: Line) -> float:
        return float((np.arctan2(*line.direction[::-1]) - _FIRST_ANGLE) % (2 * np.pi))

    turned = sorted(
        (Line(each.ends[::-1], each.uncertainty) if angle(each) >= np.pi else each for each in lines), key=angle
    )
    families: list[list[Line]] = []
    for line in turned:
        if not families or angle(line) - angle(families[-1][-1]) > _PARALLEL:
            families.append([])
        families[-1].append(line)
    ordered = []
    for family in families:
        across = int(abs(family[0].normal[1]) > abs(family[0].normal[0]))  # Left to right, or top to bottom.
        places = [family[0].offsets(line.point) * family[0].normal[across] for line in family]
        ordered += [family[index] for index in np.argsort(places, kind="stable")]
    return ordered


def common_point(lines: Sequence[Line], tolerance: float) -> np.ndarray | None:
    """The point nearest to all lines, if there are two that are not parallel and all pass within `tolerance` of it."""
    if len(lines) < 2:
        return None
    normals = np.array([line.normal for line in lines])
    places = np.array([line.normal @ line.point for line in lines])
    point, _, _, strengths = np.linalg.lstsq(normals, places)
    meets = strengths[1] > strengths[0] * np.tan(_PARALLEL / 4) and np.abs(normals @ point - places).max() <= tolerance
    return point if meets else None
