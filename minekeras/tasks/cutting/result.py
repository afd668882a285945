"""What `cutting` returns: a state for each window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minekeras.contracts.result import UNKNOWN, Extent, Pictures, Result, Row, make_row
from minekeras.imaging.overlays import Legend
from minekeras.io.class_colours import class_legend
from minekeras.tasks.cutting.drawing import timeline


@dataclass(frozen=True, eq=False)
class States(Result):
    """Windows in order of time. An untrusted one has a reason, the label "unknown" and equal probabilities."""

    classes: list[str]
    start: np.ndarray  # Seconds.
    end: np.ndarray
    probabilities: np.ndarray  # (windows, classes)
    reasons: Sequence[str | None]
    guess: States | None = field(default=None, repr=False)  # Its own reasons are for windows that could not be run.

    def __len__(self) -> int:
        return len(self.start)

    @property
    def reason(self) -> str | None:  # type: ignore[override]
        """That of the first untrusted window."""
        return next(filter(None, self.reasons), None)

    @property
    def indices(self) -> np.ndarray:
        """Each window's class; `len(classes)` where it is unknown."""
        untrusted = np.array([reason is not None for reason in self.reasons], bool)
        return np.where(untrusted, len(self.classes), self.probabilities.argmax(axis=1))

    @property
    def labels(self) -> list[str]:
        """Each window's class by name."""
        names = [*self.classes, UNKNOWN]
        return [names[index] for index in self.indices]

    @property
    def legend(self) -> Legend:
        return class_legend(self.classes)

    def _answer(self, index: int, label: str) -> Row:
        shares = self.probabilities[index].tolist()
        return {"label": label, "probabilities": dict(zip(self.classes, shares, strict=True))}

    def _guessed(self, index: int) -> Row | None:
        """What the network said of a window, if it could be run."""
        if self.guess is None or self.guess.reasons[index]:
            return None
        return self.guess._answer(index, self.classes[self.guess.probabilities[index].argmax()])

    def rows(self) -> Iterator[Row]:
        times = (np.round(each, 6).tolist() for each in (self.start, self.end))
        for index, (start, end, label, reason) in enumerate(zip(*times, self.labels, self.reasons, strict=True)):
            answer = self._answer(index, label)
            yield make_row({"start": start, "end": end, **answer}, reason, self._guessed(index) if reason else None)

    def pictures(self, source: Any, extent: Extent = "saved") -> Pictures:
        return {"timeline": timeline(self)} if extent in ("saved", "all") else {}
