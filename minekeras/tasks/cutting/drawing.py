"""Pictures of states over time, and of tables. OpenCV draws them, as it is quick."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from minekeras.contracts.result import UNKNOWN
from minekeras.imaging.palette import class_colours
from minekeras.imaging.tags import put_text

if TYPE_CHECKING:
    from minekeras.tasks.cutting.result import States

_INK, _GREY, _PALE = (30, 30, 30), (150, 150, 150), (244, 244, 244)
_WIDTH, _LEFT, _BAND = 1200, 150, 34


def write(canvas: np.ndarray, text: str, x: int, y: int, colour: Sequence[int] = _INK) -> None:
    """Put a short text with the left of its baseline at (x, y)."""
    put_text(canvas, text[:22], (x, y), colour, 14)


def timeline(states: States, truth: np.ndarray | None = None) -> np.ndarray:
    """The state as a coloured band, above each class's probability. `truth` adds a band of true classes (-1: none)."""
    names, columns = [*states.classes, UNKNOWN], _WIDTH - _LEFT - 30
    colours = np.vstack([class_colours(len(states.classes)), _GREY, (255, 255, 255)]).astype(np.uint8)
    bands = {"state": states.indices} | ({} if truth is None else {"truth": truth})
    canvas = np.full(((len(bands) + len(names) + 1) * (_BAND + 6), _WIDTH, 3), 255, np.uint8)
    if not len(states):
        return canvas
    times = np.linspace(states.start[0], states.end[-1], columns)
    middles = (states.start + states.end) / 2
    nearest = np.searchsorted((middles[1:] + middles[:-1]) / 2, times)
    covered = (times >= states.start[nearest]) & (times <= states.end[nearest])
    faulty = states.indices == len(states.classes)
    heights = np.c_[states.probabilities * ~faulty[:, None], faulty][nearest] * covered[:, None]
    # A short fault must show even where one column stands for many windows.
    heights[np.searchsorted(times, middles[faulty]).clip(max=columns - 1), -1] = 1

    for row, name in enumerate([*bands, *names]):
        top, index = 6 + row * (_BAND + 6), row - len(bands)
        strip = canvas[top : top + _BAND, _LEFT : _LEFT + columns]
        if index < 0:
            strip[:] = colours[np.where(covered, bands[name][nearest], -1)]
        else:
            filled = np.linspace(1, 0, _BAND + 2)[1:-1, None] < heights[:, index]
            strip[:] = cv2.applyColorMap(
                filled.view(np.uint8), np.resize([_PALE, colours[index]], (256, 1, 3)).astype(np.uint8)
            )
        write(canvas, name, 8, top + 22)
    for column in np.linspace(0, columns - 1, 7).astype(int).tolist():
        write(canvas, f"{times[column]:.1f} s", _LEFT + column - 36, len(canvas) - 16)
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
