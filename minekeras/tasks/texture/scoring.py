"""Scores of labels and of their probabilities."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.task import Scorer
from minekeras.datasets.stored import StoredRows, class_finder
from minekeras.imaging.scaling import resize
from minekeras.io.classes import name_key
from minekeras.scores.labels import calibration_error, confusion_matrix, label_scores
from minekeras.tasks.texture.data import Patch
from minekeras.tasks.texture.result import Texture

Tally = tuple[int, int, float]  # The true class, the predicted one, and its probability.


class TextureScorer(Scorer[Patch]):
    """Each image counts once."""

    def __init__(self, classes: list[str]) -> None:
        self.classes = classes

    def tally(self, sample: Patch, result: Texture) -> Tally:
        return self.classes.index(sample.label), self.classes.index(result.label), result.probabilities[result.label]

    def summarise(self, tallies: Sequence[Tally]) -> dict[str, Any]:
        truth, guess, confidence = (np.array(column) for column in zip(*tallies, strict=True))
        confusion = confusion_matrix(truth, guess, len(self.classes))
        return {
            **label_scores(confusion, self.classes),
            "calibration_error": calibration_error(confidence, truth == guess),
        }

    def unit(self, sample: Patch) -> str:
        return sample.scene or sample.name

    def baseline(self, samples: Sequence[Patch], tallies: Sequence[Tally]) -> list[Tally]:
        counts = np.bincount([truth for truth, _, _ in tallies])
        return [(truth, int(counts.argmax()), 1.0) for truth, _, _ in tallies]

    def stored_results(self, folder: Path) -> Callable[[Patch], Texture]:
        index_of = class_finder(self.classes)

        def parse(row: dict[str, Any]) -> Texture:
            label = self.classes[index_of(row["label"])]
            shares = {name_key(name): share for name, share in (row.get("probabilities") or {label: 1}).items()}
            share = float(shares[name_key(label)])
            if not 0 <= share <= 1:
                raise ValueError(f"its probability is {share}")
            return Texture(label, {label: share})

        rows = StoredRows(folder, parse, "label and probabilities")
        return lambda patch: rows.one(patch.name, patch.source if isinstance(patch.source, Path) else Path(patch.name))

    def picture(self, sample: Patch, result: Texture) -> tuple[np.ndarray, str]:
        shown = resize(sample.read(), *(max(1, 200 * side // max(sample.size)) for side in sample.size))
        return (
            shown,
            f"Is {sample.label}; called {result.label} with probability {result.probabilities[result.label]:.2f}.",
        )
