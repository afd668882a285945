"""The steps around the network in RCEAU-Net's paper: red-beam enhancement, and its line fit."""

from collections.abc import Sequence

import cv2
import numpy as np

from minekeras.geometry.lines import Line
from minekeras.imaging.contrast import clahe
from minekeras.tasks.laser.find import Track
from minekeras.tasks.laser.thinning import points_of, thin

_WINDOW = np.array([(0, 0), *((x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y)])  # A tie stays put.


def red_rule(image: np.ndarray) -> np.ndarray:
    """Black out every pixel but those with R > G and R > B. A white core, which the paper would erase, stays."""
    red, green, blue = cv2.split(image)
    return cv2.copyTo(image, ((red > cv2.max(green, blue)) | (red == 255)).view(np.uint8)).reshape(image.shape)


def enhance_red(image: np.ndarray) -> np.ndarray:
    """Section 3.3: the channel rule, a 3x3 median filter and CLAHE, on an RGB frame."""
    return clahe(cv2.medianBlur(red_rule(image), 3))


def _least_squares(points: np.ndarray, rough: Line) -> Line:
    """y on x, or x on y for a steep line, between the rough line's ends."""
    along = int(abs(rough.direction[1]) > abs(rough.direction[0]))
    design, at_ends = (np.vander(each[:, along] - rough.point[along], 2) for each in (points, rough.ends))
    factors = np.linalg.lstsq(design, points[:, 1 - along])[0]
    ends = rough.ends.copy()
    ends[:, 1 - along] = at_ends @ factors
    spread = np.var(points[:, 1 - along] - design @ factors) * rough.direction[along] ** 2
    return Line(ends, float(np.sqrt(spread * np.trace(at_ends @ np.linalg.pinv(design.T @ design) @ at_ends.T) / 2)))


def fit_skeleton(image: np.ndarray, mask: np.ndarray, tracks: Sequence[Track], zoom: float) -> list[Line]:
    """Section 4.2: thin the mask, move each point to the grey maximum of its 3x3 window, and fit by least squares.

    The paper does not say how beams are told apart. Here a point belongs to the nearest rough line.
    """
    if not tracks:
        return []
    points, grey = points_of(thin(mask)), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    windows = np.clip(points[:, None] + _WINDOW, 0, np.array(grey.shape[::-1]) - 1)
    points = windows[np.arange(len(points)), grey[windows[..., 1], windows[..., 0]].argmax(axis=1)]
    distances = np.abs([track.line.offsets(points) for track in tracks])
    lines = []
    for number, (line, _) in enumerate(tracks):
        between = np.abs((points - line.point) @ line.direction) <= line.length / 2
        own = points[(distances.argmin(axis=0) == number) & (distances[number] < 3 * zoom) & between]
        lines.append(_least_squares(own, line) if len(own) > 2 else Line(line.ends, zoom))
    return lines
