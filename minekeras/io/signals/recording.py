"""A recording: one file, or a folder of sensor files, with all sensors on one time axis."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from minekeras.errors import UserError
from minekeras.io.classes import name_key
from minekeras.io.files import children, reading
from minekeras.io.limits import check_values
from minekeras.io.signals.headers import unit_in
from minekeras.io.signals.instruments import READERS, format_of
from minekeras.io.signals.isolation import read_safely
from minekeras.io.signals.scans import join_tags
from minekeras.io.signals.sensor import DAY, SAME_RATE, Clock, Columns, Sensor, Timeline
from minekeras.io.signals.tables import holds_table

MAX_FILE_BYTES = 16 * 2**30
MAX_RATE = 10e6
_ROUNDING = 1e-3  # Of a stored rate.
_NOT_SENSORS = re.compile(r"(.*\.)?(notes|classes|labels|spans|readme)|(read[ _]?me|licen[cs]e)([\W_].*)?|.*说明")
_DOCUMENTS = re.compile(r".*(\.(md|rst|html?|xml|jsonl?|ya?ml|toml|ini|cfg|py|m|ipynb|bak|old|orig|tmp|part)|~)")
_SECOND_CHOICE = dict.fromkeys((".h5", ".hdf5", ".parquet"), 1)
_LARGEST_TEXT = {".lvm": 2**28, ".xlsx": 2**28, ".xls": 2**28}  # Their libraries hold every cell as an object.


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """A name as it is compared: like a class's, and without spaces."""
    return name_key(name).replace(" ", "")


@dataclass(frozen=True)
class TrainedSensor:
    """One of a model's sensors. If training overruled its files, `rates` pairs the rates they stated with the true."""

    name: str
    channels: Sequence[str]
    rates: Sequence[Sequence[float]] = ()

    def true_rate(self, stated: float, path: object) -> float | None:
        """The rate to put in place of one that is stated, or None to believe it. A doubtful one is refused."""
        same = [(wrong, true) for wrong, true in self.rates if abs(stated / wrong - 1) < SAME_RATE]
        if same and all(abs(true / same[0][1] - 1) < SAME_RATE for _, true in same):
            wrong, true = same[0]
            return true if abs(true / wrong - 1) > _ROUNDING else None
        if not self.rates or (not same and any(abs(stated / true - 1) < SAME_RATE for _, true in self.rates)):
            return None
        raise self.doubt(stated, path)

    def doubt(self, stated: float, path: object) -> UserError:
        """The error for a stated rate that may be as wrong as those in training."""
        return UserError(
            f"{path}: {self.name} seems to be sampled at {stated:g} Hz, but training overruled its clock with"
            f" --rate {self.name}={self.rates[0][1]:g}. Pass --rate {self.name}=HZ with the true rate"
        )


@dataclass(frozen=True)
class Reading:
    """The user's say in how files are read, now and in a model's training."""

    rates: dict[str, float] = field(default_factory=dict)  # By sensor; "" is for any file that states none.
    rename: dict[str, str] = field(default_factory=dict)
    columns: list[str] | None = None  # To keep, by their new names.
    clocks: bool = True  # False: all sensors start together, whatever their files say.
    trained: Sequence[TrainedSensor] = ()
    only_trained: bool = False  # Whether, without `columns`, the trained sensors' channels are all that is kept.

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
        """Whether a channel is wanted: by its name, its sensor's, its device's, or SENSOR.COLUMN."""
        if self.columns is None:
            return not self.only_trained or any(fold(channel) in map(fold, each.channels) for each in self.trained)
        return not _names(channel, sensor).isdisjoint(map(fold, self.columns))

    def owned(self, columns: Columns) -> Columns:
        """With the channels named after their tag, or DEVICE.CHANNEL. A table's only device is named if asked for."""
        if not (owner := columns.owner):
            return columns
        plain = columns.channels
        full = [owner.name] if owner.is_tag else [f"{self.name_of(owner.name)}.{channel}" for channel in plain]
        asked = {fold(name) for name in chain(self.columns or (), *(sensor.channels for sensor in self.trained))}
        wants_plain, wants_full = (any(fold(self.name_of(name)) in asked for name in each) for each in (plain, full))
        if owner.is_alone and (wants_plain or not (wants_full or owner.is_graded)):
            return replace(columns, owner=None)
        flaws, units = (
            {new: old[name] for name, new in zip(plain, full, strict=True) if name in old}
            for old in (columns.flaws, columns.units)
        )
        return replace(columns, channels=full, flaws=flaws, units=units)

    def trained_as(self, name: str, channels: Sequence[str]) -> TrainedSensor:
        """The model's sensor that has this name, or else these channels."""
        able = [each for each in self.trained if set(map(fold, each.channels)) <= set(map(fold, channels))]

        def likeness(sensor: TrainedSensor) -> tuple[bool, bool, int]:
            return fold(sensor.name) == fold(name), fold(sensor.name) in fold(name), len(sensor.channels)

        return max(able, key=likeness, default=TrainedSensor(name, channels))


