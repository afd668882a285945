"""Finding each sample's rows in a `results.jsonl` that `predict` or another tool wrote."""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from minekeras.errors import UserError
from minekeras.io.files import read_text, reading
from minekeras.tasks.base import RESULTS

T = TypeVar("T")


def _keys(path: Path, name: str) -> list[str | Path]:
    """The path itself, and then ever shorter endings of the name."""
    parts = name.split("/")
    return [path.resolve(), *("/".join(parts[start:]) for start in range(len(parts)))]


class StoredRows(Generic[T]):
    """The rows without errors, each passed through `parse`. `expected` says what a row must hold."""

    def __init__(self, folder: Path, parse: Callable[[dict[str, Any]], T], expected: str) -> None:
        self.path = folder / RESULTS
        self._rows: dict[str, list[T]] = defaultdict(list)
        for number, line in enumerate(read_text(self.path).splitlines(), 1):
            with reading(Path(f"{self.path}: line {number}"), f"a row with source, {expected}"):
                if line.strip() and "error" not in (row := json.loads(line)):
                    self._rows[row["source"].replace("\\", "/").rstrip("/")].append(parse(row))
        self._sources: dict[str | Path, list[str]] = defaultdict(list)
        for source in self._rows:
            for key in _keys(folder / source, source):
                self._sources[key].append(source)

    def of(self, name: str, path: Path) -> list[T]:
        """The rows whose source is this path, or else ends in as much of this name as any does."""
        sources = next((self._sources[key] for key in _keys(path, name) if key in self._sources), [])
        if len(sources) != 1:
            raise UserError(f"{self.path}: has {len(sources) or 'no'} sources that end in {name}")
        return self._rows[sources[0]]
