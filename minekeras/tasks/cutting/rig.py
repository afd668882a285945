"""The sensors that a model expects, and finding them in a recording by name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from minekeras.errors import UserError
from minekeras.io.signals.recording import MAX_RATE, fold
from minekeras.io.signals.sensor import Sensor
from minekeras.runs.fields import Name

_SLOWEST_SHARE = 0.9


@dataclass(frozen=True)
class Expected:
    """A sensor's name, its channels in the network's order, and its rate."""

    name: Name
    channels: Annotated[list[Name], Meta(min_length=1)]
    rate: Annotated[float, Meta(ge=1e-9, le=MAX_RATE)]

    def spelled(self, channels: Sequence[int]) -> str:
        """Some of its channels, for a message: "imu ax, ay". For its only one, or all of many, just "imu"."""
        names = ", ".join(self.channels[index] for index in sorted(channels))
        return self.name if len(channels) == len(self.channels) not in (2, 3) else f"{self.name} {names}"


def window_samples(seconds: float, rate: float) -> int:
    """How many samples a window always holds."""
    return max(1, int(seconds * rate + 1e-6))


def match(wanted: Sequence[Expected], present: Sequence[Expected | Sensor], path: Path) -> list[int | None]:
    """For each wanted sensor, the index of the one present that has its channels, or None.

    The file's name decides first. A sensor whose file is named otherwise is known by its channels' names.
    """
    names = [fold(sensor.name) for sensor in present]
    free = set(range(len(present))) - {i for i, name in enumerate(names) if name in {fold(w.name) for w in wanted}}
    found: dict[str, int] = {}
    for sensor in sorted(wanted, key=lambda each: -len(each.channels)):
        needed = set(map(fold, sensor.channels))
        able = [i for i, other in enumerate(present) if needed <= set(map(fold, other.channels))]
        named = [i for i in able if names[i] == fold(sensor.name)]
        able = (
            named or [i for i in able if i in free and fold(sensor.name) in names[i]] or [i for i in able if i in free]
        )
        alike = sum(set(map(fold, other.channels)) == needed for other in wanted) > 1
        if len(able) > 1 or (able and alike and fold(sensor.name) not in names[able[0]]):
            choices = ", ".join(present[i].name for i in able)
            raise UserError(f"{path}: it is unclear whether {choices} is the sensor {sensor.name}. Use --rename")
        if able:
            found[sensor.name] = able[0]
            free.discard(able[0])
    return [found.get(sensor.name) for sensor in wanted]


def describe(sensors: Sequence[Expected | Sensor]) -> str:
    """Sensors and their channels, for a message."""
    return "; ".join(f"{sensor.name} ({', '.join(sensor.channels)})" for sensor in sensors)


def require_rate(wanted: Expected, rate: float, path: Path) -> None:
    """Refuse a sensor that is too slow to hear what the model listens for."""
    if rate < _SLOWEST_SHARE * wanted.rate:
        raise UserError(f"{path}: {wanted.name} is sampled at {rate:g} Hz, and {wanted.rate:g} Hz is needed")


def select(wanted: Sequence[Expected], present: Sequence[Sensor], path: Path) -> list[Sensor | None]:
    """The wanted sensors with their channels in order; None for one that is missing."""
    places = match(wanted, present, path)
    if all(place is None for place in places):
        raise UserError(f"{path}: has {describe(present)}, but the model needs {describe(wanted)}. See --rename")
    chosen: list[Sensor | None] = []
    for expected, place in zip(wanted, places, strict=True):
        sensor = None if place is None else present[place]
        if sensor:
            require_rate(expected, sensor.timeline.rate, path)
            order = [list(map(fold, sensor.channels)).index(fold(name)) for name in expected.channels]
            if order != list(range(len(sensor.channels))):
                sensor = replace(sensor, channels=expected.channels, values=sensor.values[:, order])
        chosen.append(sensor)
    return chosen
