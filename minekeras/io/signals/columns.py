"""The cells of a text table, sorted into times and channels. Files and live lines share this."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from minekeras.errors import UserError
from minekeras.io.signals.clocks import ClockText, is_counter, is_time_name, looks_like_time, time_scale
from minekeras.io.signals.dialect import GAP, MISSING, SPACED, Dialect
from minekeras.io.signals.sensor import Clock, Columns, numbered_channels

HEAD_LINES = 400  # From which a dialect is told.
MAX_LINE = 10_000  # Characters, in text from other people. Telling the dialect looks at each cell in Python.


@dataclass
class Group:
    """A time column, if there is one, and the channels that it times."""

    time: int | None = None
    scale: float | None = None  # Seconds in a unit; None if they are text, or if the unit is unknown.
    text: ClockText | None = None
    clock: Clock = "own"
    columns: list[int] = field(default_factory=list)
    values: bytearray = field(default_factory=bytearray)  # These grow in place, where arrays would be copied.
    times: bytearray = field(default_factory=bytearray)
    flaws: dict[int, str] = field(default_factory=dict)  # By place in `columns`.

    def taken(self, dialect: Dialect) -> Columns:
        """The rows that `take` has added."""
        spare = numbered_channels(len(self.columns))
        names = [dialect.names[column] or other for column, other in zip(self.columns, spare, strict=True)]
        values = np.frombuffer(self.values, np.float32).reshape(-1, len(names))
        columns = Columns(names, values, rate=dialect.rate, flaws={names[i]: text for i, text in self.flaws.items()})
        if self.text or self.scale:
            return replace(columns, times=np.frombuffer(self.times), clock=self.clock)
        return columns if self.time is None else replace(columns, doubt="gives no unit of time, as in 'time [ms]'")


def _numbers(chunk: pd.DataFrame, column: int, dialect: Dialect) -> np.ndarray:
    cells = chunk[column]
    if cells.dtype.kind not in "fiu":
        text = cells.astype("str").str.strip().str.replace(dialect.thousands or "", "").str.replace("\u2212", "-")
        text = text.mask(text.str.fullmatch(SPACED, na=False), text.str.replace(GAP, "", regex=True))
        cells = pd.to_numeric(text.str.replace(dialect.decimal, "."), errors="coerce")
    return cells.to_numpy(float, na_value=np.nan)


def _clock_cells(chunk: pd.DataFrame, column: int, dialect: Dialect) -> pd.Series:
    if column and dialect.kinds[column - 1] == "date":
        return chunk[column - 1].astype("str").str.strip() + " " + chunk[column].astype("str").str.strip()
    return chunk[column]


def find_groups(chunk: pd.DataFrame, dialect: Dialect) -> list[Group]:
    """Sort the columns into times and channels. A time column times those after it, and the first also those before."""
    groups, named = [Group()], any(dialect.names)
    for column, (name, unit, kind) in enumerate(zip(dialect.names, dialect.units, dialect.kinds, strict=False)):
        timed = None
        if kind == "clock":
            text = ClockText(str(_clock_cells(chunk, column, dialect).dropna().iloc[0]).strip())
            timed = Group(column, text=text, clock=text.clock)
        elif kind == "number" or (kind == "empty" and name):
            values = _numbers(chunk, column, dialect)
            values = values[np.isfinite(values)]
            is_first = not groups[0].columns and groups[0].time is None
            if is_first and is_counter(name, values):
                continue
            # A column called "time" is one even if it jumps back, which is then an error and not a channel.
            rises = looks_like_time(values) or (is_first and len(values) > 1 and np.mean(np.diff(values) > 0) > 0.9)
            if rises and (is_time_name(name) if named else is_first):
                timed = Group(column, None, None, "own")
                timed.scale, timed.clock = time_scale(f"{name} {unit}", values) or (None, "own")
            elif not (is_time_name(name) and len(name) > 2 and is_first):
                groups[-1].columns.append(column)
        if timed and groups[-1].time is None:
            groups[-1] = replace(timed, columns=groups[-1].columns)
        elif timed:
            groups.append(timed)
    return [group for group in groups if group.columns]


def take(chunk: pd.DataFrame, groups: list[Group], dialect: Dialect, path: Path) -> None:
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


def read_cells(file: TextIO, dialect: Dialect, **options: Any) -> Any:
    """`pandas.read_csv` in this dialect."""
    return pd.read_csv(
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
        **options,
    )
