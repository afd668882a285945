"""The resume state. It is one file, replaced atomically, so a kill at any moment leaves a consistent one."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from minekeras.io.files import reading
from minekeras.io.writing import atomic, write_csv


@dataclass
class State:
    """Where training stands."""

    step: int = 0
    seconds: float = 0.0
    best_score: float | None = None
    history: list[dict[str, float | None]] = field(default_factory=list)
    paths: dict[str, str] = field(default_factory=dict)  # In full, as the manifest names no folder of the user's.
    variables: list[np.ndarray] = field(default_factory=list)  # Of the training step: weights and optimisers.
    best_weights: list[np.ndarray] = field(default_factory=list)
    teacher_seconds: float = 0.0  # The part of `seconds` that went before the first step.
    round: int = 0  # Of pseudo-labels.
    labeller: list[np.ndarray] = field(default_factory=list)  # The weights that made that round's.

    def save(self, path: Path) -> None:
        """Write the state as an `.npz` file without pickles."""
        counters = dict(vars(self))
        arrays = [array for name in ("variables", "labeller", "best_weights") for array in counters.pop(name)]
        header = json.dumps({**counters, "variable_count": len(self.variables), "labeller_count": len(self.labeller)})
        with atomic(path) as scratch:
            np.savez(scratch, np.array(header), *arrays, allow_pickle=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        with reading(path, "a resume state"), np.load(path, allow_pickle=False) as file:
            header, *arrays = (file[f"arr_{index}"] for index in range(len(file)))
            counters = json.loads(header.item())
            count = counters.pop("variable_count")
            end = count + counters.pop("labeller_count", 0)
            return cls(**counters, variables=arrays[:count], labeller=arrays[count:end], best_weights=arrays[end:])

    def write_history(self, path: Path) -> None:
        """Write one CSV row for each validation."""
        write_csv(path, self.history)
