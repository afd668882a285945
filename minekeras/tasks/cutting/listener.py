"""From lines of text, as they arrive, to rows."""

import math
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from minekeras.console import say
from minekeras.contracts.listening import Listener
from minekeras.errors import UserError
from minekeras.io.signals.arriving import ArrivingTable
from minekeras.io.signals.columns import HEAD_LINES
from minekeras.io.signals.messages import is_json, message_times, messages
from minekeras.io.signals.recording import Reading, fold
from minekeras.io.signals.scans import Scans
from minekeras.io.signals.sensor import Columns
from minekeras.tasks.cutting.plan import Input
from minekeras.tasks.cutting.rig import describe
from minekeras.tasks.cutting.timing import Timing
from minekeras.tasks.cutting.windows import as_samples

MAX_TOPICS = 1000
_QUIET_SECONDS = 10  # Between two warnings.


class _TwoMachines(UserError):
    """Unlike a bad message, this ends the listening: no row could say which machine it is of."""


class SensorListener(Listener):
    """Finds the model's sensors in tables and JSON messages: by their channels' names, or by a sensor's own."""

    def __init__(self, timing: Timing, how: Reading, name: str) -> None:
        self._timing, self._how, self._name, self._sensors = timing, how, name, timing.plan.sensors
        self._channels = {fold(channel) for sensor in self._sensors for channel in sensor.channels}
        self._tables: dict[str, ArrivingTable] = {}
        self._topics: dict[str, str] = {}  # Where each sensor is heard.
        self._scans: dict[tuple[str, str], Scans] = {}  # By topic and sensor.
        self._strangers = 0.0  # Rows of other devices and tags, until one of the model's has come.
        self._json = False
        self._warned = -math.inf
        timing.complain = self._complain

    def _complain(self, text: str) -> None:
        self.skipped += 1
        if time.monotonic() - self._warned > _QUIET_SECONDS:
            self._warned = time.monotonic()
            say(f"warning: {text}; left out")

    def _meant(self, hint: str) -> list[Input]:
        """The sensor that `hint`, or the last level of a topic, names. Without one, all."""
        name = fold(self._how.name_of(hint.rpartition("/")[2]))
        return [sensor for sensor in self._sensors if fold(sensor.name) == name] or self._sensors

    def _header_for(self, hint: str, width: int) -> list[str]:
        """Without names, the numbers are the channels in the model's order, perhaps after a time."""
        names = [f"{sensor.name}.{channel}" for sensor in self._meant(hint) for channel in sensor.channels]
        if width - len(names) not in (0, 1):
            needed = describe(self._meant(hint))
            raise UserError(f"{hint or self._name}: has {width} numbers a sample, but the model needs {needed}")
        return ["time", *names][-width:]

    def _places(self, names: list[str], hint: str) -> list[tuple[Input, list[int]]]:
        """Each sensor that is among these columns, with its channels' places."""
        found = []
        for sensor in self._meant(hint):
            known = {fold(self._how.name_of(name, sensor.name)): place for place, name in enumerate(names)}
            places = [known.get(fold(f"{sensor.name}.{name}"), known.get(fold(name), -1)) for name in sensor.channels]
            found += [(sensor, places)] if min(places) >= 0 else []
        used = [place for _, places in found for place in places]
        if len(set(used)) < len(used):
            raise UserError(
                f"{hint or self._name}: it is unclear which of {describe([sensor for sensor, _ in found])} is meant."
                " Name the columns SENSOR.CHANNEL"
            )
        return found

    def _claim(self, sensor: Input, topic: str) -> None:
        if (first := self._topics.setdefault(sensor.name, topic)) != topic:
            raise _TwoMachines(
                f"{self._name}: the topics {first[:100]} and {topic[:100]} both send {sensor.name}, so they seem to be"
                " two machines. Give each machine's topics as an input of its own"
            )

    def _lack(self, parts: list[Columns], hint: str) -> str:
        names = ", ".join(dict.fromkeys(name for columns in parts for name in columns.channels))[:200] or "nothing"
        return f"{hint or self._name}: has {names}, but the model needs {describe(self._meant(hint))}. See --rename"

    def _add(self, parts: list[Columns], hint: str, topic: str) -> None:
        placed = [(columns, self._places(columns.channels, hint)) for columns in parts]
        if parts and not any(found for _, found in placed):
            raise UserError(self._lack(parts, hint))
        for columns, found in placed:
            for sensor, places in found:
                if not np.isnan(columns.values[:, places]).all():
                    self._claim(sensor, topic)
            for flaw in (columns.flaws.get(columns.channels[place]) for _, places in found for place in places):
                if flaw:
                    self._complain(flaw)
            # Where the clock is set back, all sensors of a table start afresh together.
            back = np.flatnonzero(np.diff([] if columns.times is None else columns.times) < -self._timing.plan.window)
            for start, end in pairwise([0, *(back + 1), len(columns.values)]):
                times = None if columns.times is None else columns.times[start:end]
                for sensor, places in found:
                    self._timing.add(sensor, replace(columns, values=columns.values[start:end, places], times=times))

    def _message(self, message: dict[str, Any], topic: str) -> None:
        hint = str(message.get("sensor", topic))
        meant = self._meant(hint)
        if "sensor" in message and len(meant) > 1:
            raise UserError(f"the model has no sensor {hint[:40]!r}, but {describe(meant)}")
        times, clock = message_times(message, self._channels)
        try:
            with np.errstate(over="ignore"):
                names, values = self._values(message, hint)
        except TypeError, ValueError, OverflowError:
            raise UserError("a message's samples must be numbers, or lists of numbers of one length") from None
        if times is not None and len(times) not in (1, len(values)):
            raise UserError(f"a message has {len(times)} times for {len(values)} samples")
        self._add([Columns(names, values, times, clock=clock)], hint, topic)

    def _values(self, message: dict[str, Any], hint: str) -> tuple[list[str], np.ndarray]:
        samples = message.get("samples", message.get("values"))
        if isinstance(samples, list):
            if len(meant := self._meant(hint)) > 1:
                raise UserError(f'a message with "samples" needs a "sensor": one of {describe(meant)}')
            is_one = len(meant[0].channels) > 1 and samples and not isinstance(samples[0], list)
            return self._header_for(hint, len(meant[0].channels)), as_samples(
                [samples] if is_one else samples, meant[0]
            )
        fields = samples if isinstance(samples, dict) else message
        keys = list(fields)
        names = [keys[place] for _, places in self._places(keys, hint) for place in places]
        if not names:
            return keys, np.empty((0, len(keys)), np.float32)
        return names, np.array([fields[name] for name in names], np.float32).reshape(len(names), -1).T

    def _scanned(self, tags: list[Columns], topic: str, last: bool) -> Iterator[Columns]:
        """The model's sensors, of a long table's tags."""
        for sensor in self._meant(topic):
            known = {fold(self._how.name_of(tag.channels[0], sensor.name)): tag for tag in tags}
            own = {place: known[fold(name)] for place, name in enumerate(sensor.channels) if fold(name) in known}
            if own or (last and (topic, sensor.name) in self._scans):
                scans = Scans([f"{sensor.name}.{name}" for name in sensor.channels], sensor.rate)
                yield self._scans.setdefault((topic, sensor.name), scans).join(own, last)

    def _wanted(self, parts: list[Columns], topic: str, last: bool) -> list[Columns]:
        """Of a table with several devices or tags, only the model's. A stretch of rows may hold none of those."""
        if not (any(part.owner for part in parts) or (last and self._scans)):
            return parts
        parts = [self._how.owned(part) for part in parts]
        tags = [part for part in parts if part.owner and part.owner.is_tag]
        found = [part for part in parts if part not in tags and self._places(part.channels, topic)]
        plain = [part for part in found if not part.owner]
        found += self._scanned(tags, topic, last)
        self._strangers += -math.inf if len(found) > len(plain) else 0 if found else sum(len(p.values) for p in parts)
        if not found and (self._strangers > HEAD_LINES or (last and self._strangers > 0)):
            if last:
                return parts
            self._complain(self._lack(parts, topic))
        return found

    def _lines(self, lines: list[str], topic: str, last: bool = False) -> None:
        try:
            if topic not in self._tables:
                if len(self._tables) >= MAX_TOPICS:
                    raise UserError(f"{self._name}: has over the limit of {MAX_TOPICS:,} topics")
                # No row can be made from fewer lines than a window's, so waiting for them delays none.
                head = (min if topic else max)(self._timing.plan.raw_samples)
                header_for = partial(self._header_for, topic)
                self._tables[topic] = ArrivingTable(topic or self._name, head, header_for, self._complain)
            self._add(self._wanted(list(self._tables[topic].read(lines, last)), topic, last), topic, topic)
        except UserError as error:
            if not topic or isinstance(error, _TwoMachines):
                raise
            self._tables.pop(topic, None)  # A broker's other topics may be of use.
            self._complain(str(error))

    def hear(self, text: str, topic: str) -> Iterator[dict[str, Any]]:
        if topic or not (self._tables or self._json):
            # A pipe may be joined in the middle of a line.
            self._json = is_json(text) or is_json(text.partition("\n")[2][:100])
        if self._json:
            for message in messages(text, lambda cause: self._complain(f"{topic or self._name}: {cause}")):
                try:
                    self._message(message, topic)
                except _TwoMachines:
                    raise
                except UserError as error:
                    where = f"{topic or self._name}: "
                    self._complain(where + str(error).removeprefix(where))
        elif text.strip():
            self._lines(re.split(r"\r*\n|\r", text), topic)
        return self._timing.rows()

    def close(self) -> Iterator[dict[str, Any]]:
        for topic in list(self._tables):
            self._lines([], topic, last=True)
        return self._timing.rows(last=True)
