"""LBP, CLBP and the improved CLBP, as pure functions on grey images.

Equations are those of "Coal rock image recognition method based on improved CLBP and receptive field theory".

Neighbour k lies at the angle 2 pi k / points, anticlockwise from the right, is interpolated bilinearly, and gives
bit k of a code. A map leaves out the border, where the circle would leave the image. **Ties give 1**, as in Eq. 4
and 5, and values within `TIE` grey levels of each other are tied, so that rounding decides nothing.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

TIE = 1e-3
MAX_POINTS, MAX_FULL_POINTS = 64, 12
LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # The weights that make RGB grey.
KINDS = ("lbp", "clbp", "improved-clbp")


class Clbp(NamedTuple):
    """The three code maps of CLBP."""

    sign: np.ndarray
    magnitude: np.ndarray
    centre: np.ndarray


class ImprovedClbp(NamedTuple):
    """CLBP's three maps, and the two of the second-order difference."""

    sign: np.ndarray
    magnitude: np.ndarray
    centre: np.ndarray
    second_sign: np.ndarray
    second_magnitude: np.ndarray


def margin(kind: str, radius: float) -> int:
    """The width of the border that the maps leave out."""
    return math.ceil(radius * (2 if kind == "improved-clbp" else 1))


@cache
def taps(radius: float, points: int) -> list[list[tuple[int, int, float]]]:
    """For each neighbour, the pixels that it is interpolated from, as row and column offsets with their weights."""

    def shares(place: float) -> list[tuple[int, float]]:
        whole, part = divmod(round(place, 9), 1)
        return [(int(whole) + step, weight) for step, weight in enumerate((1 - part, part)) if weight]

    angles = (2 * math.pi * k / points for k in range(points))
    return [
        [(y, x, a * b) for y, a in shares(-radius * math.sin(angle)) for x, b in shares(radius * math.cos(angle))]
        for angle in angles
    ]


