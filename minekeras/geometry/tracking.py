"""Following boxes that a belt carries, and counting each once as it crosses a line.

Things on a belt move together. So the belt's shift from one frame to the next is found first, as the one that lays most
old boxes on new ones. That needs no overlap between frames and no exact times, so dropped frames do no harm.
"""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from minekeras.geometry.lines import Line

MOST_BOXES = 200
LONGEST_GAP = 3.0  # Seconds between frames, after which tracking starts afresh.
_MISSES, _CONFIRMED = 8, 2  # Frames.
_SHIFTS = 24  # That are tried, besides the expected one.
_GATE = 1.0  # The most that a match may cost: its distance in sizes, plus half its change of log size.
_COVERS = 0.7


@dataclass(eq=False)
class Track:
    """One thing on the belt."""

    box: np.ndarray  # The centre's x and y, the width and the height.
    side: float  # Of the line, when it was first seen.
    drift: np.ndarray = field(default_factory=lambda: np.zeros(2))  # Its velocity against the belt's.
    votes: Counter[str] = field(default_factory=Counter)
    sizes: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=9))
    misses: int = 0
    crossed: bool = False

    @property
    def label(self) -> str:
        """The class that it was given most often."""
        return self.votes.most_common(1)[0][0]

    @property
    def size(self) -> np.ndarray:
        """Its usual width and height."""
        return np.asarray(np.median(self.sizes, axis=0))


