"""Text tables of samples, read a chunk at a time so that memory holds little more than the numbers."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from minekeras.io.limits import CEILING, TooLarge, check_values
from minekeras.io.signals.columns import HEAD_LINES, MAX_LINE, Group, find_groups, read_cells, take
from minekeras.io.signals.dialect import sniff, split_line
from minekeras.io.signals.sensor import Columns

_CHUNK_CELLS = 1_000_000
_FIXED_LINES = 20  # So many lines with the same decimals show that a logger always writes them.


class _WholeLines(io.TextIOBase):
    """A table without a last line that was cut off, as when a logger loses power. Read as it is, -1059 may be -10."""

    def __init__(self, file: TextIO, usual: list[str], separator: str) -> None:
        self._file, self._usual, self._separator = file, usual, separator

    def _extent(self, line: str) -> tuple[int, int]:
        """How many cells a line has, and the last one's length from its decimal mark on."""
        cells = split_line(line, self._separator) or [""]
        return len(cells), len(re.sub("^[^.,]*", "", cells[-1]))

    def _is_cut(self, line: str) -> bool:
        if "\0" in line or line.count('"') % 2:
            return True
        usual, (cells, decimals) = {self._extent(each) for each in self._usual if each.strip()}, self._extent(line)
        is_fixed = len(usual) == 1 and len(self._usual) >= _FIXED_LINES
        return bool(usual) and ((cells, decimals) < min(usual) if is_fixed else cells < min(usual)[0])

    def read(self, size: int | None = -1) -> str:
        text = self._file.read(size or -1) + self._file.readline()
        last = text[text.rfind("\n") + 1 :]
        return text.removesuffix(last) if last and self._is_cut(last) else text


def _by_rate(columns: Columns) -> Iterator[Columns]:
    """Drop channels without any number, and separate those filled only in every few rows: they are slower sensors."""
    patterns: dict[bytes, list[int]] = {}
    for index in range(len(columns.channels)):
        rows = np.flatnonzero(~np.isnan(columns.values[:10_000, index]))
        if not len(rows) and np.isnan(columns.values[:, index]).all():
            continue
        slow = columns.times is not None and len(rows) > 2 and np.median(np.diff(rows)) > 1
        patterns.setdefault(rows.tobytes() if slow else b"", []).append(index)
    for pattern, indices in patterns.items():
        part = columns
        if len(indices) < len(columns.channels):
            part = replace(columns, channels=[columns.channels[i] for i in indices], values=columns.values[:, indices])
        if pattern and part.times is not None:
            filled = ~np.isnan(part.values).all(axis=1)
            part = replace(part, values=part.values[filled], times=part.times[filled])
        yield part


def read_table(file: TextIO, path: Path) -> list[Columns]:
    """The sensors in an open text table."""
    head = [line.rstrip("\n") for line in islice(iter(file.readline, ""), HEAD_LINES)]
    if CEILING.get() and any(len(line) > MAX_LINE for line in head):
        raise TooLarge(f"{path}: has a line longer than the limit of {MAX_LINE:,} characters")
    dialect = sniff(head, path)
    file.seek(0)
    for _ in range(dialect.first_line):
        file.readline()
    whole: Any = _WholeLines(file, head[dialect.first_line : -1], dialect.separator)
    chunks = read_cells(whole, dialect, chunksize=max(HEAD_LINES, _CHUNK_CELLS // len(dialect.kinds)))
    groups: list[Group] = []
    cells = 0
    for chunk in chunks:
        cells += len(chunk) * len(dialect.kinds)
        check_values(cells, path)
        groups = groups or find_groups(chunk, dialect)
        take(chunk, groups, dialect, path)

    return [columns for group in groups for columns in _by_rate(group.taken(dialect))]
