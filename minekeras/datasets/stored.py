"""Finding each sample's rows in a `results.jsonl` that `predict` or another tool wrote."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from minekeras.errors import UserError
from minekeras.io.classes import name_key
from minekeras.io.files import reading
from minekeras.io.text import read_text

RESULTS = "results.jsonl"


def _keys(path: Path, name: str) -> list[str | Path]:
    """The path itself, and then ever shorter endings of the name."""
    parts = name.split("/")
    return [path.resolve(), *("/".join(parts[start:]) for start in range(len(parts)))]


def class_finder(classes: Sequence[str]) -> Callable[[object], int]:
    """Gives the index of the class that a row names."""
    places = {name_key(name): index for index, name in enumerate(classes)}

    def find(label: object) -> int:
        if (key := name_key(label)) not in places:
            raise ValueError(f"it has the class {label!r}, which is not among {', '.join(classes)}")
        return places[key]

    return find


class StoredRows[T]:
    """The rows without errors, each passed through `parse`. `expected` says what a row must hold.

    An untrusted row is read as its `guess`, so that saved results score as the model does.
    """

    def __init__(self, folder: Path, parse: Callable[[dict[str, Any]], T], expected: str) -> None:
        self.path = folder / RESULTS
        self._rows: dict[str, list[T]] = defaultdict(list)
        for number, line in enumerate(read_text(self.path).splitlines(), 1):
            with reading(Path(f"{self.path}: line {number}"), f"one JSON object with source, {expected}"):
                if line.strip() and not (row := json.loads(line)).get("error"):
                    source = row["source"].replace("\\", "/").rstrip("/")
                    self._rows[source].append(parse(row | (row.get("guess") or {})))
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

    def one(self, name: str, path: Path) -> T:
        """The only row `of` a sample."""
        if len(rows := self.of(name, path)) > 1:
            raise UserError(f"{self.path}: has {len(rows)} rows for {name}, and must have one")
        return rows[0]
