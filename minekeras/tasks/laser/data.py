"""Scanning a laser data set: a segmentation data set of two classes, with true lines where they are given."""

import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.concurrency.parallel import survey
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.geometry.lines import Line, clipped
from minekeras.io.annotations.shapes import Annotation
from minekeras.io.classes import is_background, name_key
from minekeras.io.files import by_key, child, only, reading
from minekeras.io.text import read_json
from minekeras.tasks.laser.result import CLASSES
from minekeras.tasks.segment import data as masks
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.layouts import mask_layout
from minekeras.tasks.segment.masks import IGNORE

_BEAM = re.compile(r"beam|laser|激光|光束", re.IGNORECASE)


@dataclass(frozen=True)
class LabelledFrame(masks.LabelledImage):
    """A frame, its mask and perhaps its true lines."""

    lines: tuple[Line, ...] | None = field(compare=False, repr=False)


def parse_line(entry: Any, size: tuple[int, int] | None = None) -> Line:
    """A line from its two ends, or from a point and a direction; then it runs across a frame of `size`."""
    if isinstance(entry, dict):
        entry = {key.casefold(): value for key, value in entry.items()}
        if "ends" not in entry and "direction" in entry:
            point, direction = np.array([entry["point"], entry["direction"]], float)
            line = parse_line(point + np.outer((-1e5, 1e5), direction / np.hypot(*direction)))
            return (clipped(line, *size) if size else None) or line
        entry = entry["ends"] if "ends" in entry else [entry["start"], entry["end"]]
    ends = np.array(entry, float).reshape(2, 2)
    if not np.isfinite(ends).all() or (ends[0] == ends[1]).all():
        raise ValueError(f"the ends {ends.tolist()} are not two different points")
    return Line(ends)


def _read_lines(path: Path, size: tuple[int, int]) -> tuple[Line, ...]:
    with reading(path, 'lines, as in {"lines": [{"ends": [[x, y], [x, y]]}]}'):
        content = read_json(path)
        return tuple(parse_line(entry, size) for entry in (content["lines"] if isinstance(content, dict) else content))


def _drawn_lines(annotation: Annotation, coding: Coding) -> tuple[Line, ...] | None:
    """The beams of an annotation, if all are drawn as lines. Its (0, 0) is the first pixel's corner."""
    beams = [shape for shape in annotation.shapes if coding.table.get(f"={name_key(shape.label)}") == 1]
    if not all(shape.kind == "line" and len(shape.points) == 2 for shape in beams):
        return None
    with reading(annotation.path, "lines"):
        return tuple(parse_line(shape.points - 0.5) for shape in beams)


def _beam_coding(coding: Coding) -> Coding:
    """Classes that are named as beams are beams. Where none is, all but the background are."""
    named = [index for index, name in enumerate(coding.classes) if _BEAM.search(name)]
    rest = next((index for index, name in enumerate(coding.classes) if is_background(name)), 0)
    beams = named if 0 < len(named) < len(coding.classes) else set(range(len(coding.classes))) - {rest}
    table = {key: index if index == IGNORE else int(index in beams) for key, index in coding.table.items()}
    return replace(coding, classes=CLASSES, table=table)


def scan(folder: Path, choose: Choice) -> Dataset[LabelledFrame]:
    """Read the chosen splits."""
    layout = mask_layout(folder)
    found = masks.scan(folder, choose, layout=layout)
    coding, names = _beam_coding(Coding(**found.labels)), found.classes
    if names and not any(_BEAM.search(name) or is_background(name) or not name[:1].isalpha() for name in names):
        found.problems.append(f"{folder}: names no beam and no background, so all but {names[0]} counts as beam")

    def with_lines(split: str) -> list[LabelledFrame]:
        places = {part.images: child(part.root, "lines") for part in layout.splits[split]}
        lines = {images: by_key(place, {".json"}) for images, place in places.items() if place}

        def read(sample: masks.LabelledImage) -> LabelledFrame:
            path = sample.image or sample.label
            files = next((each for images, each in lines.items() if len(places) == 1 or images in path.parents), {})
            if sample.key in files:
                return LabelledFrame(**vars(sample), lines=_read_lines(only(files[sample.key]), sample.size))
            drawn = _drawn_lines(sample.annotation, coding) if sample.annotation else None
            return LabelledFrame(**vars(sample), lines=drawn)

        return survey(read, found.splits[split], found.problems)

    splits = {split: with_lines(split) for split in found.splits}
    return found.remade(splits, classes=CLASSES, labels=asdict(coding))
