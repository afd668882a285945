"""Time columns: which column is one, and what its values mean in seconds."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from minekeras.io.signals.sensor import DAY, Clock

_UNITS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "second": 1.0, "seconds": 1.0, "秒": 1.0, "min": 60.0, "minutes": 60.0}
_UNITS |= {"ms": 1e-3, "msec": 1e-3, "millis": 1e-3, "milliseconds": 1e-3, "毫秒": 1e-3, "h": 3600.0, "hours": 3600.0}
_UNITS |= {"us": 1e-6, "\u03bcs": 1e-6, "micros": 1e-6, "microseconds": 1e-6, "ns": 1e-9, "nanoseconds": 1e-9}
_TIME_WORDS = {"time", "timestamp", "datetime", "elapsed", "epoch", "zeit", "temps", "tiempo", "时间", "时间戳"}
_TIME_NAMES = {"t", "ts", "seconds", "sec", "secs", "millis", "ms"}
_COUNTER_NAMES = {"", "index", "idx", "sample", "samples", "n", "no", "nr", "row", "id", "count", "counter", "序号"}
_FIRST_EPOCH = 5e8  # 1985: no recording's own clock gets this far.
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?![,:])(?!.*[AaPp][Mm])")
_STAMP = re.compile(r"(.*?)(?<![\d:])(\d+):(\d\d?):(\d\d?)(?:([.,:])(\d+))?\s*([AaPp](?=\.?[Mm]))?")
_DATE_ORDERS = ("Y m d", "d m Y", "m d Y", "d m y", "m d y", "y m d", "d b Y", "d b y", "b d Y", "Ymd")
_1970, _1970_UTC = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)


@lru_cache(maxsize=1024)
def words(name: str) -> tuple[str, ...]:
    """The words of a name, in lower case: "TagName" and "tag_name" have the same."""
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def is_time_name(name: str) -> bool:
    """Whether a column's name says that it holds times. A bare "T" is also a temperature or a torque."""
    parts = words(name)
    short = bool(parts) and parts[0] in _TIME_NAMES and set(parts[1:]) <= _UNITS.keys()
    return short or bool(_TIME_WORDS.intersection(parts))


def is_signal(name: str, values: np.ndarray) -> bool:
    """Whether numbers under a name like "DE_time" are a signal in the time domain: unlike a clock, they often fall."""
    only_time = set(words(name)) <= {*_TIME_WORDS, *_TIME_NAMES, *_UNITS, "stamp"}
    return not only_time and len(values) > 1 and bool(np.mean(values[1:] < values[:-1]) > 0.2)


def looks_like_time(values: np.ndarray) -> bool:
    """Whether numbers only ever rise, as a clock's do."""
    return len(values) > 1 and bool(values[-1] > values[0] and (values[1:] >= values[:-1]).all())


def is_counter(name: str, values: np.ndarray) -> bool:
    """Whether a column only numbers the rows."""
    named = bool(_COUNTER_NAMES.intersection(words(name) or [""]))
    return named and len(values) > 1 and bool((np.diff(values) == 1).all())


def time_unit(name: str) -> float | None:
    """Seconds in the unit that a column's name gives, as in "time [ms]"."""
    return next((_UNITS[word] for word in reversed(words(name)) if word in _UNITS), None)


def time_scale(name: str, values: np.ndarray) -> tuple[float, Clock] | None:
    """Seconds in one unit of a numeric time column, and its clock. None if the unit is in doubt."""
    if name.strip() == "Time_ms" and 36e9 < values[0] < 56e9:  # WinCC's: millionths of a spreadsheet's days.
        return DAY / 1e6, "own"
    unit = time_unit(name)
    for scale in [unit] if unit else (1.0, 1e-3, 1e-6, 1e-9):
        if _FIRST_EPOCH < values[0] * scale < 10 * _FIRST_EPOCH:
            return scale, "epoch"
    spreadsheet_days = 36_000 < values[0] < 56_000 and np.ptp(values) < 1e-4 * len(values)
    return (unit or 1.0, "own") if unit or ((values % 1).any() and not spreadsheet_days) else None


def _iso_seconds(cell: str) -> float:
    try:
        moment = datetime.fromisoformat(cell.strip())
    except ValueError:
        return np.nan
    return (moment - (_1970_UTC if moment.tzinfo else _1970)).total_seconds()


