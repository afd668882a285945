"""Beams that are too faint for the network alone, found by the glowing emitters that they start at.

A thin, straight ridge of light that begins at a glow and does not go on behind it is a beam in any colour. All sizes
are in pixels of the guide.
"""

from functools import cache

import cv2
import numpy as np

from minekeras.geometry.lines import Line, clipped
from minekeras.imaging.scaling import resize
from minekeras.tasks.laser.find import Track
from minekeras.tasks.laser.thinning import points_of

MOST_GLOWS = 10  # Of each size.
GLOW = 25  # Levels by which a glow outshines nearly all of a ring around it.
RIDGE = 2.5  # Levels by which a beam outshines both its sides, in most places.
_RINGS = (8, 24)  # Radii, for small and for large glows.
_OVAL = 0.55  # The most that a glow's two second moments may differ, as a share of their sum.
_SIDE, _REACH, _RAYS = 2.5, 48, 360


def _sampled(plane: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return cv2.remap(plane, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _glows(level: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """The centres of round, bright spots, each with the radius of a dark ring around it."""
    found: list[tuple[float, np.ndarray, int]] = []
    turn, small = np.exp(2j * np.pi * np.arange(40) / 40), level
    for ring in _RINGS:
        step = ring // 4
        small = resize(small, level.shape[1] // step, level.shape[0] // step)
        peaks = cv2.subtract(cv2.blur(small, (2, 2)), cv2.blur(small, (9, 9)))
        places = points_of((peaks >= cv2.dilate(peaks, np.ones((5, 5), np.uint8))) & (peaks > GLOW))[:999]
        if not len(places):
            continue
        places = places * (np.array(level.shape) / small.shape)[::-1] - 0.5
        around = (places @ (1, 1j))[:, None] + np.r_[turn[::5] * ring / 8, turn * ring]
        levels = _sampled(level, around.real, around.imag).astype(float)
        heights = levels[:, :8].mean(axis=1) - np.sort(levels[:, 8:])[:, -2]
        found += [(heights[index], places[index], ring) for index in np.flatnonzero(heights >= GLOW)]
    glows: list[tuple[np.ndarray, int]] = []
    for _, place, ring in sorted(found, key=lambda each: (each[2], -each[0])):
        room = sum(size == ring for _, size in glows) < MOST_GLOWS
        if room and all(np.hypot(*(place - other)) > ring / 2 for other, _ in glows):
            patch = cv2.getRectSubPix(level, (ring + 1, ring + 1), place.tolist()).astype(np.float32)
            moments = cv2.moments(np.maximum(patch - (patch.max() + patch.min()) / 2, 1e-3))
            if np.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"]) < _OVAL * (
                moments["mu20"] + moments["mu02"]
            ):
                glows.append((place + np.array([moments["m10"], moments["m01"]]) / moments["m00"] - ring / 2, ring))
    return glows


def _ridge(level: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """By how much the first third of the rows of these places outshines the brighter of the other two."""
    middle, left, right = _sampled(level, x, y).reshape(3, -1, x.shape[1])
    return np.asarray(cv2.subtract(middle, cv2.max(left, right), dtype=cv2.CV_16S))


def _fan(angles: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Places x + iy along rays from the origin, and then those on each side of them."""
    rays = np.exp(1j * angles)[:, None]
    return np.vstack([rays * (radii + side * 1j) for side in (0, -_SIDE, _SIDE)]).astype(np.complex64)


@cache
def _all_around(ring: int) -> np.ndarray:
    fan = _fan(np.arange(_RAYS) * 2 * np.pi / _RAYS, np.linspace(ring, ring + _REACH, 20))
    return np.array([fan.real, fan.imag])


def _start(level: np.ndarray, centre: np.ndarray, ring: int) -> float | None:
    """The angle of the plainest ridge that starts at a glow, if there is one."""
    x, y = _all_around(ring) + centre.astype(np.float32)[:, None, None]
    ridges = np.sort(_ridge(level, x, y))[:, 6]
    best = int(ridges.argmax())
    behind = ridges[(best + _RAYS // 2 + np.arange(-3, 4)) % _RAYS].max()
    return best * 2 * np.pi / _RAYS if ridges[best] >= RIDGE and behind < ridges[best] / 3 else None


def _followed(level: np.ndarray, centre: np.ndarray, ring: int, angle: float) -> Line | None:
    """A ridge, from a glow for as far as it mostly shows."""
    reach = clipped(Line(centre + np.outer((0, 1e4), (np.cos(angle), np.sin(angle)))), *level.shape[::-1])
    if reach is None or reach.length < ring + _REACH * 0.8:
        return None
    angles, radii = angle + np.radians(np.linspace(-1.5, 1.5, 21)), np.arange(ring, reach.length, 2)
    fan = _fan(angles, radii)
    ridges = _ridge(level, fan.real + centre[0], fan.imag + centre[1])
    totals = np.cumsum(np.clip(ridges / RIDGE, 0, 1) + np.clip(ridges, 0, 50) / 200 - 0.45, axis=1)
    ray, last = np.unravel_index(totals.argmax(), totals.shape)
    ends = centre + np.outer(radii[[0, last]], (np.cos(angles[ray]), np.sin(angles[ray])))
    return Line(ends) if radii[last] >= ring + _REACH * 0.8 else None


def emitted_beams(image: np.ndarray) -> list[Track]:
    """The beams that start at a glow in an RGB image."""
    if min(image.shape[:2]) < 2 * _RINGS[-1]:
        return []
    red, green, blue = cv2.split(image)
    level, tracks = cv2.max(cv2.max(red, green), blue), []
    # An emitter's core is whiter than the glow around it, which may fill its own channel.
    for centre, ring in _glows(cv2.addWeighted(level, 0.5, cv2.min(cv2.min(red, green), blue), 0.5, 0)):
        angle = _start(level, centre, ring)
        if angle is not None and (line := _followed(level, centre, ring, angle)):
            tracks.append(Track(line, np.ones(1, bool)))
    return tracks
