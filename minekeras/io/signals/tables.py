"""Text tables of samples, read a chunk at a time so that memory holds little more than the numbers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from minekeras.io.limits import CEILING, TooLarge, check_values
from minekeras.io.signals.cells import HEAD_LINES, Group, find_groups, read_cells, take
from minekeras.io.signals.dialect import sniff
from minekeras.io.signals.sensor import Columns, numbered_channels

_CHUNK_CELLS = 1_000_000
_LONGEST_LINE = 10_000  # Under a ceiling. Telling the dialect looks at each cell of the first lines in Python.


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
    if CEILING.get() and any(len(line) > _LONGEST_LINE for line in head):
        raise TooLarge(f"{path}: has a line longer than the limit of {_LONGEST_LINE:,} characters")
    dialect = sniff(head, path)
    file.seek(0)
    for _ in range(dialect.first_line):
        file.readline()
    chunks = read_cells(file, dialect, chunksize=max(HEAD_LINES, _CHUNK_CELLS // len(dialect.kinds)))
    groups: list[Group] = []
    cells = 0
    for chunk in chunks:
        cells += len(chunk) * len(dialect.kinds)
        check_values(cells, path)
        groups = groups or find_groups(chunk, dialect)
        take(chunk, groups, dialect, path)

    found: list[Columns] = []
    for group in groups:
        spare = numbered_channels(len(group.columns))
        names = [dialect.names[column] or other for column, other in zip(group.columns, spare, strict=True)]
        values = np.frombuffer(group.values, np.float32).reshape(-1, len(names))
        columns = Columns(names, values, rate=dialect.rate, flaws={names[i]: text for i, text in group.flaws.items()})
        if group.text or group.scale:
            columns = replace(columns, times=np.frombuffer(group.times), clock=group.clock)
        elif group.time is not None:
            columns = replace(columns, doubt="gives no unit of time, as in 'time [ms]'")
        found += _by_rate(columns)
    return found
