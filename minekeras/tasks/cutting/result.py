"""What `cutting` returns: a state for each window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class States:
    """Windows in order of time. One with a faulty sensor has a reason, the label "unknown" and equal probabilities."""

    classes: list[str]
    start: np.ndarray  # Seconds.
    end: np.ndarray
    probabilities: np.ndarray  # (windows, classes)
    reasons: Sequence[str | None]

    def __len__(self) -> int:
        return len(self.start)

    @property
    def indices(self) -> np.ndarray:
        """Each window's class; `len(classes)` where it is unknown."""
        faulty = np.array([reason is not None for reason in self.reasons], bool)
        return np.where(faulty, len(self.classes), self.probabilities.argmax(axis=1))

    @property
    def labels(self) -> list[str]:
        """Each window's class by name."""
        names = [*self.classes, UNKNOWN]
        return [names[index] for index in self.indices]

    def rows(self) -> Iterator[dict[str, Any]]:
        """One dictionary for each window, as in `results.jsonl`."""
        times = (np.round(each, 6).tolist() for each in (self.start, self.end))
        for start, end, label, shares, reason in zip(
            *times, self.labels, self.probabilities, self.reasons, strict=True
        ):
            row = {
                "start": start,
                "end": end,
                "label": label,
                "probabilities": dict(zip(self.classes, shares.tolist(), strict=True)),
            }
            yield row | {"reason": reason} if reason else row
