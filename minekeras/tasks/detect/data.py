"""Scanning a detection data set: pairing images with their boxes, and giving each box its class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from minekeras.concurrency.parallel import survey
from minekeras.datasets.annotated import Annotated, annotated, class_names, layout_problems
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.datasets.sample import Sample, unique
from minekeras.datasets.splits import image_signature, scene_of
from minekeras.datasets.statements import Layout
from minekeras.errors import UserError
from minekeras.io.annotations.shapes import UNLABELLED, Annotation, Shape
from minekeras.io.classes import distinct, name_key
from minekeras.io.files import digest, natural_key
from minekeras.io.images import survey_image

MAX_CLASSES = 1000
MAX_BOXES = 1000  # In one image.


@dataclass(frozen=True)
class BoxedImage(Sample):
    """An image and its boxes."""

    key: str  # See `files.key_of`.
    image: Path
    size: tuple[int, int]  # Width and height.
    annotation: Annotation = field(compare=False, repr=False)
    boxes: np.ndarray = field(compare=False, repr=False)  # (n, 5): left, top, right, bottom in pixels, and the class.
    crowds: np.ndarray = field(compare=False, repr=False)  # The same, of regions that count in no score.
    difficult: tuple[int, ...] = ()  # Which of `boxes` train, but need not be found.
    clipped: int = 0  # Boxes that reached past the image's edge.
    extra: bool = False

    @property
    def shares(self) -> np.ndarray:
        """`boxes`, with their corners as shares of the image's width and height."""
        return self.boxes / [*self.size, *self.size, 1]


def _objects(annotation: Annotation) -> list[Shape]:
    return [shape for shape in annotation.shapes if shape.kind not in ("line", "point", "unknown")]


def _scan_part(root: Path, labelled: Annotated, problems: list[str]) -> list[BoxedImage]:
    """The images of one part, with their shapes and no boxes yet."""

    def read(key: str) -> BoxedImage:
        image, annotation = labelled.read(key)
        (pixels, peak), none = survey_image(image), np.empty((0, 5))
        size = (pixels.shape[1], pixels.shape[0])
        if len(_objects(annotation)) > MAX_BOXES:
            raise UserError(f"{annotation.path}: {image.name} has more than the limit of {MAX_BOXES} boxes")
        common = image.relative_to(root).as_posix(), digest(image), scene_of(key), image_signature(pixels)
        return BoxedImage(*common, key, image, size, annotation.on(size), none, none, peak=peak)

    return survey(read, labelled.keys(), problems)


def _class_table(
    samples: Sequence[BoxedImage], listed: Mapping[int, str], categories: Sequence[str], wanted: Sequence[str] | None
) -> tuple[list[str], dict[str | int, int]]:
    """The classes, and the index that each number and each `name_key` stands for."""
    labels = list(dict.fromkeys(shape.label for sample in samples for shape in _objects(sample.annotation)))
    numbers = [label for label in labels if isinstance(label, int) and label < MAX_CLASSES]
    if not listed and wanted is None:
        named = sorted((label for label in labels if isinstance(label, str)), key=natural_key)
        listed = dict(enumerate(distinct([*map(str, range(max(numbers, default=-1) + 1)), *categories, *named])))
    elif not listed or (wanted and all(name.isdigit() for name in wanted)):  # One side has no names to match.
        listed = dict(enumerate(wanted or []))
    classes = distinct(listed.values()) if wanted is None else list(wanted)
    places = {name_key(name): index for index, name in enumerate(classes)}
    by_number = {number: places[name_key(name)] for number, name in listed.items() if name_key(name) in places}
    return classes, dict([*places.items(), *by_number.items()])


def _without_area(annotation: Annotation, boxes: np.ndarray) -> list[str]:
    """A note on each line or point, unless it lies in a box, as the keypoints of an object do."""

    def in_a_box(corners: Sequence[float]) -> bool:
        return bool(((boxes[:, :2] <= corners[:2]) & (boxes[:, 2:4] >= corners[2:])).all(axis=1).any())

    loose = (shape for shape in annotation.shapes if shape.kind in ("line", "point") and not in_a_box(shape.bounds()))
    return [f"{shape.where}: a {shape.kind} has no area, {UNLABELLED}" for shape in loose]


