"""The present state of a site. Every output reads it here, and reading is what expires old values.

So no output can show a value for longer than it is valid, whichever thread is stuck.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from minekeras.console import say
from minekeras.contracts.result import Row
from minekeras.deploy.monitor.measures import Values
from minekeras.deploy.monitor.site import Site
from minekeras.inference.live.options import utc_now

STARTING, STOPPED = "starting: nothing has come yet", "stopped: the monitor is not running"
SILENT, ENDED = "stale: nothing new has come in time", "ended: the input has no more to give"
UNSEEN, UNKNOWN = "unmeasurable", "unknown: one of its values is bad"
_PATIENCE = 15  # Seconds for an input's first data, after which its silence is logged.


@dataclass(frozen=True)
class Observation:
    """What an input last gave: values, or a `reason` why there are none."""

    reason: str | None
    values: Values = field(default_factory=dict)
    until: float = math.inf  # The site's time at which it expires.
    clock: str = field(default_factory=utc_now)
    notes: Mapping[str, str] = field(default_factory=dict)  # By measure: why a trusted result gave no value.


class Point(NamedTuple):
    """A value or an alarm, as it is published. The value is None exactly if there is a reason."""

    value: float | None
    reason: str | None
    clock: str | None = None


@dataclass(frozen=True)
class Snapshot:
    """The whole site at one moment."""

    heartbeat: int  # Seconds since the start.
    points: dict[str, Point]  # By the names of `Site.tags`.
    inputs: dict[str, tuple[str | None, float]]  # The reason, and the seconds for which its values are still valid.

    def plain(self, units: Mapping[str, str]) -> dict[str, Any]:
        """As the JSON of MQTT and of the page."""

        def quality(reason: str | None) -> Row:
            return {"quality": "bad", "reason": reason} if reason else {"quality": "good"}

        state: Row = {"clock": utc_now(), "heartbeat": self.heartbeat, "inputs": {}, "values": {}, "alarms": {}}
        for name, (reason, left) in self.inputs.items():
            state["inputs"][name] = quality(reason) | ({} if reason else {"valid_s": round(left, 3)})
        for name, point in self.points.items():
            if name.startswith("alarms."):
                state["alarms"][name.removeprefix("alarms.")] = {"value": point.value, **quality(point.reason)}
            else:
                state["values"][name] = {"value": point.value, "unit": units[name], **quality(point.reason)}
        return state


def all_bad(site: Site, reason: str) -> Snapshot:
    """What is published when the monitor is gone."""
    return Snapshot(0, dict.fromkeys(site.tags, Point(None, reason)), dict.fromkeys(site.inputs, (reason, 0)))


class Board:
    """Takes each input's observations, updates the alarms, and logs a row before any output can see it."""

    def __init__(self, site: Site, now: Callable[[], float], log: Callable[[Row], None]) -> None:
        self.site, self._now, self._log = site, now, log
        self._names = {name: list(each.units) for name, each in site.inputs.items()}
        self.alarms_of = {
            name: [alarm for alarm in site.alarms.values() if name in alarm.inputs()] for name in site.inputs
        }
        self._points = all_bad(site, STARTING).points
        self._latest = {
            name: Observation(STARTING, until=math.inf if each.files else now() + max(_PATIENCE, each.stale_s))
            for name, each in site.inputs.items()
        }
        self._lock, self._began, self._closed = threading.Lock(), time.monotonic(), False
        self._told = dict[tuple[str, str], float]()
        self.changed, self.ended = threading.Event(), set[str]()
        self.rows, self.untrusted = 0, Counter[str]()

    def _tell(self, name: str, reason: str | None) -> None:
        """Say that an input has changed its state, but of each state only once a minute."""
        code, before = (each and each.partition(":")[0] for each in (reason, self._latest[name].reason))
        if code != before and time.monotonic() > self._told.get(key := (name, code or ""), -math.inf):
            self._told[key] = time.monotonic() + 60
            say(f"warning: {name}: {reason}" if reason else f"{name}: good")

    def _set(self, name: str, seen: Observation, details: Row | None) -> None:
        self._tell(name, seen.reason)
        self._latest[name] = seen
        values = {key: None if seen.reason else seen.values.get(key) for key in self._names[name]}
        for key, value in values.items():
            note = seen.notes.get(key.partition(".")[0], "it cannot be seen")
            reason = seen.reason or (f"{UNSEEN}: {note}" if value is None else None)
            self._points[f"{name}.{key}"] = Point(value, reason, seen.clock)
        known = {key: point.value for key, point in self._points.items()}
        for key, alarm in self.site.alarms.items():
            if alarm in self.alarms_of[name]:
                alarm.update(known, self._now())
                self._points[f"alarms.{key}"] = Point(alarm.state, UNKNOWN if alarm.state is None else None, seen.clock)
        self.changed.set()
        if details is None:
            return
        row: Row = {"input": name, "clock": seen.clock, **details, "trusted": not seen.reason}
        row |= {"reason": seen.reason} if seen.reason else {"notes": seen.notes} if seen.notes else {}
        self._log(row | {"values": values, "alarms": {key: each.state for key, each in self.site.alarms.items()}})
        self.rows += 1
        self.untrusted.update([seen.reason.partition(":")[0]] if seen.reason else [])

    def _expire(self) -> None:
        now = self._now()
        for name in [name for name, seen in self._latest.items() if now > seen.until]:
            ended = name in self.ended  # Its rows end with its data.
            self._set(name, Observation(ENDED if ended else SILENT), None if ended else {})

    def record(self, name: str, seen: Observation, details: Row) -> None:
        """Take an input's observation. `details` go into its row."""
        with self._lock:
            if not self._closed:
                self._expire()
                if self._now() > seen.until:
                    seen = Observation(seen.reason or "late: it was too old when it came", clock=seen.clock)
                self._set(name, seen, details)

    def fail(self, name: str, reason: str) -> None:
        """An input has failed. It is logged once, however often it is tried again."""
        if self._latest[name].reason != reason:
            self.record(name, Observation(reason), {})

    def snapshot(self) -> Snapshot:
        """The state now."""
        with self._lock:
            if self._closed:
                return all_bad(self.site, STOPPED)
            self._expire()
            inputs = {name: (seen.reason, seen.until - self._now()) for name, seen in self._latest.items()}
            return Snapshot(int(time.monotonic() - self._began), dict(self._points), inputs)

    def close(self) -> None:
        """From now on, everything is bad and nothing is logged."""
        with self._lock:
            self._closed = True
