"""The interface: where one class touches another."""

from collections.abc import Sequence

import cv2
import numpy as np

from minekeras.errors import UserError
from minekeras.io.classes import is_background, name_key

TOLERANCE = 0.5  # Pixels by which a polyline may leave the traced boundary.
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_STEPS = np.array([(1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1)])  # Anticlockwise.
_DIRECTION = np.zeros((3, 3), int)  # The index into _STEPS of a step (x, y).
_DIRECTION[tuple(_STEPS.T)] = range(8)


def interface_classes(classes: Sequence[str], named: Sequence[str] | None) -> tuple[int, int]:
    """The indices of the two named classes. By default: coal and rock, else the first two that are not background."""
    folded = [name_key(name) for name in classes]
    if named is not None:
        wanted = [name_key(name) for name in named]
        if len(wanted) != 2 or wanted[0] == wanted[1] or not set(wanted) <= set(folded):
            raise UserError(f"--interface takes two of the classes {', '.join(classes)}, not {','.join(named)}")
        return folded.index(wanted[0]), folded.index(wanted[1])
    usual = {"coal": 0, "rock": 1, "gangue": 2}
    ranks = [4 if is_background(name) or name == "0" else usual.get(name, 3) for name in folded]
    first, second = sorted(range(len(classes)), key=ranks.__getitem__)[:2]
    return first, second


def interface_pixels(mask: np.ndarray, first: int, second: int) -> np.ndarray:
    """True at the pixels of class `first` that share an edge with one of class `second`."""
    touched: np.ndarray = cv2.dilate((mask == second).view(np.uint8), _CROSS).reshape(mask.shape).view(bool)
    return touched & (mask == first)


def _outer_edges(outlines: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pixel edges along OpenCV's outlines, in order: the pixel inside, the one outside, and the outline's number.

    An outline is followed by turning anticlockwise around each pixel, from the previous one to the next. The
    neighbours passed in that turn are outside. This tells the two sides of a band one pixel thick apart.
    """
    points, lengths = np.concatenate(outlines)[:, 0], np.array([len(outline) for outline in outlines])
    owner = np.repeat(np.arange(len(outlines)), lengths)
    start, length = (np.cumsum(lengths) - lengths)[owner], lengths[owner]
    place = np.arange(len(points)) - start
    back, ahead = (_DIRECTION[tuple((points[start + (place + turn) % length] - points).T)] for turn in (-1, 1))
    sweep = np.where(length == 1, 9, (ahead - back - 1) % 8 + 1)
    turns = 2 - back[:, None] % 2 + np.arange(0, 8, 2)  # Those that end on a neighbour across an edge.
    index, column = np.nonzero(turns < sweep[:, None])
    return points[index], points[index] + _STEPS[(back[index] + turns[index, column]) % 8], owner[index]


def trace_interface(mask: np.ndarray, first: int, second: int) -> list[np.ndarray]:
    """The boundary between two classes as polylines of (x, y), longest first.

    (0, 0) is the centre of the top-left pixel, so the boundary between rows 4 and 5 lies at y = 4.5. An open line
    runs from left to right; a closed one ends on its first point.
    """
    outlines, _ = cv2.findContours((mask == first).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return []
    inside, outside, owner = _outer_edges(outlines)
    touches = mask[np.clip(outside[:, 1], 0, mask.shape[0] - 1), np.clip(outside[:, 0], 0, mask.shape[1] - 1)] == second
    midpoints = ((inside + outside) / 2).astype(np.float32)
    bounds = np.searchsorted(owner, np.arange(len(outlines) + 1))

    lines = []
    for number in np.unique(owner[touches]):
        part = slice(bounds[number], bounds[number + 1])
        on, ring = touches[part], midpoints[part]
        if on.all():
            lines.append(np.concatenate([ring, ring[:1]]))
            continue
        shift = -int(on.argmin())  # Start off the interface, so that no stretch wraps around the end.
        on, ring = np.roll(on, shift), np.roll(ring, shift, axis=0)
        stretches = np.flatnonzero(np.diff(on, append=False)).reshape(-1, 2) + 1
        lines += [ring[a:b] if tuple(ring[a]) <= tuple(ring[b - 1]) else ring[a:b][::-1] for a, b in stretches]
    return [_simplified(line) for line in sorted(lines, key=len, reverse=True) if len(line) > 1]


def _simplified(line: np.ndarray) -> np.ndarray:
    closed = len(line) > 2 and (line[0] == line[-1]).all()
    kept = cv2.approxPolyDP(np.ascontiguousarray(line[:-1] if closed else line), TOLERANCE, bool(closed)).reshape(-1, 2)
    return np.concatenate([kept, kept[:1]]) if closed else kept