def _with_boxes(
    sample: BoxedImage, table: Mapping[str | int, int], faults: list[str], notes: list[str]
) -> BoxedImage | None:
    """The sample with its usable boxes. An image none of whose shapes is usable would wrongly pass for empty."""
    limits, annotation = np.tile(sample.size, 2), sample.annotation
    kept: dict[tuple[float, ...], Shape] = {}  # A box that is listed twice counts once.
    clipped = 0
    (faults if annotation.format == "yolo" else notes).extend(annotation.faults)  # Any text may pass for YOLO's.
    for shape in _objects(annotation):
        try:
            corners = np.array(shape.bounds(), float)
        except UserError as error:
            faults.append(f"{error}, {UNLABELLED}")
            continue
        inside = np.clip(corners, 0, limits)
        index = table.get(name_key(shape.label) if isinstance(shape.label, str) else shape.label)
        if index is None:
            faults.append(f"{shape.where}: the class {shape.label!r} is not in the list of classes, {UNLABELLED}")
        elif (inside[2:] <= inside[:2]).any() or (np.abs(corners - inside) > limits / 2).any():
            hint = ". YOLO's numbers run from 0 to 1" if annotation.format == "yolo" else ""
            faults.append(f"{shape.where}: the box has no area, or lies outside the image{hint}")
        else:
            kept[(*inside, index)] = shape
            clipped += bool((np.abs(corners - inside) > 0.01).any())
    boxes, crowd = np.array(list(kept)).reshape(-1, 5), np.array([shape.crowd for shape in kept.values()], bool)
    notes += _without_area(annotation, boxes)
    if not kept and (annotation.shapes or annotation.faults):
        return None
    single = (shape for shape in kept.values() if not shape.crowd)
    difficult = tuple(index for index, shape in enumerate(single) if shape.difficult)
    return replace(sample, boxes=boxes[~crowd], crowds=boxes[crowd], difficult=difficult, clipped=clipped)


def scan(folder: Path, choose: Choice, wanted: Sequence[str] | None = None) -> Dataset[BoxedImage]:
    """Read the chosen splits. With `wanted`, the boxes get the indices of those classes."""
    layout = Layout(folder)
    parts = annotated(layout, choose(layout.splits))
    every = [each for group in parts.values() for each in group]
    listed, class_file = class_names(layout, (each.part for each in every))
    problems: list[str] = []
    found = {
        split: unique(sample for each in group for sample in _scan_part(layout.root, each, problems))
        for split, group in parts.items()
    }
    everything = [sample for samples in found.values() for sample in samples]
    if not everything and any(each.masks for each in every):
        raise UserError(f"{folder}: has masks, which do not tell touching objects apart. Export boxes or polygons")
    classes, table = _class_table(everything, listed, [name for each in every for name in each.classes], wanted)
    if len(classes) > MAX_CLASSES:
        raise UserError(f"{class_file or layout.root}: has more than the limit of {MAX_CLASSES} classes")
    faults: list[str] = []
    splits = {
        split: [usable for sample in samples if (usable := _with_boxes(sample, table, faults, problems))]
        for split, samples in found.items()
    }
    if len(faults) > sum(len(sample.boxes) for samples in splits.values() for sample in samples):
        raise UserError(f"{faults[0]}. Most boxes cannot be used. The classes are: {', '.join(classes) or 'none'}")
    formats = "+".join(sorted({sample.annotation.format for sample in everything}))
    problems = list(dict.fromkeys([*layout_problems(layout, parts), *problems, *faults]))
    classes_from = class_file.name if class_file and listed else "the labels"
    return Dataset(folder, formats, classes, splits, problems, splits_from=layout.stated, classes_from=classes_from)