@lru_cache(maxsize=1024)
def _day_numbers(date: str) -> np.ndarray:
    """Days from 1970 for each of `_DATE_ORDERS`; NaN where the date cannot be in that order."""
    text = " ".join(part[:3] if part.isalpha() else part for part in re.findall(r"\d+|[A-Za-z]{3,}", date))

    def number(order: str) -> float:
        try:
            return (datetime.strptime(text, re.sub(r"(\w)", r"%\1", order)) - _1970).days
        except ValueError:
            return np.nan

    return np.array([number(order) for order in _DATE_ORDERS], float)


def _days_between(earlier: str, later: str) -> float:
    """Whether day or month comes first is not written; the reading with the shorter step is the true one."""
    steps = _day_numbers(later) - _day_numbers(earlier)
    return float(min(steps[np.isfinite(steps)], key=abs, default=np.nan))


class ClockText:
    """Reads a column of dates and times, a chunk at a time. `head` is its first cells. Unreadable ones give NaN.

    If the rows are `in_order`, a step back of half a day is midnight even under a date that stays the same.
    """

    def __init__(self, head: Sequence[str], in_order: bool = True) -> None:
        first = next((cell.strip() for cell in head if ":" in cell), "")
        stamp = _STAMP.match(first)
        date, mark = (stamp[1], stamp[5]) if stamp else ("", "")
        dated = bool(np.isfinite(_day_numbers(date)).any())
        self.is_unset = not dated and bool(re.fullmatch(r"(\d+\W){2}\d+[\WT_]*", date))  # As in 2000-00-00.
        self._minutes, self._wraps = first.count(":") == 1, in_order or not dated
        self.clock: Clock = "own" if self._minutes or self.is_unset else "day"
        self.clock = "epoch" if dated and _ISO.match(first) else self.clock
        self._last: tuple[str, float, float] | None = None  # Date, time of day, and seconds before that day.
        self._digits = 0  # Of the longest fraction, where fractions are unpadded counts: 5:7 is then 5.007 s.
        self.is_settled = True  # False while too few cells have come to tell.
        if mark == ":" or len(set(map(len, head))) > 1:
            self._tell_fractions(head, mark == ":")

    def _tell_fractions(self, head: Sequence[str], colon: bool) -> None:
        stamps = [stamp for stamp in map(_STAMP.match, head) if stamp and stamp[6]]
        digits = max((len(stamp[6]) for stamp in stamps), default=0)
        self.is_settled = not colon or digits > 2 or len({stamp[4] for stamp in stamps}) > 1

        def steps_back(width: int) -> int:
            return int((np.diff([float(f"{stamp[4]}.{stamp[6].zfill(width)}") for stamp in stamps]) < 0).sum())

        self._digits = digits if steps_back(digits) < steps_back(0) + colon else 0

    def seconds(self, cells: Sequence[str]) -> np.ndarray:
        """The cells in seconds. Times of day go on counting past midnight."""
        is_plain = self.clock == "epoch" and not self._digits
        times = np.fromiter(map(_iso_seconds, cells), float) if is_plain else np.full(len(cells), np.nan)
        lead = "0:" if self._minutes else ""
        tries = ((row, _STAMP.match(lead + cells[row].strip())) for row in np.flatnonzero(np.isnan(times)).tolist())
        if found := {row: stamp.groups("") for row, stamp in tries if stamp}:
            dates, hour, minute, second, _, fractions, halves = zip(*found.values(), strict=True)
            self._digits = self._digits and max(self._digits, *map(len, fractions))
            hours, minutes, seconds = np.array([hour, minute, second], float)
            if any(halves):
                hours = np.where(np.array(halves) == "", hours, hours % 12 + 12 * np.isin(halves, ("P", "p")))
            parts = np.array([f"0.{fraction.zfill(self._digits)}" for fraction in fractions], float)
            times[list(found)] = self._dated(dates, hours * 3600 + minutes * 60 + seconds + parts)
        return times

    def _dated(self, dates: Sequence[str], times: np.ndarray) -> np.ndarray:
        if self.clock == "epoch":
            return times + DAY * np.array([_day_numbers(date)[0] for date in dates])
        date, time, before = self._last or (dates[0], times[0], -times[0] if self.is_unset else 0.0)
        wraps = np.diff(times, prepend=time) < -DAY / 2
        days, chain = (wraps & self._wraps).astype(float), np.array([date, *dates], object)
        for row in np.flatnonzero(chain[1:] != chain[:-1]):
            days[row] = np.nan_to_num(_days_between(chain[row], chain[row + 1]), nan=wraps[row])
        offsets = before + DAY * days.cumsum()
        self._last = dates[-1], times[-1], offsets[-1]
        return np.asarray(times + offsets)
