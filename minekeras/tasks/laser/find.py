"""From pixels near the beams' centres to rough straight lines."""

from typing import NamedTuple

import cv2
import numpy as np

from minekeras.geometry.lines import Line

GUIDE_SIZE = 608  # Beams are looked for at this longer side.
MAX_BEAMS = 16
# As shares of the frame's longer side: the shortest beam, and the shortest piece of a broken one.
SHORTEST, SHORTEST_PIECE = 0.07, 0.02
EVIDENCE = 1.75  # The least sum of log odds over a line's points, for each pixel of the longer side.
_BAND, _TAKEN = 2.2, 3.5  # Pixels from a line within which points count for it, and are no longer free for others.
_GUESSES, _VOTERS = 96, 400


class Track(NamedTuple):
    """A rough line, and where along it the beam is seen."""

    line: Line
    seen: np.ndarray  # Booleans at even steps from the first end to the second.


def _best_guess(points: np.ndarray, rng: np.random.Generator) -> Line:
    """Of lines through random pairs of points, that with the most points near it."""
    first, second = points[rng.integers(len(points), size=(2, _GUESSES))]
    steps = second - first
    steps[~steps.any(axis=1)] = 1
    normals = steps[:, ::-1] * (-1, 1) / np.hypot(*steps.T)[:, None]
    distances = np.abs(points[:: 1 + len(points) // _VOTERS] @ normals.T - (normals * first).sum(axis=1))
    best = np.count_nonzero(distances < _BAND, axis=0).argmax()
    return Line(np.array([first[best], first[best] + steps[best]]))


def _through(points: np.ndarray) -> Line:
    dx, dy, x, y = cv2.fitLine(points.astype(np.float32), cv2.DIST_L2, 0, 0.01, 0.01).ravel().tolist()
    return Line(np.array([[x, y], [x + dx, y + dy]]))


def _pieces(line: Line, points: np.ndarray, free: np.ndarray, piece: float) -> list[tuple[int, int, int]]:
    """The unbroken runs of points along a line: where each starts and ends, and the length that no other beam has."""
    near = np.abs(line.offsets(points)) < _BAND
    places = np.round((points[near] - line.ends[0]) @ line.direction).astype(int)
    taken, own = np.unique(places), np.unique(places[free[near]])
    breaks = np.flatnonzero(np.diff(taken) > 3)
    runs = zip(np.r_[taken[:1], taken[breaks + 1]], np.r_[taken[breaks], taken[-1:]], strict=True)
    found = [
        (start, end, int(np.diff(own.searchsorted([start, end + 1]))[0])) for start, end in runs if end - start >= piece
    ]
    return [run for run in found if run[2] >= piece / 2]


def find_tracks(points: np.ndarray, evidence: np.ndarray, side: int, least: float = EVIDENCE) -> list[Track]:
    """The straight beams among points (x, y) of a frame whose longer side is `side`, the best supported first.

    `evidence` is the network's log odds at each point. A short line needs more of it than a long one.
    """
    points, rng = points.astype(float), np.random.default_rng(0)
    free, tracks = np.ones(len(points), bool), []
    for _ in range(MAX_BEAMS):
        rest = points[free]
        if len(rest) < max(4, SHORTEST * side):
            break
        line = _best_guess(rest, rng)
        for band in (_TAKEN, _TAKEN, _BAND):
            line = _through(rest[np.abs(line.offsets(rest)) < band])
        pieces = _pieces(line, points, free, max(2, SHORTEST_PIECE * side))
        taken = free & (np.abs(line.offsets(points)) < _TAKEN)
        free &= ~taken
        if sum(own for *_, own in pieces) >= SHORTEST * side and evidence[taken].sum() >= least * side:
            first, last = pieces[0][0], pieces[-1][1]
            seen = np.zeros(last - first + 1, bool)
            for start, end, _ in pieces:
                seen[start - first : end - first + 1] = True
            tracks.append(Track(Line(line.ends[0] + np.outer((first, last), line.direction)), seen))
    return tracks