def _shared(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(..., old, new): the areas that boxes have in common."""
    old, area = old[..., None, :], 1
    for axis in (0, 1):
        a, b = old[..., axis + 2], new[:, axis + 2]
        area = area * np.clip((a + b) / 2 - np.abs(old[..., axis] - new[:, axis]), 0, np.minimum(a, b))
    return np.asarray(area)


def _areas(boxes: np.ndarray) -> np.ndarray:
    return np.asarray(boxes[:, 2] * boxes[:, 3])


def _unlike(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(np.log(old[:, None, 2:] / new[:, 2:])).sum(axis=2))


class LineCounter:
    """Follows the boxes of one camera, in pixels or in millimetres."""

    def __init__(self, line: Line) -> None:
        self._line, self._time = line, -np.inf
        self._tracks: list[Track] = []
        self._velocity: np.ndarray | None = None
        self._shift = np.zeros(2)  # Of the belt, since the last frame.
        self._reach = np.zeros(2)  # The farthest that boxes have been seen from the line, to either side.
        self._lost = 0  # Frames in a row in which nothing matched.

    def _belt_shift(self, old: np.ndarray, new: np.ndarray, expected: np.ndarray) -> np.ndarray:
        size, travel = np.sqrt(np.median(_areas(new))), np.hypot(*expected)
        shifts = (new[:, :2] - old[:, None, :2]).reshape(-1, 2)
        if self._velocity is None:
            possible = np.hypot(*shifts.T) < 4 * size
        else:  # It may have stopped or dropped frames, but does not run back or sideways.
            shares = np.clip(shifts @ expected / max(travel**2, 1e-9), 0, 8)
            possible = np.hypot(*(shifts - shares[:, None] * expected).T) < 0.6 * size
        surprise = np.hypot(*(shifts - expected).T) / (size + travel)
        order = np.argsort(_unlike(old, new).ravel() + 0.1 * surprise)
        order = order[possible[order]][:_SHIFTS]
        shifts, surprise = np.r_[[expected], shifts[order]], np.r_[0, surprise[order]]
        shared = _shared(old + np.pad(shifts, ((0, 0), (0, 2)))[:, None], new)
        overlaps = shared / (_areas(old)[:, None] + _areas(new) - shared)
        return np.asarray(shifts[np.argmax((overlaps.max(axis=1) ** 2).sum(axis=1) - 0.15 * np.sqrt(surprise))])

    def _follow(self, new: np.ndarray, elapsed: float) -> dict[int, Track]:
        """Move all tracks on, and return those that are among the new boxes."""
        old = np.array([track.box + np.r_[track.drift * elapsed, 0, 0] for track in self._tracks])
        shift, found = self._shift, {}
        if len(new):
            shift = self._belt_shift(old, new, shift)
            apart = (new[:, :2] - old[:, None, :2] - shift) / np.maximum(new[:, 2:], old[:, None, 2:])
            costs = np.minimum(np.linalg.norm(apart, axis=2) + _unlike(old, new) / 2, _GATE)
            pairs = [(i, j) for i, j in zip(*linear_sum_assignment(costs), strict=True) if costs[i, j] < _GATE]
            found = {j: self._tracks[i] for i, j in pairs}
            self._lost = 0 if pairs else self._lost + 1
            if steady := [(i, j) for i, j in pairs if costs[i, j] < _GATE / 2 or self._velocity is None]:
                moves = np.array([new[j, :2] - old[i, :2] for i, j in steady])
                shift = np.median(moves, axis=0)
                measured = shift / elapsed
                self._velocity = measured if self._velocity is None else 0.7 * self._velocity + 0.3 * measured
                for (i, _), move in zip(steady, moves, strict=True):  # Perspective, or a lump that rolls.
                    track = self._tracks[i]
                    track.drift = 0.9 * track.drift + 0.15 * (move - shift) / max(elapsed, 0.04)
            elif self._lost > _MISSES:
                self._velocity = None
        for track, box in zip(self._tracks, old, strict=True):
            track.box, track.misses = box + np.r_[shift, 0, 0], track.misses + 1
        self._shift = shift
        return found

    def _first_side(self, box: np.ndarray) -> float:
        """While frames were dropped, a thing may have come into view and crossed."""
        now, before = self._line.offsets(np.array([box[:2], box[:2] - self._shift]))
        self._reach = np.maximum(self._reach, (-now, now))
        unseen = 0 < self._reach[int(before > 0)] < abs(before) + box[2:].min() / 2 and abs(before) > box[2:].max()
        return float(np.sign(before if unseen else now))

    def _take_in(self, new: np.ndarray, found: dict[int, Track]) -> None:
        """Start a track for each box that has none. Lumps that touch may share a box in one frame and not the next."""
        known = [track for track in self._tracks if track.votes.total() >= _CONFIRMED]
        old = np.array([track.box for track in known]).reshape(-1, 4)
        shared = _shared(old, new)
        holds, lies_in = shared > _COVERS * _areas(old)[:, None], shared > _COVERS * _areas(new)
        for index in np.flatnonzero(holds.sum(axis=0) > 1).tolist():  # Each of the two goes on by itself.
            if index in found and _areas(new)[index] > 1.3 * np.prod(found[index].size):
                del found[index]
            for track in (known[i] for i in np.flatnonzero(holds[:, index]) if index not in found):
                track.misses = min(track.misses, 1)
        for index in (index for index in range(len(new)) if index not in found and not holds[:, index].any()):
            found[index] = Track(new[index], self._first_side(new[index]))
            self._tracks.append(found[index])
        for track in (known[i] for i in np.flatnonzero(lies_in.sum(axis=1) > 1)):
            if track not in found.values():  # It has turned out to be two.
                self._tracks.remove(track)

    def see(self, boxes: np.ndarray, labels: Sequence[str], time: float) -> list[Track]:
        """Take a frame's boxes (n, 4) as centres and sizes. Returns the tracks that have now crossed, either way."""
        elapsed, self._time, boxes = max(time - self._time, 1e-3), time, boxes[:MOST_BOXES]
        if elapsed > LONGEST_GAP:
            self._tracks, self._velocity = [], None
        self._shift = np.zeros(2) if self._velocity is None else self._velocity * elapsed
        found = self._follow(boxes, elapsed) if self._tracks else {}
        self._take_in(boxes, found)
        for index, track in found.items():
            track.box, track.misses = boxes[index], 0
            track.votes[labels[index]] += 1
            track.sizes.append(boxes[index, 2:])
        self._tracks = [track for track in self._tracks if track.misses <= min(_MISSES, 2 * track.votes.total())]
        line, crossed = self._line, []
        for track in (track for track in self._tracks if not track.crossed):
            side = float(np.sign(line.offsets(track.box[:2])))
            track.side = track.side or side
            if side == -track.side != 0 and track.votes.total() >= _CONFIRMED:
                track.crossed = True
                crossed += [track] * bool(0 <= (track.box[:2] - line.ends[0]) @ line.direction <= line.length)
        return crossed
