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

    def save(self, path: Path) -> None:
        """Write the state as an `.npz` file without pickles."""
        counters = {name: getattr(self, name) for name in ("step", "seconds", "best_score", "history", "paths")}
        header = json.dumps({**counters, "variable_count": len(self.variables)})
        with atomic(path) as scratch:
            np.savez(scratch, np.array(header), *self.variables, *self.best_weights, allow_pickle=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        with reading(path, "a resume state"), np.load(path, allow_pickle=False) as file:
            header, *arrays = (file[f"arr_{index}"] for index in range(len(file)))
            counters = json.loads(header.item())
            count = counters.pop("variable_count")
            return cls(**counters, variables=arrays[:count], best_weights=arrays[count:])

    def write_history(self, path: Path) -> None:
        """Write one CSV row for each validation."""
        write_csv(path, self.history)
