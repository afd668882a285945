"""Classifying samples as they arrive."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.io.signals.recording import fold
from minekeras.io.signals.sensor import GAP_FACTOR, Sensor, Timeline
from minekeras.tasks.cutting.classifier import Classifier
from minekeras.tasks.cutting.result import States
from minekeras.tasks.cutting.rig import Expected
from minekeras.tasks.cutting.windows import SLACK, as_samples, common_end, grid_starts

PATIENCE = 30.0
_DRIFT = 1e-3  # The most that a sensor's own clock gains or loses. A quartz keeps within a tenth of this.
_JITTER = 0.02  # Of a window.


class Buffer:
    """The samples of one sensor that windows to come may still need."""

    def __init__(self, expected: Expected, window: float) -> None:
        self.expected, self.window = expected, window
        self.values = np.empty((0, len(expected.channels)), np.float32)
        self.stretches: deque[tuple[float, int]] = deque()  # Start time and sample count.
        self.start: float | None = None
        self._anchor, self._since = 0.0, 0  # Times count on from the last gap, so that rounding does not add up.
        self._stamp, self._unstamped = 0.0, 0  # The last time that was given, and the samples from then on.

    @property
    def end(self) -> float:
        return -math.inf if self.start is None else self._anchor + self._since / self.expected.rate

    @property
    def whole_until(self) -> float:
        """Windows that end by this time need no more of its samples."""
        return self.end

    def _follows(self, time: float, count: int) -> bool:
        """Whether a chunk at this time follows the last one without a gap, as far as clocks drift and jitter."""
        rate, due = self.expected.rate, self._stamp + self._unstamped / self.expected.rate
        jitter = min(count / 2, self._unstamped / 2, _JITTER * self.window * rate)
        late, drift = (time - due) * rate, _DRIFT * self._unstamped
        if not late > -max(GAP_FACTOR, jitter) - drift:
            raise UserError(f"{self.expected.name}: a chunk at {time} s comes before the last one's end, {due:g} s")
        return late <= max(GAP_FACTOR - 1, jitter) + drift

    def add(self, values: np.ndarray, time: Any) -> None:
        if time is not None and not math.isfinite(time):
            raise UserError(f"{self.expected.name}: a chunk's time must be a number of seconds, not {time}")
        if self.start is None or (time is not None and not self._follows(time, len(values))):
            self._anchor, self._since = max(time or 0.0, self.end), 0
            self.start = self._anchor if self.start is None else self.start
        begin, count = self.stretches.pop() if self.stretches and self._since else (self.end, 0)
        if time is not None:
            self._stamp, self._unstamped = time, 0
            if count < self._since:  # The samples slide to follow the clock, once no window needs the first of them.
                slide = min(max(time - self.end, -self.window / 2), self.window / 2)
                begin, self._anchor = begin + slide, self._anchor + slide
        self.stretches.append((begin, count + len(values)))
        self.values = np.concatenate([self.values, values])
        self._since, self._unstamped = self._since + len(values), self._unstamped + len(values)

    def forget(self, before: float) -> None:
        """Drop old samples, but for a window of them to slide by."""
        while self.stretches:
            begin, count = self.stretches.popleft()
            gone = min(count, max(0, int((before - self.window - begin) * self.expected.rate) - 1))
            self.values = self.values[gone:]
            if gone < count:
                self.stretches.appendleft((begin + gone / self.expected.rate, count - gone))
                return

    def sensor(self) -> Sensor | None:
        if not self.stretches:
            return None
        return Sensor(
            self.expected.name,
            self.expected.channels,
            self.values,
            Timeline.regular(self.expected.rate, self.stretches),
        )


class Stream:
    """Takes chunks from each sensor and returns each window as soon as it is whole, as `predict` would on a file.

    A sensor that falls `patience` seconds behind the others counts as missing. So no more than that, a window and
    the latest chunks are ever held. Use a stream from one thread.
    """

    def __init__(
        self, classifier: Classifier, patience: float = PATIENCE, buffer: Callable[[Expected, float], Buffer] = Buffer
    ) -> None:
        self._classifier, self._plan, self._patience = classifier, classifier.plan, patience
        self._buffers = {fold(sensor.name): buffer(sensor, self._plan.window) for sensor in self._plan.sensors}
        self._first: float | None = None  # Start of the first window.
        self._next = -math.inf  # Start of the first window not yet returned.

    @property
    def settled(self) -> float:
        """The time before which all windows have been returned."""
        return self._next

    def push(self, sensor: str, samples: Any, time: Any = None) -> States:
        """Add (samples, channels) at the model's rate, and return the windows that this completes.

        `time` is the first sample's, in seconds. Without it a sensor starts at 0, and each chunk follows the last.
        With it, the stream follows a sensor whose clock drifts, and notices gaps.
        """
        if fold(sensor) not in self._buffers:
            raise UserError(
                f"the model has no sensor {sensor!r}. It has {', '.join(s.name for s in self._plan.sensors)}"
            )
        buffer = self._buffers[fold(sensor)]
        values = as_samples(samples, buffer.expected)
        # Judged before the chunk is added, so that one long chunk does not make the others late.
        overdue = buffer.end - self._patience
        if len(values):
            buffer.add(values, time)
        return self._emit(max(overdue, min(each.whole_until for each in self._buffers.values())))

    def close(self) -> States:
        """End the stream, and return the windows that were still waiting for a sensor."""
        return self._emit(common_end([buffer.end for buffer in self._buffers.values()], self._plan.window))

    def _emit(self, horizon: float) -> States:
        buffers, plan = self._buffers.values(), self._plan
        begun = [buffer.start for buffer in buffers if buffer.start is not None]
        if self._first is None and begun and horizon > min(begun):
            self._first = self._next = max(begun)
        sensors, starts = [], np.empty(0)
        if self._first is not None and self._next + plan.window <= horizon + SLACK:
            sensors = [buffer.sensor() for buffer in buffers]
            starts = grid_starts(
                [each.timeline for each in sensors if each], plan.window, plan.step, self._first, horizon
            )
            starts = starts[starts > self._next - SLACK]
            passed = math.floor((horizon - plan.window - self._first + SLACK) / plan.step)
            self._next = self._first + plan.step * (passed + 1)
        states = self._classifier.classify(sensors, starts)
        for buffer in buffers if self._first is not None else ():
            buffer.forget(self._next)
        return states
