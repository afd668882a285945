"""A sensor's samples, and when each was taken."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from minekeras.errors import UserError

DAY = 86_400
GAP_FACTOR = 2.5  # A step this many times the usual longest is a gap.
SAME_RATE = 0.02  # Rates this close are one rate, measured twice.
_KNOT_SPACING = 64

Clock = Literal["own", "day", "epoch"]
"""What times count from: the recording's start, midnight, or 1970."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """Sample times, as straight pieces between knots. Unbroken stretches lie between gaps."""

    rate: float
    indices: np.ndarray  # Of the knots; each stretch has one at either end.
    times: np.ndarray  # Of the knots, in seconds.
    firsts: np.ndarray  # The index at which each stretch begins.
    clock: Clock = "own"

    @classmethod
    def regular(cls, rate: float, stretches: Iterable[tuple[float, int]], clock: Clock = "own") -> Self:
        """Evenly spaced samples, in stretches given by start time and sample count."""
        indices, times, first = [], [], 0
        for start, count in stretches:
            indices += [first, first + count - 1]
            times += [start, start + (count - 1) / rate]
            first += count
        return cls(rate, np.array(indices, float), np.array(times, float), np.array(indices[::2]), clock)

    @classmethod
    def measured(cls, times: np.ndarray, clock: Clock, name: object) -> Self:
        """The timeline of samples with these time stamps, which may be rounded, jittery or taken in bursts."""
        steps = np.subtract(times[1:], times[:-1], out=np.empty(len(times) - 1, np.float32), casting="same_kind")
        if len(steps) and steps.min() < 0:
            at = int((steps < 0).argmax())
            raise UserError(
                f"{name}: time runs backwards at sample {at + 2}, from {times[at]:.13g} to {times[at + 1]:.13g}"
            )
        if not steps.any():
            raise UserError(f"{name}: its time never advances, so the rate is unknown. Pass --rate")
        firsts = np.zeros(1, int)
        if steps.max() > GAP_FACTOR * steps.min():
            moving = steps[:1_000_000][steps[:1_000_000] > 0]
            usual = np.quantile(moving, 0.98, method="lower") if len(moving) else steps.max()
            firsts = np.append(0, _gaps(times, np.flatnonzero(steps > GAP_FACTOR * usual) + 1))
        lasts = np.append(firsts[1:], len(times)) - 1
        del steps
        # A coarse clock repeats each stamp, and only the first sample with it was taken then.
        ends = np.searchsorted(times, times[lasts])
        duration = float((times[ends] - times[firsts]).sum())
        rate = _roundest(float((ends - firsts).sum()) / duration, 0.5 / duration)

        marked = np.concatenate([firsts, ends, np.searchsorted(times, times[::_KNOT_SPACING])])
        even = cls.regular(rate, list(zip(times[firsts], lasts - firsts + 1, strict=True)), clock)
        if np.abs(even.time_of(marked) - times[marked]).max() < 1 / rate:
            return even
        marked = np.unique(marked)
        indices = np.r_[marked, lasts]
        order = np.argsort(indices, kind="stable")
        knots = np.r_[times[marked], times[ends] + (lasts - ends) / rate][order]
        return cls(rate, indices[order].astype(float), np.maximum.accumulate(knots), firsts, clock)

    @property
    def start(self) -> float:
        return float(self.times[0])

    @property
    def end(self) -> float:
        """One step after the last sample."""
        return float(self.times[-1]) + 1 / self.rate

    def stretches(self) -> list[tuple[float, float]]:
        """The start and end time of each unbroken stretch."""
        ends = [*(self.time_of(self.firsts[1:] - 1) + 1 / self.rate).tolist(), self.end]
        return list(zip(self.time_of(self.firsts).tolist(), ends, strict=True))

    def time_of(self, indices: np.ndarray) -> np.ndarray:
        """When these samples were taken."""
        return np.interp(indices, self.indices, self.times)

    def locate(self, starts: np.ndarray, count: int) -> np.ndarray:
        """The first of `count` unbroken samples from each start time on, or -1 where there are not so many."""
        first = np.ceil(np.interp(starts, self.times, self.indices) - 0.01).astype(int)
        last = first + count - 1
        unbroken = self.firsts.searchsorted(first, "right") == self.firsts.searchsorted(last, "right")
        on_time = np.abs(self.time_of(first) - starts) < 2 / self.rate
        return np.where(unbroken & on_time & (last <= self.indices[-1]), first, -1)

    def shifted(self, seconds: float) -> Self:
        """The same samples, later by `seconds`."""
        return replace(self, times=self.times + seconds)


