"""Live samples on one time axis, whatever their sensors' clocks say or do."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.console import say
from minekeras.errors import UserError
from minekeras.io.signals.recording import Reading, fold
from minekeras.io.signals.sensor import DAY, SAME_RATE, Clock, Columns, Sensor, Timeline
from minekeras.tasks.cutting.classifier import Classifier
from minekeras.tasks.cutting.result import States
from minekeras.tasks.cutting.rig import Expected, require_rate
from minekeras.tasks.cutting.stream import Buffer, Stream

_ENOUGH = 64  # Samples from which a rate can be measured.
_FROZEN_SECONDS = 60  # Of samples at the model's rate that all bear one time.


class _Stamped(Buffer):
    """Samples that each have a time. They are read as a file's are: the stamps may jitter, drift or be coarse."""

    def __init__(self, expected: Expected, window: float, how: Reading, name: str) -> None:
        super().__init__(expected, window)
        self._times, self._name = np.empty(0), Path(name)
        self._trained = how.trained_as(expected.name, expected.channels)
        self._doubted = bool(self._trained.rates) and fold(expected.name) not in how.rates
        self._proven = False  # Whether its rate has ever been right.

    @property
    def end(self) -> float:
        return float(self._times[-1]) + 1 / self.expected.rate if len(self._times) else -math.inf

    @property
    def whole_until(self) -> float:
        """A clock that runs a little slow needs a little more than a window to fill one."""
        return self.end - 1 / self.expected.rate - 2 * SAME_RATE * self.window

    def add(self, values: np.ndarray, time: Any) -> None:
        self.start = float(time[0]) if self.start is None else self.start
        self.values, self._times = np.concatenate([self.values, values]), np.concatenate([self._times, time])

    def forget(self, before: float) -> None:
        gone = max(0, int(self._times.searchsorted(before - 2 * self.window)) - _ENOUGH)
        self.values, self._times = self.values[gone:], self._times[gone:]

    def sensor(self) -> Sensor | None:
        if not len(self._times) or self._times[-1] == self._times[0]:
            return None
        with np.errstate(all="ignore"):
            timeline = Timeline.measured(self._times, "own", self._name)
        try:
            if self._doubted and abs(timeline.rate / self.expected.rate - 1) > SAME_RATE:
                raise self._trained.doubt(timeline.rate, self._name)
            require_rate(self.expected, timeline.rate, self._name)
        except UserError:
            if self._proven or len(self._times) < _ENOUGH:
                return None
            raise
        self._proven = True
        return Sensor(self.expected.name, self.expected.channels, self.values, timeline)


@dataclass
class _Track:
    """What is known of one sensor's clock, and its samples that the stream has not yet been given."""

    offset: float  # From its clock to the common one.
    first: float
    last: float = -math.inf
    repeats: int = 0  # Samples since its time last advanced.
    waiting: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)


class Timing:
    """Gives each sample a time and passes it to a stream, which begins afresh when a clock is set back."""

    def __init__(self, classifier: Callable[[], Classifier], how: Reading, name: str) -> None:
        self._classifier, self._how, self._name = classifier, how, name
        self.plan = classifier().plan
        self.complain: Callable[[str], None] = say
        self._origin: tuple[float, Clock] | None = None  # The first sample that had a wall clock.
        self._done: list[States] = []
        self._begin()

    def _begin(self) -> None:
        self._tracks: dict[str, _Track] = {}
        self._stream = Stream(self._classifier(), buffer=partial(_Stamped, how=self._how, name=self._name))

    def _offset(self, first: float, clock: Clock) -> float:
        if not self._how.clocks:
            return -first
        if clock == "own":
            return 0.0
        origin, kind = self._origin = self._origin or (first, clock)
        return -origin - (round((first - origin) / DAY) * DAY if "day" in (kind, clock) else 0)

    def _counted(self, track: _Track | None, count: int, rate: float) -> np.ndarray:
        """Samples without times follow the last, unless the other sensors' windows have gone on without them."""
        tracks = self._tracks.values()
        start = track.last + 1 / rate if track else min((each.first for each in tracks), default=0.0)
        if start + (count - 1) / rate < self._stream.settled - self.plan.window:
            start = max(start, max(each.last for each in tracks) - (count - 1) / rate)
        return start + np.arange(count) / rate

    @staticmethod
    def _spread(track: _Track | None, first: float, count: int, rate: float) -> np.ndarray:
        """A chunk's times from its first. If that only jitters, the chunk is stretched to follow the last one."""
        end = first + (count - 1) / rate
        if track and track.last < end and first - track.last < (1 + count / 2) / rate:
            return np.linspace(track.last, end, count + 1)[1:]
        return first + np.arange(count) / rate

    def add(self, sensor: Expected, columns: Columns) -> None:
        """Take one sensor's samples. They may have no times, a time each, or only the first's."""
        values, times, track = columns.values, columns.times, self._tracks.get(sensor.name)
        rates, offset = self._how.rates, 0.0
        rate = rates.get(fold(sensor.name), columns.rate or rates.get("", sensor.rate))
        times = None if fold(sensor.name) in rates else times
        if times is None or len(times) == len(values):  # An empty cell is where a slower sensor has no sample.
            filled = ~np.isnan(values).all(axis=1) | (times is None and len(self.plan.sensors) == 1)
            values, times = values[filled], None if times is None else times[filled]
        if not len(values):
            return
        if not rate > 0:
            raise UserError(f"{self._name}: a rate must be above 0")
        if times is None:
            if not track:
                say(f"{sensor.name} has no times, so it is taken to come at {rate:g} Hz (see --rate)")
            times = self._counted(track, len(values), rate)
        else:
            offset = track.offset if track else self._offset(float(times[0]), columns.clock)
            times = times + offset
            times = times if len(times) == len(values) else self._spread(track, times[0], len(values), rate)
        if track and times[0] < track.last - self.plan.window:
            say(f"warning: {self._name}: the clock of {sensor.name} was set back; starting afresh")
            self._flush(last=True)
            self._begin()
            self.add(sensor, columns)
            return
        self._accept(sensor, self._tracks.setdefault(sensor.name, _Track(offset, float(times[0]))), values, times)

    def _accept(self, sensor: Expected, track: _Track, values: np.ndarray, times: np.ndarray) -> None:
        onward = times >= np.maximum(np.maximum.accumulate(times), track.last)
        track.repeats = 0 if times.max() > track.last else track.repeats + len(times)
        if track.repeats > _FROZEN_SECONDS * sensor.rate:
            self.complain(f"{self._name}: the time of {sensor.name} does not advance")
            return
        if not onward.all():
            self.complain(f"{self._name}: a sample of {sensor.name} is earlier than the one before it")
        if onward.any():
            track.last = float(times.max())
            track.waiting.append((values[onward], times[onward]))

    def _flush(self, last: bool) -> None:
        for name, track in self._tracks.items():
            if track.waiting:
                values, times = map(np.concatenate, zip(*track.waiting, strict=True))
                track.waiting.clear()
                self._done.append(self._stream.push(name, values, times))
        if last and self._tracks:
            self._done.append(self._stream.close())

    def rows(self, last: bool = False) -> Iterator[dict[str, Any]]:
        """The rows of the windows that are now whole. With `last`, also those that wait for a sensor."""
        self._flush(last)
        done, self._done = self._done, []
        return (row for states in done for row in states.rows())
