"""What `detect` returns for one image."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Detections:
    """The boxes of an image, the surest first."""

    xyxy: np.ndarray  # (n, 4) left, top, right and bottom, along the edges of the input's pixels.
    scores: np.ndarray
    indices: np.ndarray  # Into `classes`.
    classes: list[str]
    down_to: Callable[[float], Detections] | None = field(default=None, repr=False)  # The same at another threshold.

    def __len__(self) -> int:
        return len(self.xyxy)

    @property
    def labels(self) -> list[str]:
        """Each box's class."""
        return [self.classes[index] for index in self.indices]

    @property
    def counts(self) -> dict[str, int]:
        """How many boxes each class has."""
        return dict(zip(self.classes, np.bincount(self.indices, minlength=len(self.classes)).tolist(), strict=True))

    @property
    def boxes(self) -> list[dict[str, Any]]:
        """Each box's `label`, `score` and `xyxy`, as plain data."""
        columns = self.labels, self.scores.astype(float).round(5).tolist(), self.xyxy.astype(float).round(2).tolist()
        return [{"label": label, "score": score, "xyxy": xyxy} for label, score, xyxy in zip(*columns, strict=True)]


def as_detections(boxes: np.ndarray, classes: list[str]) -> Detections:
    """True boxes (n, 5), each with a score of 1."""
    return Detections(boxes[:, :4], np.ones(len(boxes)), boxes[:, 4].astype(int), classes)