def _names(channel: str, sensor: str) -> set[str]:
    return {fold(channel), fold(sensor), fold(f"{sensor}.{channel}"), fold(channel.rpartition(".")[0])}


@dataclass(frozen=True, eq=False)
class Recording:
    """Sensors on one time axis, in seconds. With a wall clock, that axis counts from `origin`, the first sample."""

    path: Path
    sensors: list[Sensor]
    clock: Clock = "own"
    origin: float = 0.0
    unread: Sequence[str] = ()  # Its tables' columns of text, and tags and devices with under two samples.


def holds_samples(path: Path) -> bool:
    """Whether a file in a folder is one to read, by its suffix or its content."""
    with reading(path, "a recording"):
        return not _DOCUMENTS.fullmatch(path.name.lower()) and bool(format_of(path) or holds_table(path))


def sensor_files(path: Path) -> list[Path]:
    """The files that make up a recording. One with an unusual suffix must show that it holds samples."""
    if not path.is_dir():
        return [path]
    files = [entry for entry in children(path) if not _NOT_SENSORS.fullmatch(entry.stem.casefold()) and entry.is_file()]
    ranks = {file: _SECOND_CHOICE.get(suffix := file.suffix.lower(), 0 if suffix in READERS else 2) for file in files}
    # Of run.csv and run.parquet, the second is a copy. Of run.wav and run.asc it is not.
    firsts = {file.stem for file, rank in ranks.items() if not rank and file.suffix.lower() not in (".wav", ".flac")}
    return [
        file
        for file, rank in ranks.items()
        if not rank or (file.stem not in firsts and (rank == 1 or holds_samples(file)))
    ]


def _regular(columns: Columns, rate: float, path: Path) -> Timeline:
    start = columns.start if columns.times is None else float(columns.times[0])
    return _plausible(Timeline.regular(rate or np.nan, [(start, len(columns.values))], columns.clock), path)


def _plausible(timeline: Timeline, path: Path) -> Timeline:
    if not 0 < timeline.rate <= MAX_RATE:
        raise UserError(f"{path}: a rate must be above 0 and at most {MAX_RATE:,.0f} Hz")
    return timeline


def _stated(columns: Columns, path: Path) -> Timeline | None:
    """The timeline that the file itself gives."""
    if (times := columns.times) is not None and times[-1] != times[0]:
        if columns.rate and not (steps := np.diff(times)).all():  # Rounded stamps only confirm the header's rate.
            lateness = times - np.arange(len(times)) / columns.rate
            if np.ptp(lateness) <= 1.01 * np.abs(steps[steps != 0]).min():
                return _regular(columns, columns.rate, path)
        return _plausible(Timeline.measured(times, columns.clock, path), path)
    return _regular(columns, columns.rate, path) if columns.rate else None


def _timing(
    columns: Columns, name: str, trained: TrainedSensor, how: Reading, path: Path
) -> tuple[Timeline, float | None]:
    """A `Sensor`'s `timeline` and `overruled`."""
    stated, rate = None, how.rates.get(fold(name), how.rates.get(fold(trained.name)))
    if rate is not None:
        with suppress(UserError):  # A broken clock is one reason to overrule it.
            stated = _stated(columns, path)
    elif stated := _stated(columns, path):
        if (rate := trained.true_rate(stated.rate, path)) is None:
            return stated, None
    elif "" in how.rates:
        return _regular(columns, how.rates[""], path), None
    else:
        raise UserError(f"{path}: {columns.doubt}, so the sampling rate is unknown. Pass --rate HZ")
    return _regular(columns, rate, path), stated.rate if stated else 0


