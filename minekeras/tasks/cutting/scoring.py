"""Scores over the windows that lie wholly within a labelled span."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.result import UNKNOWN
from minekeras.contracts.task import Scorer
from minekeras.datasets.stored import StoredRows, class_finder
from minekeras.scores.labels import confusion_matrix, label_scores
from minekeras.tasks.cutting.data import LabelledRecording
from minekeras.tasks.cutting.drawing import timeline
from minekeras.tasks.cutting.result import States


class CuttingScorer(Scorer[LabelledRecording]):
    """A window labelled "unknown" counts as wrong."""

    def __init__(self, classes: list[str]) -> None:
        self.classes = classes

    def _truth(self, sample: LabelledRecording, states: States) -> np.ndarray:
        indices = np.array([*(self.classes.index(span.label) for span in sample.spans), -1])
        return indices[sample.span_of(states.start, states.end)]

    def tally(self, sample: LabelledRecording, result: States) -> np.ndarray:
        truth = self._truth(sample, result)
        return confusion_matrix(truth[truth >= 0], result.indices[truth >= 0], len(self.classes))

    def trusted_part(self, sample: LabelledRecording, result: States, tally: np.ndarray) -> tuple[Any, int, int]:
        """It counts windows, not recordings."""
        trusted = self.tally(sample, result)
        trusted[:, -1] = 0
        return trusted if trusted.any() else None, int(trusted.sum()), int(tally.sum())

    def summarise(self, tallies: Sequence[np.ndarray]) -> dict[str, Any]:
        confusion = np.sum(tallies, axis=0)
        return {
            "windows": int(confusion.sum()),
            "unknown_windows": int(confusion[:, -1].sum()),
            **label_scores(confusion, self.classes),
        }

    def baseline(self, samples: Sequence[LabelledRecording], tallies: Sequence[np.ndarray]) -> list[np.ndarray]:
        true = np.sum(tallies, axis=(0, 2))
        return [np.outer(true, np.arange(len(true) + 1) == true.argmax())]

    def stored_results(self, folder: Path) -> Callable[[LabelledRecording], States]:
        index_of = class_finder([*self.classes, UNKNOWN])

        def window(row: dict[str, Any]) -> tuple[float, float, int]:
            start, end = float(row["start"]), float(row["end"])
            if not -np.inf < start < end < np.inf:
                raise ValueError(f"{start} to {end} is not a span of time")
            return start, end, index_of(row["label"])

        rows = StoredRows(folder, window, "start, end and label")

        def result(sample: LabelledRecording) -> States:
            start, end, index = np.array(sorted(rows.of(sample.name, sample.path))).T
            shares = np.eye(len(self.classes) + 1)[index.astype(int), :-1]
            return States(self.classes, start, end, shares, [None if row.any() else UNKNOWN for row in shares])

        return result

    def picture(self, sample: LabelledRecording, result: States) -> tuple[np.ndarray, str]:
        return timeline(
            result, self._truth(sample, result)
        ), "Predicted state, true state, and each class's probability."