def _gaps(times: np.ndarray, suspects: np.ndarray) -> np.ndarray:
    """Those of the samples after a long step that follow a real loss. After a mere stall, a logger catches up."""
    pauses = times[suspects] - times[suspects - 1]
    step = (times[-1] - times[0] - pauses.sum()) / (len(times) - 1 - len(suspects))

    def lateness(start: int, stop: int) -> float:
        return float((times[start:stop] - step * np.arange(start, min(stop, len(times)))).min())

    reach = np.minimum(4 * pauses / step + 8, 256).astype(int)
    lost = [lateness(at, at + n) - lateness(max(0, at - n), at) for at, n in zip(suspects, reach, strict=True)]
    return suspects[np.array(lost) > pauses / 2]


def _roundest(value: float, margin: float) -> float:
    """The number with the fewest digits within `margin` of `value`, and within 0.1%."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(number for number in rounded if abs(number - value) <= min(margin, value / 1000))


@dataclass(frozen=True, eq=False)
class Sensor:
    """Channels that are sampled together."""

    name: str
    channels: list[str]
    values: np.ndarray  # (samples, channels) float32; NaN where a value is missing.
    timeline: Timeline
    overruled: float | None = None  # If a rate was put in place of the file's own: that one, or 0 if it has none.
    units: dict[str, str] = field(default_factory=dict)  # By channel, where the file gives them.

    def summary(self) -> dict[str, Any]:
        """How it was understood. `gaps` counts breaks in time, and stretches in which a value is missing."""
        lacking = np.isnan(self.values)
        stretches = np.count_nonzero(np.diff(lacking.any(axis=1).view(np.int8), prepend=0) > 0)
        return {
            "name": self.name,
            "channels": self.channels,
            "units": [self.units.get(channel) or None for channel in self.channels],
            "samples": len(self.values),
            "rate": self.timeline.rate,
            "start": self.timeline.start,
            "gaps": len(self.timeline.firsts) - 1 + int(stretches),
            "missing": int(lacking.sum()),
        }


@dataclass(frozen=True)
class Owner:
    """Whose samples some rows of a table are: a device's, or in a historian's long table one tag's."""

    name: str
    is_tag: bool
    is_alone: bool = False  # The table has no other.
    is_graded: bool = False  # The table has a column of quality codes.


@dataclass(frozen=True, eq=False)
class Columns:
    """What a file says of one sensor: it may give time stamps, a rate, or neither."""

    channels: list[str]
    values: np.ndarray
    times: np.ndarray | None = None
    rate: float | None = None
    start: float = 0.0  # Of the first sample, if there are no time stamps.
    clock: Clock = "own"
    doubt: str = "has no time column or rate"  # Why the rate is unknown, if it is.
    flaws: dict[str, str] = field(default_factory=dict)  # By channel: an error, to raise only if that channel is used.
    units: dict[str, str] = field(default_factory=dict)  # By channel.
    owner: Owner | None = None
    unread: tuple[str, ...] = ()  # Columns and tags of its table that no sensor holds.


def numbered_channels(count: int) -> list[str]:
    """Names for channels that the file does not name."""
    return [f"ch{number + 1}" for number in range(count)]