def _with_tags_joined(found: list[Columns], how: Reading, stem: str, unread: list[str]) -> list[Columns]:
    """A long table's wanted tags become sensors: the model's, or else one for each rate."""
    homes = {fold(channel): index for index, sensor in enumerate(how.trained) for channel in sensor.channels}
    tags, others, wanted = [], [], {}
    for columns in found:
        name = how.name_of(columns.channels[0], stem)
        if columns.owner and (len(columns.values) < 2 or (fold(name) not in homes and np.isnan(columns.values).all())):
            unread.append(columns.owner.name)
        elif columns.owner and columns.owner.is_tag:
            tags.append(columns)
            if how.keeps(name, stem) and (not homes or fold(name) in homes):
                wanted[columns] = homes.get(fold(name))
        else:
            others.append(columns)
    # Without any wanted tag, the message names those that there are.
    return others + (list(join_tags(list(wanted), list(wanted.values()))) or tags)


def _read_file(path: Path, how: Reading, unread: list[str]) -> Iterator[Sensor]:
    with reading(path, "a recording"):
        kind = format_of(path) or ".txt"
        if path.stat().st_size > (limit := _LARGEST_TEXT.get(kind, MAX_FILE_BYTES)):
            raise UserError(f"{path}: larger than the limit of {limit >> 20:,} MB")
        found = [how.owned(columns) for columns in read_safely(path, kind) if len(columns.values)]
    unread += dict.fromkeys(name for columns in found for name in columns.unread)
    if any(columns.owner for columns in found):
        found = _with_tags_joined(found, how, how.name_of(path.stem), unread)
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
            timing = _timing(columns, name, how.trained_as(name, channels), how, path)
            units = {names[i]: columns.units.get(old := columns.channels[i]) or unit_in(old) for i in kept}
            yield Sensor(name, channels, values.astype(np.float32, copy=False), *timing, units)


def read_recording(path: Path, how: Reading | None = None) -> Recording:
    """Read a file or a folder of files, and align the sensors by their clocks.

    A sensor without a wall clock is taken to start with the earliest that has one.
    """
    how = how or Reading()
    sensors: list[Sensor] = []
    unread: list[str] = []
    for file in sensor_files(path):
        is_stray = file != path and bool(how.trained) and file.suffix.lower() not in READERS  # Such as some log.
        sensors += _read_file(file, replace(how, only_trained=True) if is_stray else how, unread)
        check_values(sum(sensor.values.size for sensor in sensors), path)
    found = {name for sensor in sensors for channel in sensor.channels for name in _names(channel, sensor.name)}
    if absent := [name for name in how.columns or [] if fold(name) not in found]:
        raise UserError(f"{path}: has no column or sensor named {', '.join(absent)}")
    if not sensors:
        wanted = ", ".join(channel for sensor in how.trained for channel in sensor.channels)
        raise UserError(f"{path}: has none of {wanted}" if how.only_trained else f"{path}: holds no sensor file")
    if not how.clocks:
        together = (replace(sensor.timeline.shifted(-sensor.timeline.start), clock="own") for sensor in sensors)
        sensors = [replace(sensor, timeline=timeline) for sensor, timeline in zip(sensors, together, strict=True)]
    walls = [sensor.timeline for sensor in sensors if sensor.timeline.clock != "own"]
    recording = Recording(path, sensors, unread=unread)
    if walls:
        lead = next((timeline for timeline in walls if timeline.clock == "epoch"), walls[0])
        # A time of day belongs to whichever day is nearest.
        days = {t: round((lead.start - t.start) / DAY) * DAY if t.clock == "day" else 0 for t in walls}
        origin = min(timeline.start + days[timeline] for timeline in walls)
        moved = [replace(s, timeline=s.timeline.shifted(days.get(s.timeline, origin) - origin)) for s in sensors]
        recording = Recording(path, moved, lead.clock, origin, unread)
    early = min(recording.sensors, key=lambda sensor: sensor.timeline.end)
    late = max(recording.sensors, key=lambda sensor: sensor.timeline.start)
    if early.timeline.end <= late.timeline.start:
        raise UserError(
            f"{path}: {early.name} ends before {late.name} starts. If they began together, pass --no-clocks"
        )
    return recording
