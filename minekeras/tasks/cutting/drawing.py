"""Pictures of states over time, and of tables. OpenCV draws them, as it is quick."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from minekeras.imaging.tags import put_text
from minekeras.io.class_colours import class_colours

if TYPE_CHECKING:
    from minekeras.tasks.cutting.result import States

_INK, _GREY, _PALE, _RED = (30, 30, 30), (170, 170, 170), (244, 244, 244), (200, 0, 0)
_WIDTH, _LEFT, _BAND = 1200, 150, 34
_LEVELS = np.linspace(1, 0, _BAND + 2, dtype=np.float32)[1:-1, None]  # Of a band's rows.


def write(canvas: np.ndarray, text: str, x: int, y: int, colour: Sequence[int] = _INK) -> None:
    """Put a short text with the left of its baseline at (x, y)."""
    put_text(canvas, text[:22], (x, y), colour, 14)


def _commonest(reasons: list[str]) -> str:
    """The commonest wording of the commonest code."""
    code = Counter(reason.partition(":")[0] for reason in reasons).most_common(1)[0][0]
    return Counter(reason for reason in reasons if reason.partition(":")[0] == code).most_common(1)[0][0]


@lru_cache(maxsize=4)
def _frame(names: tuple[str, ...], classes: int, banner: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What a model's timelines share: the canvas with its rows' names, the colours, and each class's colour map."""
    canvas = np.full((banner + (len(names) + 1) * (_BAND + 6), _WIDTH, 3), 255, np.uint8)
    colours = np.array([*class_colours(names[-classes:]), _GREY, (255, 255, 255)], np.uint8)
    for row, name in enumerate(names):
        base, index = banner + 28 + row * (_BAND + 6), row - (len(names) - classes)
        if index >= 0:  # These rows are the legend of the bands above them.
            canvas[base - 12 : base + 2, 6:20] = colours[index]
        write(canvas, name, 26 if index >= 0 else 6, base)
    shades = np.array([np.resize([_PALE, colour, _PALE, _GREY], (256, 1, 3)) for colour in colours], np.uint8)
    return canvas, colours, shades


def timeline(states: States, truth: np.ndarray | None = None) -> np.ndarray:
    """The state as a coloured band, above each class's probability. `truth` adds a band of true classes (-1: none).

    Untrusted windows are striped, and show the network's guess in grey. A banner counts them and gives the reason.
    """
    columns, reasons = _WIDTH - _LEFT - 30, list(filter(None, states.reasons))
    bands = {"state": states.indices} | ({} if truth is None else {"truth": truth})
    names, banner = [*bands, *states.classes], _BAND if reasons else 0
    frame, colours, shades = _frame(tuple(names), len(states.classes), banner)
    canvas = frame.copy()
    if not len(states):
        return canvas
    times = np.linspace(states.start[0], states.end[-1], columns)
    middles = (states.start + states.end) / 2
    nearest = np.searchsorted((middles[1:] + middles[:-1]) / 2, times)
    covered = (times >= states.start[nearest]) & (times <= states.end[nearest])
    faulty, unanswered = (each.indices == len(states.classes) for each in (states, states.raw))
    heights = (states.raw.probabilities.T * ~unanswered).astype(np.float32).take(nearest, axis=1) * covered
    marked = faulty[nearest] & covered
    # A short fault must show even where one column stands for many windows.
    marked[np.searchsorted(times, middles[faulty]).clip(max=columns - 1)] = True

    for row, name in enumerate(names):
        top, index = banner + 6 + row * (_BAND + 6), row - len(bands)
        strip = canvas[top : top + _BAND, _LEFT : _LEFT + columns]
        if index < 0:
            strip[:] = colours[np.where(covered, bands[name][nearest], -1)]
        else:
            cv2.applyColorMap((heights[index] > _LEVELS) + 2 * marked.view(np.uint8), shades[index], strip)
        if row == 0 and reasons:
            stripes = (np.arange(_BAND)[:, None] + np.flatnonzero(marked)) // 5 % 2
            strip[:, marked] = np.array([_RED, _PALE], np.uint8)[stripes]
    for column in np.linspace(0, columns - 1, 7).astype(int).tolist():
        write(canvas, f"{times[column]:.1f} s", _LEFT + column - 36, len(canvas) - 16)
    if reasons:
        canvas[:banner] = _RED
        text = f"NOT TRUSTED in {len(reasons)} of {len(states)} windows (striped). {_commonest(reasons)}"
        put_text(canvas, text, (8, 22), (255, 255, 255), 14)
    return canvas


def heat_table(
    shares: np.ndarray, cells: Sequence[Sequence[str]], rows: Sequence[str], columns: Sequence[str]
) -> np.ndarray:
    """A table of texts, each on a blue as deep as its share from 0 to 1."""
    canvas = np.full(((len(rows) + 1) * _BAND, _LEFT + len(columns) * 110, 3), 255, np.uint8)
    for column, name in enumerate(columns):
        write(canvas, name[:13], _LEFT + column * 110 + 6, 22)
    for row, name in enumerate(rows):
        top = (row + 1) * _BAND
        write(canvas, name, 8, top + 22)
        for column, (share, text) in enumerate(zip(shares[row], cells[row], strict=True)):
            left = _LEFT + column * 110
            canvas[top : top + _BAND - 2, left : left + 108] = 246 - share * np.array([226, 156, 66])
            write(canvas, text, left + 6, top + 22, (255, 255, 255) if share > 0.55 else _INK)
    return canvas
