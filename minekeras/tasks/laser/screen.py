"""A second look at whole lines. The network sees a part of a line at a time, and there a lit edge looks like a beam.

A small classifier weighs what tells them apart: an emitter, a colour of the line's own, speckle, straightness, and the
same background on both sides. Its weights are in the manifest of a model that has one.
"""

from typing import NamedTuple

import numpy as np

from minekeras.geometry.lines import Line
from minekeras.tasks.laser.emitters import emitted_beams
from minekeras.tasks.laser.find import Track, find_tracks
from minekeras.tasks.laser.strips import strip
from minekeras.tasks.laser.thinning import points_of

TRAITS = 29
_EVIDENCE = 0.2  # In place of `find.EVIDENCE`, as the lines are then screened.
_LONG, _SURE = 0.2, 3  # A share of the longer side, and log odds.
_GLARING, _FRINGE, _VIVID = 235, 25, 80  # Levels.
_BEYOND = 27  # How far past a line's ends a glow is looked for.
_REACH, _SAME = 8, 3.0  # In pixels of the guide: to each side of a line, and between two that are one.


class Candidate(NamedTuple):
    """A rough line in the guide's pixels."""

    track: Track
    marked: bool  # By the network.
    emitted: bool  # It starts at a glow.


def _along(line: Line, other: Line) -> bool:
    return bool(np.abs(other.offsets(line.ends)).max() < _SAME)


def candidates(image: np.ndarray, odds: np.ndarray) -> list[Candidate]:
    """The network's lines, and those from emitters that are not among them."""
    points, rays = points_of(odds > 0), emitted_beams(image)
    marked = find_tracks(points, odds[points[:, 1], points[:, 0]], max(odds.shape), _EVIDENCE)
    found = [Candidate(track, True, any(_along(ray.line, track.line) for ray in rays)) for track in marked]
    for ray in rays:
        if not any(_along(ray.line, each.track.line) or _along(each.track.line, ray.line) for each in found):
            found.append(Candidate(ray, False, True))
    return found


def _median(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.sort(values, axis=0)[len(values) // 2])


def traits(image: np.ndarray, odds: np.ndarray, candidate: Candidate) -> np.ndarray:
    """`TRAITS` numbers that describe a line in an RGB image. None depends on which channel is which."""
    (line, seen), count = candidate.track, int(np.clip(candidate.track.line.length, 8, 128))
    used = seen[np.arange(count) * len(seen) // count]
    used |= used.sum() < 4
    pixels, marks = (strip(each, line, count, _REACH)[used].astype(np.float32) for each in (image, odds))
    centre, ground = pixels[:, _REACH], (pixels[:, 1] + pixels[:, -2]) / 2
    added, behind = _median(centre - ground), _median(ground) + 2
    own = int(added.argmax())
    level, height = pixels[..., own], abs(added[own]) + 2
    near, far = level[:, [_REACH - 3, _REACH + 3]], level[:, [0, -1]]
    peak = level[:, _REACH - 1 : _REACH + 2].max(axis=1)
    low, middle, high = np.sort(peak - near.max(axis=1))[np.array([1, 3, 5]) * len(peak) // 6]
    weights = 1 / (1 + np.exp(-np.clip(marks[:, _REACH - 4 : _REACH + 5], -20, 20)))
    sure = np.sort(marks[:, _REACH])[np.array([1, 3, 5]) * len(peak) // 6]
    light = _median(centre**2 - ground**2) / 255  # About linear.
    ratios = [
        np.ptp(added) / height,
        np.ptp(light) / (np.abs(light).max() + 0.5),
        np.ptp(added / behind) * behind[own] / height,  # A lit edge has the colour of what is around it.
        np.ptp(behind) / behind.max(),
        *(_median(np.abs(np.diff(sides)[:, 0])) / height for sides in (near, far)),
        _median(near.min(axis=1) - far.min(axis=1)) / height,
        _median(np.abs(np.diff(peak))) / height,
        _median(np.abs(np.diff(near[:, 0]))) / height,
        (high - low) / height,
        np.std(weights @ np.arange(9) / weights.sum(axis=1)),
    ]
    beyond = Line(line.ends + np.outer((-_BEYOND, _BEYOND), line.direction))
    grey = strip(image, beyond, steps := int(beyond.length / 2), 1).sum(axis=2, dtype=np.float32).max(axis=1) / 3
    glow = max(grey[: _BEYOND * 2 // 3].max(), grey[steps - _BEYOND * 2 // 3 :].max())
    outside = np.minimum(line.ends, np.array(odds.shape[::-1]) - 1 - line.ends).min(axis=1) < 6
    return np.array([
        *np.arcsinh(10 * np.array(ratios)),
        *np.arcsinh([height, low, middle, behind[own], 4 * np.ptp(behind), line.length * seen.mean()]),
        *sure, marks[:, [_REACH - 4, _REACH + 4]].mean(), seen.mean(), outside.sum(), peak.mean() / 255,
        glow / 255, np.log((glow + 2) / (_median(grey) + 2)),
        abs(line.direction.prod()), candidate.marked, candidate.emitted,
    ])  # fmt: skip


def _unmistakable(image: np.ndarray, odds: np.ndarray, track: Track) -> bool:
    """Whether the network is sure of a long line that is vivid, or saturated with a coloured fringe, on a dull ground.

    Such a beam may be too wide for `traits`.
    """
    if track.line.length * track.seen.mean() < _LONG * max(odds.shape):
        return False
    across = _median(strip(image, track.line, 64, 12)).astype(int)
    colour, level = np.ptp(across, axis=1), across.max(axis=1)
    fringe = min(colour[8:13].max() - colour[0], colour[12:17].max() - colour[-1])
    coloured = fringe >= (_FRINGE if level[11:14].max() >= _GLARING else _VIVID)
    dull = (colour < level / 2)[[0, -1]].all()
    return bool(coloured and dull and _median(strip(odds, track.line, 64, 0)) > _SURE)


def screened(image: np.ndarray, odds: np.ndarray, layers: np.ndarray) -> list[Track]:
    """The lines that pass. `layers` has a row for each hidden unit: its weights, its bias and its outward weight."""
    return [
        each.track
        for each in candidates(image, odds)
        if np.maximum(layers[:, :-2] @ traits(image, odds, each) + layers[:, -2], 0) @ layers[:, -1] > 0
        or _unmistakable(image, odds, each.track)
    ]
