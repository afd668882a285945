"""Scores over the windows that lie wholly within a labelled span."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.io.files import read_text, reading
from minekeras.scores.labels import confusion_matrix, label_scores
from minekeras.tasks.base import RESULTS, Scorer
from minekeras.tasks.cutting.data import LabelledRecording
from minekeras.tasks.cutting.drawing import timeline
from minekeras.tasks.cutting.result import UNKNOWN, States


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

    def summarise(self, tallies: Sequence[np.ndarray]) -> dict[str, Any]:
        confusion = np.sum(tallies, axis=0)
        return {
            "windows": int(confusion.sum()),
            "unknown_windows": int(confusion[:, -1].sum()),
            **label_scores(confusion, self.classes),
            "confusion": dict(zip(self.classes, confusion[:, :-1].tolist(), strict=True)),
        }

    def stored_results(self, folder: Path) -> Callable[[LabelledRecording], States]:
        path, names = folder / RESULTS, [name.casefold() for name in (*self.classes, UNKNOWN)]
        windows = defaultdict(list)
        for number, line in enumerate(read_text(path).splitlines(), 1):
            with reading(Path(f"{path}: line {number}"), "a row with source, start, end and a known label"):
                if line.strip() and "error" not in (row := json.loads(line)):
                    window = float(row["start"]), float(row["end"]), names.index(row["label"].casefold())
                    windows["/" + row["source"].replace("\\", "/").rstrip("/")].append(window)

        def result(sample: LabelledRecording) -> States:
            sources = [source for source in windows if (folder / source[1:]).resolve() == sample.path.resolve()]
            tail = sample.name.partition("/")[2] if sample.name.count("/") > 1 else sample.name  # Without the split.
            for ending in (sample.name, tail):
                sources = sources or [source for source in windows if source.endswith(f"/{ending}")]
            if len(sources) != 1:
                raise UserError(f"{path}: has {len(sources) or 'no'} sources that end in {sample.name}")
            start, end, index = np.array(sorted(windows[sources[0]])).T
            shares = np.eye(len(names))[index.astype(int), :-1]
            return States(self.classes, start, end, shares, [None if row.any() else UNKNOWN for row in shares])

        return result

    def picture(self, sample: LabelledRecording, result: States) -> tuple[np.ndarray, str]:
        return timeline(
            result, self._truth(sample, result)
        ), "Predicted state, true state, and each class's probability."
