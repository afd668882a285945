"""Time columns: which column is one, and what its values mean in seconds."""

import re
import warnings
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from minekeras.io.signals.sensor import DAY, Clock

_UNITS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "second": 1.0, "seconds": 1.0, "秒": 1.0, "min": 60.0, "minutes": 60.0}
_UNITS |= {"ms": 1e-3, "msec": 1e-3, "millis": 1e-3, "milliseconds": 1e-3, "毫秒": 1e-3, "h": 3600.0, "hours": 3600.0}
_UNITS |= {"us": 1e-6, "\u03bcs": 1e-6, "micros": 1e-6, "microseconds": 1e-6, "ns": 1e-9, "nanoseconds": 1e-9}
_TIME_WORDS = {"time", "timestamp", "datetime", "elapsed", "epoch", "zeit", "temps", "tiempo", "时间", "时间戳"}
_TIME_NAMES = {"t", "ts", "seconds", "sec", "secs", "millis", "ms"}
_COUNTER_NAMES = {"", "index", "idx", "sample", "samples", "n", "no", "nr", "row", "id", "count", "counter", "序号"}
_FIRST_EPOCH = 5e8  # 1985: no recording's own clock gets this far.
_CLOCK_TIME = r"(?<![\d:])(\d+):(\d\d):(\d\d)(?:[.,:](\d+))?\s*([AaPp](?=\.?[Mm]))?"


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_time_name(name: str) -> bool:
    """Whether a column's name says that it holds times. A bare "T" is also a temperature or a torque."""
    words = _words(name)
    short = bool(words) and words[0] in _TIME_NAMES and set(words[1:]) <= _UNITS.keys()
    return short or bool(_TIME_WORDS.intersection(words))


def looks_like_time(values: np.ndarray) -> bool:
    """Whether numbers only ever rise, as a clock's do."""
    return len(values) > 1 and bool((np.diff(values) >= 0).all() and values[-1] > values[0])


def is_counter(name: str, values: np.ndarray) -> bool:
    """Whether a column only numbers the rows."""
    named = bool(_COUNTER_NAMES.intersection(_words(name) or [""]))
    return named and len(values) > 1 and bool((np.diff(values) == 1).all())


def time_unit(name: str) -> float | None:
    """Seconds in the unit that a column's name gives, as in "time [ms]"."""
    return next((_UNITS[word] for word in reversed(_words(name)) if word in _UNITS), None)


def time_scale(name: str, values: np.ndarray) -> tuple[float, Clock] | None:
    """Seconds in one unit of a numeric time column, and its clock. None if the unit is in doubt."""
    unit = time_unit(name)
    for scale in [unit] if unit else (1.0, 1e-3, 1e-6, 1e-9):
        if _FIRST_EPOCH < values[0] * scale < 10 * _FIRST_EPOCH:
            return scale, "epoch"
    spreadsheet_days = 36_000 < values[0] < 56_000 and np.ptp(values) < 1e-4 * len(values)
    return (unit or 1.0, "own") if unit or ((values % 1).any() and not spreadsheet_days) else None


class ClockText:
    """Reads a column of dates and times, a chunk at a time. Unreadable cells give NaN."""

    def __init__(self, first: str) -> None:
        self._iso = bool(re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?![,:])(?!.*[AaPp][Mm])", first))
        self._minutes = first.count(":") == 1
        self.clock: Clock = "epoch" if self._iso else "own" if self._minutes else "day"
        self._date: str | None = None
        self._last = self._days = 0.0

    def seconds(self, cells: pd.Series) -> np.ndarray:
        """The cells in seconds. Times of day go on counting past midnight."""
        cells = cells.astype("str").str.strip()
        if self._iso:
            stamps = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
            return np.array((stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), float)
        parts = ("0:" + cells.str.replace(r"^(\d:)", r"0\1", regex=True) if self._minutes else cells).str.extract(
            f"^(.*?){_CLOCK_TIME}"
        )
        hours, minutes, whole = (parts[column].astype(float) for column in (1, 2, 3))
        hours = hours.where(parts[5].isna(), hours % 12 + 12 * parts[5].isin(["P", "p"]))
        times = np.array(hours * 3600 + minutes * 60 + whole + ("0." + parts[4].fillna("0")).astype(float), float)
        known = np.flatnonzero(np.isfinite(times))
        if not len(known):
            return times
        dates = parts[0].to_numpy()[known]
        previous = np.r_[[self._date or dates[0]], dates[:-1]]
        days = (np.diff(times[known], prepend=self._last) < -DAY / 2).astype(float)
        for index in np.flatnonzero(dates != previous):
            days[index] = _days_between(previous[index], dates[index])
        self._date, self._last = dates[-1], times[known[-1]]
        times[known] += (self._days + days.cumsum()) * DAY
        self._days += days.sum()
        return times


def _days_between(*dates: str) -> float:
    """Whether day or month comes first is not written; the reading with the shorter step forward is the true one."""
    with warnings.catch_warnings(action="ignore"):
        readings: list[list[Any]] = [
            [pd.to_datetime(date, dayfirst=first, errors="coerce") for date in dates] for first in (True, False)
        ]
    steps = [(later - earlier).days for reading in readings for earlier, later in pairwise(reading)]
    return min((step for step in steps if step >= 0), default=np.nan)
