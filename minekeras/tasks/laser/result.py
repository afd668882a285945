"""What `laser` returns for one frame."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from minekeras.contracts.result import ImageResult, Pictures, Row
from minekeras.geometry.lines import Line
from minekeras.imaging.overlays import Legend
from minekeras.tasks.laser.drawing import CENTRE_LINE, draw_lines

CLASSES = ["background", "beam"]


@dataclass(frozen=True, eq=False)
class Beams(ImageResult):
    """The beams of a frame."""

    lines: list[Line]
    common_point: np.ndarray | None
    make_mask: Callable[[], np.ndarray] = field(repr=False)
    undistorted: np.ndarray | None = field(default=None, repr=False)  # With a calibration, the frame of the lines.

    @cached_property
    def mask(self) -> np.ndarray:
        """(H, W) uint8, 1 on beams. It is scaled to the frame's size on first use; the lines do not need that."""
        return self.make_mask()

    @property
    def legend(self) -> Legend:
        return (CENTRE_LINE,)

    def answer(self) -> Row:
        meeting = None if self.common_point is None else self.common_point.tolist()
        return {"lines": [line.row() for line in self.lines], "common_point": meeting}

    def _blanks(self) -> dict[str, Any]:
        return {"lines": [], "common_point": None}

    def products(self) -> Pictures:
        return {"mask": self.mask}

    def _overlay(self, image: np.ndarray) -> np.ndarray:
        return draw_lines(image if self.undistorted is None else self.undistorted, self.lines)
