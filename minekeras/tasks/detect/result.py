"""What `detect` returns for one image."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minekeras.contracts.result import ImageResult, Row
from minekeras.imaging.overlays import Legend
from minekeras.io.class_colours import class_legend
from minekeras.tasks.detect.drawing import draw_boxes


@dataclass(frozen=True, eq=False)
class Detections(ImageResult):
    """The boxes of an image, the surest first."""

    xyxy: np.ndarray  # (n, 4) left, top, right and bottom, along the edges of the input's pixels.
    scores: np.ndarray
    indices: np.ndarray  # Into `classes`.
    classes: list[str]
    down_to: Callable[[float], Detections] | None = field(default=None, repr=False)  # The same at another threshold.
    # The classes that lost to a surer one for the same object, as rows of `xyxy`, index and score.
    runners_up: np.ndarray = field(default_factory=lambda: np.empty((0, 6)), repr=False)
    side: float | None = field(
        default=None, repr=False
    )  # The input's longer one, so that a smaller copy can be drawn on.

    def __len__(self) -> int:
        return len(self.xyxy)

    @property
    def labels(self) -> list[str]:
        """Each box's class."""
        return [self.classes[index] for index in self.indices]

    @property
    def counts(self) -> dict[str, int] | None:
        """How many boxes each class has. None if untrusted, as zeros would be an answer."""
        counts = np.bincount(self.indices, minlength=len(self.classes)).tolist()
        return dict(zip(self.classes, counts, strict=True)) if self.trusted else None

    @property
    def boxes(self) -> list[dict[str, Any]]:
        """Each box's `label`, `score` and `xyxy`, as plain data."""
        return self._listed(np.c_[self.xyxy, self.indices, self.scores])

    @property
    def legend(self) -> Legend:
        return class_legend(self.classes)

    def _listed(self, table: np.ndarray) -> list[dict[str, Any]]:
        columns = table[:, 4].astype(int).tolist(), table[:, 5].round(5).tolist(), table[:, :4].round(2).tolist()
        return [
            {"label": self.classes[i], "score": score, "xyxy": xyxy} for i, score, xyxy in zip(*columns, strict=True)
        ]

    def answer(self) -> Row:
        others = {"runners_up": self._listed(self.runners_up)} if len(self.runners_up) else {}
        return {"boxes": self.boxes, "counts": self.counts, **others}

    def _blanks(self) -> dict[str, Any]:
        emptied = {name: getattr(self, name)[:0] for name in ("xyxy", "scores", "indices", "runners_up")}
        return {**emptied, "down_to": None}

    def _overlay(self, image: np.ndarray) -> np.ndarray:
        return draw_boxes(image, self)


def as_detections(boxes: np.ndarray, classes: list[str]) -> Detections:
    """True boxes (n, 5), each with a score of 1."""
    return Detections(boxes[:, :4], np.ones(len(boxes)), boxes[:, 4].astype(int), classes)
