"""Text tables of samples, read a chunk at a time so that memory holds little more than the numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from minekeras.errors import UserError
from minekeras.io.limits import CEILING, TooLarge, check_values
from minekeras.io.signals.clocks import ClockText, is_counter, is_time_name, looks_like_time, time_scale
from minekeras.io.signals.dialect import MISSING, Dialect, sniff
from minekeras.io.signals.sensor import Clock, Columns, numbered_channels

_HEAD_LINES = 400
_CHUNK_CELLS = 1_000_000
_LONGEST_LINE = 10_000  # Under a ceiling. Telling the dialect looks at each cell of the first lines in Python.


@dataclass
class _Group:
    """A time column, if there is one, and the channels that it times."""

    time: int | None = None
    scale: float | None = None  # Seconds in a unit; None if they are text, or if the unit is unknown.
    text: ClockText | None = None
    clock: Clock = "own"
    columns: list[int] = field(default_factory=list)
    values: bytearray = field(default_factory=bytearray)  # These grow in place, where arrays would be copied.
    times: bytearray = field(default_factory=bytearray)
    flaws: dict[int, str] = field(default_factory=dict)  # By place in `columns`.


def _numbers(chunk: pd.DataFrame, column: int, dialect: Dialect) -> np.ndarray:
    cells = chunk[column]
    if cells.dtype.kind not in "fiu":
        text = cells.astype("str").str.strip().str.replace(dialect.thousands or "", "").str.replace("\u2212", "-")
        cells = pd.to_numeric(text.str.replace(dialect.decimal, "."), errors="coerce")
    return cells.to_numpy(float, na_value=np.nan)


def _clock_cells(chunk: pd.DataFrame, column: int, dialect: Dialect) -> pd.Series:
    if column and dialect.kinds[column - 1] == "date":
        return chunk[column - 1].astype("str").str.strip() + " " + chunk[column].astype("str").str.strip()
    return chunk[column]


def _find_groups(chunk: pd.DataFrame, dialect: Dialect) -> list[_Group]:
    """Sort the columns into times and channels. A time column times those after it, and the first also those before."""
    groups, named = [_Group()], any(dialect.names)
    for column, (name, unit, kind) in enumerate(zip(dialect.names, dialect.units, dialect.kinds, strict=False)):
        timed = None
        if kind == "clock":
            text = ClockText(str(_clock_cells(chunk, column, dialect).dropna().iloc[0]).strip())
            timed = _Group(column, text=text, clock=text.clock)
        elif kind == "number" or (kind == "empty" and name):
            values = _numbers(chunk, column, dialect)
            values = values[np.isfinite(values)]
            is_first = not groups[0].columns and groups[0].time is None
            if is_first and is_counter(name, values):
                continue
            # A column called "time" is one even if it jumps back, which is then an error and not a channel.
            rises = looks_like_time(values) or (is_first and len(values) and np.mean(np.diff(values) > 0) > 0.9)
            if rises and (is_time_name(name) if named else is_first):
                timed = _Group(column, None, None, "own")
                timed.scale, timed.clock = time_scale(f"{name} {unit}", values) or (None, "own")
            elif not (is_time_name(name) and len(name) > 2 and is_first):
                groups[-1].columns.append(column)
        if timed and groups[-1].time is None:
            groups[-1] = replace(timed, columns=groups[-1].columns)
        elif timed:
            groups.append(timed)
    return [group for group in groups if group.columns]


def _take(chunk: pd.DataFrame, groups: list[_Group], dialect: Dialect, path: Path) -> None:
    """Add a chunk's rows. Rows without any number (blank, remarks, a repeated header) are passed over."""

    def flaw(rows: np.ndarray, column: int, cause: str) -> str:
        row = int(rows.argmax())
        line, cell = dialect.first_line + int(chunk.index[row]) + 1, chunk[column].iloc[row]
        return f"{path}: line {line}, column {column + 1}: {'' if pd.isna(cell) else str(cell)!r} {cause}"

    def refuse(rows: np.ndarray, column: int, cause: str) -> None:
        if rows.any():
            raise UserError(flaw(rows, column, cause))

    for group in groups:
        values = np.stack([_numbers(chunk, column, dialect) for column in group.columns], axis=1, dtype=np.float32)
        values[np.isinf(values)] = np.nan
        kept = ~np.isnan(values).all(axis=1)
        if group.time is not None:
            text, time = group.text, group.time
            times = text.seconds(_clock_cells(chunk, time, dialect)) if text else _numbers(chunk, time, dialect)
            refuse(kept & np.isnan(times), time, "is not a time")
            kept = ~np.isnan(times)
            group.times += (times[kept] * (group.scale or 1)).tobytes()
        for place, column in enumerate(group.columns):
            if chunk[column].dtype.kind not in "fiu":
                written = (chunk[column].notna() & ~chunk[column].astype("str").str.strip().isin(MISSING)).to_numpy()
                if (wrong := kept & written & np.isnan(values[:, place])).any():
                    group.flaws.setdefault(place, flaw(wrong, column, "is not a number"))
        refuse(kept & chunk[len(dialect.kinds)].notna().to_numpy(), len(dialect.kinds), "is past the last column")
        group.values += values[kept].tobytes()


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
    head = [line.rstrip("\n") for line in islice(iter(file.readline, ""), _HEAD_LINES)]
    if CEILING.get() and any(len(line) > _LONGEST_LINE for line in head):
        raise TooLarge(f"{path}: has a line longer than the limit of {_LONGEST_LINE:,} characters")
    dialect = sniff(head, path)
    file.seek(0)
    for _ in range(dialect.first_line):
        file.readline()
    chunks = pd.read_csv(
        file,
        sep=r"\s+" if dialect.separator == " " else dialect.separator,
        decimal=dialect.decimal,
        thousands=dialect.thousands,
        names=range(len(dialect.kinds) + 1),  # One more, to notice rows that run over.
        dtype={column: str for column, kind in enumerate(dialect.kinds) if kind in ("clock", "date", "text")},
        na_values=MISSING,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        chunksize=max(_HEAD_LINES, _CHUNK_CELLS // len(dialect.kinds)),
    )
    groups: list[_Group] = []
    cells = 0
    for chunk in chunks:
        cells += len(chunk) * len(dialect.kinds)
        check_values(cells, path)
        groups = groups or _find_groups(chunk, dialect)
        _take(chunk, groups, dialect, path)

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