def upper_median[T](planes: list[T], minimum: Callable[[T, T], T], maximum: Callable[[T, T], T]) -> T:
    """Element by element, the least of the values that are at or above their median (Eq. 11).

    A value reaches the median exactly when it reaches this one. It is found by those comparisons of Batcher's sorting
    network that it depends on, which is many times quicker than sorting.
    """
    count, pairs = len(planes), []
    for block in (2**power for power in range((count - 1).bit_length())):
        for gap in (block >> shift for shift in range(block.bit_length())):
            lows = (start + i for start in range(gap % block, count - gap, 2 * gap) for i in range(gap))
            pairs += [(i, i + gap) for i in lows if i + gap < count and i // (2 * block) == (i + gap) // (2 * block)]
    needed, steps, planes = {count // 2}, [], list(planes)
    for low, high in reversed(pairs):
        if needed & {low, high}:
            steps.append((low, high, low in needed, high in needed))
            needed |= {low, high}
    for low, high, keep_low, keep_high in reversed(steps):
        first, second = planes[low], planes[high]
        planes[low] = minimum(first, second) if keep_low else first
        planes[high] = maximum(first, second) if keep_high else second
    return planes[count // 2]


class _Grid:
    """An image as one row, so that every neighbour of all pixels is one contiguous slice."""

    def __init__(self, image: np.ndarray, kind: str, radius: float, points: int) -> None:
        if not (radius > 0 and 1 <= points <= MAX_POINTS):
            raise ValueError(f"the radius must be positive, and the points from 1 to {MAX_POINTS}")
        self.points, border = points, margin(kind, radius)
        if np.ndim(image) != 2 or min(np.shape(image)) <= 2 * border:
            raise ValueError(
                f"expected a grey image of over {2 * border} pixels a side, not the shape {np.shape(image)}"
            )
        height, self.width = np.shape(image)
        self.shape = height - 2 * border, self.width - 2 * border
        self.first = border * self.width + border
        self.flat = np.zeros(height * self.width + 2 * border, np.float32)
        self.flat[: height * self.width] = np.ravel(image)
        self.mean = float(self.flat.sum(dtype=np.float64)) / (height * self.width)
        self.centre = self.shifted(0, 0)

    def shifted(self, down: int, across: int) -> np.ndarray:
        start = self.first + down * self.width + across
        return self.flat[start : start + self.shape[0] * self.width].reshape(-1, self.width)

    def differences(self, radius: float) -> Iterator[np.ndarray]:
        """Each neighbour minus the centre."""
        for (y, x, weight), *rest in taps(radius, self.points):
            total = (
                cv2.addWeighted(self.shifted(y, x), weight, self.centre, -1, 0)
                if rest
                else self.shifted(y, x) - self.centre
            )
            for y, x, weight in rest:
                cv2.scaleAdd(self.shifted(y, x), weight, total, total)
            yield total

    def inside(self, plane: np.ndarray) -> np.ndarray:
        return plane[:, : self.shape[1]]

    def code(self, planes: Iterable[np.ndarray], threshold: np.ndarray | float) -> np.ndarray:
        """Bit k is set where plane k reaches the threshold."""
        code, limit = np.zeros(self.centre.shape, np.min_scalar_type(2**self.points - 1)), threshold - TIE
        for plane in reversed(list(planes)):
            code += code
            code += (plane >= limit).view(np.uint8)
        return self.inside(code)

    def completed(self, differences: list[np.ndarray], threshold: str) -> Clbp:
        sign, magnitudes = self.code(differences, 0), [np.abs(plane) for plane in differences]
        if threshold not in ("image", "local"):
            raise ValueError(f"the threshold must be 'image' or 'local', not {threshold!r}")
        totals = magnitudes if threshold == "local" else [cv2.mean(self.inside(plane))[0] for plane in magnitudes]
        centre = (self.centre >= self.mean - TIE).view(np.uint8)
        return Clbp(sign, self.code(magnitudes, sum(totals) / self.points), self.inside(centre))


def lbp(image: np.ndarray, radius: float = 1, points: int = 8) -> np.ndarray:
    """Eq. 1 on an (H, W) image with levels from 0 to 255: which neighbours are at least as bright as the centre."""
    grid = _Grid(image, "lbp", radius, points)
    return grid.code(grid.differences(radius), 0)


def clbp(image: np.ndarray, radius: float = 1, points: int = 8, threshold: Literal["image", "local"] = "image") -> Clbp:
    """Eq. 1 to 3: the signs of the differences, their magnitudes, and the centre against the image's mean.

    Magnitudes are compared with their mean over the image, as in the paper's text and in "A Completed Modeling of
    Local Binary Pattern Operator for Texture Classification"; or with their mean around the pixel, as in Eq. 7.
    """
    grid = _Grid(image, "clbp", radius, points)
    return grid.completed(list(grid.differences(radius)), threshold)


def improved_clbp(
    image: np.ndarray, radius: float = 1, points: int = 8, threshold: Literal["image", "local"] = "image"
) -> ImprovedClbp:
    """`clbp`, and Eq. 12 and 13: the signs of d = g_c + g_2r - 2 g_r, and |d| against its median around the pixel."""
    grid = _Grid(image, "improved-clbp", radius, points)
    near = list(grid.differences(radius))
    second = [
        cv2.scaleAdd(inner, -2, outer, outer) for inner, outer in zip(near, grid.differences(2 * radius), strict=True)
    ]
    sign, magnitudes = grid.code(second, 0), [np.abs(plane, out=plane) for plane in second]
    magnitude = grid.code(magnitudes, upper_median(magnitudes, np.minimum, np.maximum))
    return ImprovedClbp(*grid.completed(near, threshold), sign, magnitude)


def uniform(codes: np.ndarray, points: int) -> np.ndarray:
    """Rotation-invariant uniform codes (riu2): the number of ones if they form one run, else `points` + 1."""
    turned = codes >> 1 | (codes & 1) << (points - 1)
    return np.where(np.bitwise_count(codes ^ turned) <= 2, np.bitwise_count(codes), np.uint8(points + 1))


def feature_count(kind: str, points: int, full: bool = False) -> int:
    """The length of `histogram`."""
    if full and points > MAX_FULL_POINTS:
        raise ValueError(f"full histograms take at most {MAX_FULL_POINTS} points, not {points}")
    codes, bins = 2**points, points + 2
    counts = (codes, 2 * codes + 2, 4 * codes + 2) if full else (bins, 2 * bins**2, 3 * bins**2)
    return counts[KINDS.index(kind)]


def histogram(
    image: np.ndarray, kind: str = "improved-clbp", radius: float = 1, points: int = 8, full: bool = False
) -> np.ndarray:
    """Shares of the uniform codes: of LBP; of S, M and C jointly; or those followed by the second S and M jointly.

    With `full`, the shares of every code of each map in turn. A median sets half of the bits, so few codes of the
    second M are uniform, and only this reading keeps what that map says.
    """
    bins = points + 2

    def shares(index: np.ndarray, length: int) -> np.ndarray:
        return np.bincount(index.ravel(), minlength=length) / index.size

    def joint(sign: np.ndarray, magnitude: np.ndarray) -> np.ndarray:
        return uniform(sign, points).astype(np.int32) * bins + uniform(magnitude, points)

    if kind not in KINDS:
        raise ValueError(f"the kind must be one of {', '.join(KINDS)}, not {kind!r}")
    feature_count(kind, points, full)
    codes = {"clbp": clbp, "improved-clbp": improved_clbp}
    maps = codes[kind](image, radius, points) if kind in codes else (lbp(image, radius, points),)
    if full:
        return np.concatenate([shares(each, 2 if place == 2 else 2**points) for place, each in enumerate(maps)])
    if kind == "lbp":
        return shares(uniform(maps[0], points), bins)
    sign, magnitude, centre, *second = maps
    first = shares(joint(sign, magnitude) + centre.astype(np.int32) * bins**2, 2 * bins**2)
    return np.concatenate([first, shares(joint(*second), bins**2)]) if second else first
