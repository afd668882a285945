"""Scanning labelled recordings: folders named after classes, or tables of time spans."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from minekeras.console import counted
from minekeras.contracts.result import UNKNOWN
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.datasets.sample import Sample
from minekeras.datasets.splits import split_folders
from minekeras.errors import UserError
from minekeras.io.classes import class_name, name_key
from minekeras.io.files import children, digest, natural_key
from minekeras.io.signals.instruments import TEXTS, WORKBOOKS
from minekeras.io.signals.recording import Reading, Recording, fold, sensor_files
from minekeras.io.signals.spans import SpanRow, read_spans
from minekeras.tasks.cutting.recent import read_recent
from minekeras.tasks.cutting.rig import Expected, describe, match, require_rate
from minekeras.tasks.cutting.windows import SLACK

_TABLE_NAMES = ("labels", "spans")


class Span(NamedTuple):
    """A stretch of time in one state."""

    start: float
    end: float
    label: str


@dataclass(frozen=True)
class LabelledRecording(Sample):
    """A recording, or the part of one that `spans` cover."""

    path: Path
    spans: tuple[Span, ...]  # In order; they do not overlap.
    sensors: list[Expected] = field(compare=False)
    how: Reading = field(compare=False)
    overruled: Sequence[float | None] = field(compare=False, default=())  # That of each `Sensor`.
    units: Sequence[tuple[str, str]] = field(compare=False, default=())  # Of the channels that state one.
    gaps: int = field(compare=False, default=0)

    def read(self) -> Recording:
        """Read the recording's files."""
        return read_recent(self.path, self.how)

    def span_of(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The index of the span that holds each window whole, or -1."""
        index = np.searchsorted([span.start for span in self.spans], starts + SLACK, "right") - 1
        return np.where(ends - SLACK <= np.array([span.end for span in self.spans])[index], index, -1)


def _recordings(folder: Path) -> list[Path]:
    """The recordings that lie directly in a folder."""
    return sorted(
        [*sensor_files(folder), *(e for e in children(folder) if e.is_dir() and sensor_files(e))], key=natural_key
    )


def _tables(folder: Path) -> list[Path]:
    files = (entry for entry in children(folder) if entry.suffix.lower() in (*TEXTS, *WORKBOOKS))
    return [file for file in files if file.stem.casefold().rpartition(".")[2] in _TABLE_NAMES]


def is_unlabelled(path: Path) -> bool:
    """Whether `path` is one recording rather than a data set."""
    return path.is_file() or bool(
        sensor_files(path) and not _tables(path) and not any(e.is_dir() for e in children(path))
    )


def _labelled(folder: Path, problems: list[str]) -> dict[Path, str | list[SpanRow]]:
    """Each recording of one split, with its class or its rows of spans."""
    inner = [entry for entry in children(folder) if entry.is_dir()]
    tables = _tables(folder) or [table for entry in inner for table in _tables(entry)]
    if not tables:
        problems += [f"{path}: is in no class folder" for path in sensor_files(folder)]
        problems += [f"{entry}: holds no recording" for entry in inner if not _recordings(entry)]
        return {path: entry.name for entry in inner for path in _recordings(entry)}
    rows: dict[Path, list[SpanRow]] = {}
    for table in tables:
        known = {name_key(key): path for path in _recordings(table.parent) for key in (path.stem, path.name)}
        for row in read_spans(table):
            name = PureWindowsPath(row.recording).name or table.stem.rpartition(".")[0]  # NAME.labels.csv
            if name and name_key(name) not in known:
                problems.append(f"{row.place}: there is no recording {name}")
            else:
                rows.setdefault(known[name_key(name)] if name else table.parent, []).append(row)
    if folder not in rows:
        problems += [f"{path}: has no labelled spans" for path in _recordings(folder) if path not in rows]
    return dict(rows)


def _spans(labels: str | list[SpanRow], recording: Recording) -> tuple[Span, ...]:
    start = min(sensor.timeline.start for sensor in recording.sensors)
    end = max(sensor.timeline.end for sensor in recording.sensors)
    if isinstance(labels, str):
        return (Span(start, end, labels),)
    timed = sorted(((Span(*row.seconds(recording), row.label), row.place) for row in labels), key=lambda pair: pair[0])
    for (earlier, _), (later, place) in pairwise(timed):
        if later.start < earlier.end - SLACK:
            raise UserError(f"{place}: overlaps the span from {earlier.start:g} to {earlier.end:g} s")
    for span, place in timed:
        if span.end <= start or span.start >= end:
            raise UserError(f"{place}: lies outside its recording, which runs from {start:g} to {end:g} s")
    return tuple(Span(max(span.start, start), min(span.end, end), span.label) for span, _ in timed)


def _survey(root: Path, path: Path, labels: str | list[SpanRow], how: Reading) -> LabelledRecording:
    recording = read_recent(path, how)
    content = hashlib.sha256("".join(sorted(map(digest, sensor_files(path)))).encode()).hexdigest()[:32]
    sensors = [Expected(sensor.name, sensor.channels, sensor.timeline.rate) for sensor in recording.sensors]
    name, overruled = path.relative_to(root).as_posix(), [sensor.overruled for sensor in recording.sensors]
    units = [(channel, unit) for sensor in recording.sensors for channel, unit in sensor.units.items() if unit]
    spans, gaps = _spans(labels, recording), sum(sensor.summary()["gaps"] for sensor in recording.sensors)
    return LabelledRecording(name, content, "", None, path, spans, sensors, how, overruled, units, gaps)


def _usual_rig(samples: Sequence[LabelledRecording]) -> list[Expected]:
    """The sensors that most recordings have, each at its median rate."""

    def kind(sample: LabelledRecording) -> tuple[tuple[str, ...], ...]:
        return tuple(sorted(tuple(sorted(map(fold, sensor.channels))) for sensor in sample.sensors))

    commonest = Counter(map(kind, samples)).most_common(1)[0][0]
    alike = [sample for sample in samples if kind(sample) == commonest]
    rig = []
    for number, sensor in enumerate(alike[0].sensors, 1):
        rates = [other.rate for sample in alike for other in sample.sensors if other.name == sensor.name]
        rates = rates if len(rates) > 1 else [o.rate for s in alike for o in s.sensors if o.channels == sensor.channels]
        # A recording of one file gives its sensors its own name, which says nothing of the next.
        name = sensor.name if alike[0].path.is_dir() else f"signal-{number}".removesuffix("-1")
        rig.append(Expected(name, sensor.channels, sorted(rates)[(len(rates) - 1) // 2]))
    return rig


def _complete(
    samples: list[LabelledRecording], rig: list[Expected], problems: list[str]
) -> Iterator[LabelledRecording]:
    for sample in samples:
        try:
            for wanted, place in zip(rig, match(rig, sample.sensors, sample.path), strict=True):
                if place is None:
                    raise UserError(f"{sample.path}: lacks {describe([wanted])}, which most recordings have")
                require_rate(wanted, sample.sensors[place].rate, sample.path)
            yield sample
        except UserError as error:
            problems.append(str(error))


def _overruled(samples: Sequence[LabelledRecording], rig: list[Expected]) -> dict[str, list[list[float]]]:
    """For each sensor that --rate overruled, the rates that its files stated, each with the one that it was read at."""
    found: dict[str, list[tuple[float | None, float]]] = {sensor.name: [] for sensor in rig}
    for sample in samples:
        for sensor, place in zip(rig, match(rig, sample.sensors, sample.path), strict=True):
            found[sensor.name] += [] if place is None else [(sample.overruled[place], sample.sensors[place].rate)]
    pairs = {}
    for name, rates in found.items():
        if any(stated for stated, _ in rates):
            # The overruled come first. Files that were believed count too: they may state the same rate, rightly.
            rates.sort(key=lambda pair: pair[0] is None)
            known = dict.fromkeys((float(f"{stated or true:.4g}"), true) for stated, true in rates if stated != 0)
            pairs[name] = [list(pair) for pair in known]
        elif any(stated == 0 for stated, _ in rates):
            pairs[name] = []
    return pairs


def scan(root: Path, choose: Choice, how: Reading, classes: list[str] | None) -> Dataset[LabelledRecording]:
    """Read the chosen splits. With a model's `classes`, labels must be among them, and incomplete recordings stay."""
    folders = split_folders(root) or {"all": root}
    problems: list[str] = []
    splits: dict[str, list[LabelledRecording]] = {}
    layout = "class folders"
    for split in choose(folders):
        labelled, splits[split] = _labelled(folders[split], problems), []
        for path, given in counted(labelled.items(), "checking", len(labelled)):  # One at a time: they can be large.
            layout = layout if isinstance(given, str) else "spans"
            try:
                splits[split].append(_survey(root, path, given, how))
            except UserError as error:
                problems.append(str(error))

    everything = [sample for samples in splits.values() for sample in samples]
    written = {name_key(span.label): class_name(span.label) for each in everything[::-1] for span in each.spans[::-1]}
    names = {name_key(name): name for name in classes or sorted(written.values(), key=natural_key)}
    if UNKNOWN in written:
        raise UserError(f"{root}: the label '{UNKNOWN}' is kept for faulty sensors. Rename that class")
    if foreign := sorted(written[key] for key in written.keys() - names.keys()):
        raise UserError(
            f"{root}: has the classes {', '.join(foreign)}, and the model knows {', '.join(names.values())}"
        )
    rig = _usual_rig(everything) if everything else []
    for split, samples in splits.items():
        kept = samples if classes else _complete(samples, rig, problems)
        splits[split] = [
            replace(s, spans=tuple(x._replace(label=names[name_key(x.label)]) for x in s.spans)) for s in kept
        ]
    labels: dict[str, Any] = {"sensors": [asdict(sensor) for sensor in rig]}
    if not classes and (overruled := _overruled([each for kept in splits.values() for each in kept], rig)):
        labels["overruled"] = overruled
    named = {fold(each.name) for s in everything for each in s.sensors} | {fold(each.name) for each in how.trained}
    problems += [f"{root}: --rate names {name}, but no sensor is called so" for name in how.rates.keys() - named - {""}]
    return Dataset(root, layout, list(names.values()), splits, problems, labels)
