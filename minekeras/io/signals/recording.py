"""A recording: one file, or a folder of sensor files, with all sensors on one time axis."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from minekeras.errors import UserError
from minekeras.io.classes import name_key
from minekeras.io.files import children, reading
from minekeras.io.limits import check_values
from minekeras.io.signals.instruments import READERS
from minekeras.io.signals.isolation import read_safely
from minekeras.io.signals.sensor import DAY, Clock, Columns, Sensor, Timeline

MAX_FILE_BYTES = 16 * 2**30
MAX_RATE = 10e6
_NOT_SENSORS = ("readme", "notes", "classes", "labels", "spans")
_LARGEST_TEXT = {".lvm": 2**28, ".xlsx": 2**28, ".xls": 2**28}  # Their libraries hold every cell as an object.


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """A name as it is compared: like a class's, and without spaces."""
    return name_key(name).replace(" ", "")


@dataclass(frozen=True)
class Reading:
    """The user's say in how files are read."""

    rates: dict[str, float] = field(default_factory=dict)  # By sensor; "" is for any file that states none.
    rename: dict[str, str] = field(default_factory=dict)
    columns: list[str] | None = None  # To keep, by their new names.
    clocks: bool = True  # False: all sensors start together, whatever their files say.

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """From the options `rate`, `rename`, `columns` and `clocks`."""
        rates = {}
        for item in options.get("rate", []):
            sensor, _, number = item.rpartition("=")
            if not re.fullmatch(r"[\d.]+(e\d)?", number) or number.count(".") > 1 or (not sensor and "" in rates):
                raise UserError(f"--rate takes HZ or SENSOR=HZ,SENSOR=HZ, not {','.join(options['rate'])}")
            rates[fold(sensor)] = float(number)
        pairs = [item.rpartition("=") for item in options.get("rename", [])]
        if not all(old and new for old, _, new in pairs):
            raise UserError(f"--rename takes OLD=NEW,OLD=NEW, not {','.join(options['rename'])}")
        return cls(
            rates,
            {fold(old): new.strip() for old, _, new in pairs},
            options.get("columns"),
            options.get("clocks", True),
        )

    def name_of(self, name: str, sensor: str = "") -> str:
        """A column's or sensor's new name. SENSOR.COLUMN is more particular than COLUMN."""
        return self.rename.get(fold(f"{sensor}.{name}"), self.rename.get(fold(name), name))

    def keeps(self, channel: str, sensor: str) -> bool:
        """Whether a channel is wanted: by its name, its sensor's, or SENSOR.COLUMN."""
        return self.columns is None or not _names(channel, sensor).isdisjoint(map(fold, self.columns))


def _names(channel: str, sensor: str) -> set[str]:
    return {fold(channel), fold(sensor), fold(f"{sensor}.{channel}")}


@dataclass(frozen=True, eq=False)
class Recording:
    """Sensors on one time axis, in seconds. With a wall clock, that axis counts from `origin`, the first sample."""

    path: Path
    sensors: list[Sensor]
    clock: Clock = "own"
    origin: float = 0.0


def sensor_files(path: Path) -> list[Path]:
    """The files that make up a recording."""
    if not path.is_dir():
        return [path]
    files = (entry for entry in children(path) if entry.suffix.lower() in READERS and entry.is_file())
    return [file for file in files if file.stem.casefold().rpartition(".")[2] not in _NOT_SENSORS]


def _timeline(columns: Columns, name: str, how: Reading, path: Path) -> Timeline:
    timed = columns.times is not None and columns.times[-1] != columns.times[0]
    if timed and columns.times is not None and fold(name) not in how.rates:
        timeline = Timeline.measured(columns.times, columns.clock, path)
    else:
        rate = how.rates.get(fold(name), columns.rate or how.rates.get(""))
        if rate is None:
            raise UserError(f"{path}: {columns.doubt}, so the sampling rate is unknown. Pass --rate HZ")
        start = columns.start if columns.times is None else float(columns.times[0])
        timeline = Timeline.regular(rate or np.nan, [(start, len(columns.values))], columns.clock)
    if not 0 < timeline.rate <= MAX_RATE:
        raise UserError(f"{path}: a rate must be above 0 and at most {MAX_RATE:,.0f} Hz")
    return timeline


def _read_file(path: Path, how: Reading) -> Iterator[Sensor]:
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise UserError(f"{path}: is not a recording in a known format ({' '.join(READERS)})")
    with reading(path, "a recording"):
        if path.stat().st_size > (limit := _LARGEST_TEXT.get(suffix, MAX_FILE_BYTES)):
            raise UserError(f"{path}: larger than the limit of {limit >> 20:,} MB")
        found = [columns for columns in read_safely(path) if len(columns.values)]
    if not found:
        raise UserError(f"{path}: holds no samples")
    for number, columns in enumerate(found, 1):
        name = how.name_of(path.stem if number == 1 else f"{path.stem}-{number}")
        names = [how.name_of(channel, name) for channel in columns.channels]
        kept = [index for index, channel in enumerate(names) if how.keeps(channel, name)]
        channels = [names[index] for index in kept]
        for index in (index for index in kept if columns.channels[index] in columns.flaws):
            raise UserError(columns.flaws[columns.channels[index]])
        if len(set(map(fold, channels))) < len(channels):
            raise UserError(f"{path}: has two columns of the same name, among {', '.join(channels)}")
        if kept:
            values = columns.values if len(kept) == len(names) else columns.values[:, kept]
            yield Sensor(name, channels, values.astype(np.float32, copy=False), _timeline(columns, name, how, path))


def read_recording(path: Path, how: Reading | None = None) -> Recording:
    """Read a file or a folder of files, and align the sensors by their clocks.

    A sensor without a wall clock is taken to start with the earliest that has one.
    """
    how = how or Reading()
    sensors: list[Sensor] = []
    for file in sensor_files(path):
        sensors += _read_file(file, how)
        check_values(sum(sensor.values.size for sensor in sensors), path)
    found = {name for sensor in sensors for channel in sensor.channels for name in _names(channel, sensor.name)}
    if absent := [name for name in how.columns or [] if fold(name) not in found]:
        raise UserError(f"{path}: has no column or sensor named {', '.join(absent)}")
    if not sensors:
        raise UserError(f"{path}: holds no sensor file")
    if not how.clocks:
        together = (replace(sensor.timeline.shifted(-sensor.timeline.start), clock="own") for sensor in sensors)
        sensors = [replace(sensor, timeline=timeline) for sensor, timeline in zip(sensors, together, strict=True)]
    walls = [sensor.timeline for sensor in sensors if sensor.timeline.clock != "own"]
    recording = Recording(path, sensors)
    if walls:
        lead = next((timeline for timeline in walls if timeline.clock == "epoch"), walls[0])
        # A time of day belongs to whichever day is nearest.
        days = {t: round((lead.start - t.start) / DAY) * DAY if t.clock == "day" else 0 for t in walls}
        origin = min(timeline.start + days[timeline] for timeline in walls)
        moved = [replace(s, timeline=s.timeline.shifted(days.get(s.timeline, origin) - origin)) for s in sensors]
        recording = Recording(path, moved, lead.clock, origin)
    early = min(recording.sensors, key=lambda sensor: sensor.timeline.end)
    late = max(recording.sensors, key=lambda sensor: sensor.timeline.start)
    if early.timeline.end <= late.timeline.start:
        raise UserError(
            f"{path}: {early.name} ends before {late.name} starts. If they began together, pass --no-clocks"
        )
    return recording
