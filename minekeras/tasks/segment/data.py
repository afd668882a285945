"""Scanning a segmentation data set: pairing images with labels, and reading each once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from minekeras.concurrency.parallel import survey
from minekeras.datasets.annotated import Annotated, annotated, class_names, layout_problems
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.datasets.layouts import find_class_file
from minekeras.datasets.sample import Sample, unique
from minekeras.datasets.splits import image_signature, scene_of
from minekeras.datasets.statements import Layout
from minekeras.errors import UserError
from minekeras.io.annotations.labelme import image_path, read_labelme
from minekeras.io.annotations.painting import is_outline
from minekeras.io.annotations.shapes import Annotation, Shape
from minekeras.io.classes import BACKGROUND, EXPORTED_CLASS_FILES, ClassEntry, distinct, is_background, read_classes
from minekeras.io.files import digest, only
from minekeras.io.images import read_image, survey_image
from minekeras.tasks.segment.coding import Coding, decide
from minekeras.tasks.segment.layouts import mask_files, mask_layout
from minekeras.tasks.segment.masks import Mark, RawMask, paint_mask, read_mask

_SMOOTHED = 48  # A mask with more marks than this and than there are classes was blurred or resized smoothly.


@dataclass(frozen=True)
class LabelledImage(Sample):
    """An image and its label file."""

    key: str  # See `files.key_of`.
    image: Path | None  # None if the image is inside the LabelMe file.
    label: Path
    size: tuple[int, int]  # Width and height.
    marks: dict[Mark, int] = field(compare=False, repr=False)  # Pixels of each.
    annotation: Annotation | None = field(default=None, compare=False, repr=False, kw_only=True)  # None for a mask.

    def read_image(self) -> np.ndarray:
        """The image, as RGB."""
        return read_image(self.image) if self.image else read_image(self.label, read_labelme(self.label).image_data)

    def read_mask(self, coding: Coding) -> np.ndarray:
        """The class indices, at the image's size."""
        return coding.decode(_raw_mask(self.label, self.annotation, self.size), self.label)


def pixel_counts(samples: Sequence[LabelledImage], coding: Coding) -> np.ndarray:
    """How many pixels have each of the 256 class indices."""
    counts = np.zeros(256)
    for sample in samples:
        for mark, count in sample.marks.items():
            counts[coding.index(mark)] += count
    return counts


def _raw_mask(label: Path, annotation: Annotation | None, size: tuple[int, int]) -> RawMask:
    raw = paint_mask(annotation) if annotation else read_mask(label)
    if (found := raw.pixels.shape[::-1]) != size:
        raise UserError(f"{label}: is {found[0]}x{found[1]}, but its image is {size[0]}x{size[1]}")
    return raw


def _sample(root: Path, key: str, name: Path, image: Path | None, labels: Path | Annotation) -> LabelledImage:
    """Read one image, and its mask file or its shapes."""
    label, annotation = (labels, None) if isinstance(labels, Path) else (labels.path, labels)
    embedded = annotation.image_data if annotation and not image else None
    if image is None and embedded is None:
        raise UserError(f"{label}: has no image")
    pixels, peak = survey_image(image or label, embedded)
    size = (pixels.shape[1], pixels.shape[0])
    annotation = annotation and annotation.on(size)
    marks = _raw_mask(label, annotation, size).counts()
    common = name.relative_to(root).as_posix(), digest(image or label, embedded), scene_of(key), image_signature(pixels)
    return LabelledImage(*common, key, image, label, size, marks, annotation=annotation, peak=peak)


def _from_file(root: Path, key: str, images: list[Path], labels: list[Path], classes: int) -> LabelledImage:
    """An image with a mask or a LabelMe file, which may point to the image or hold it."""
    masks = [path for path in labels if path.suffix.lower() != ".json"]  # An exported mask may lie beside its source.
    label, image = only(masks or labels), only(images) if images else None
    if not masks:
        annotation = read_labelme(label)
        stated = path if not image and (path := image_path(annotation)).is_file() else None
        return _sample(root, key, image or label, image or stated, annotation)
    sample = _sample(root, key, image or label, image, label)
    if (count := len(sample.marks)) > max(_SMOOTHED, classes + 1):
        raise UserError(f"{label}: has {count} values. If it was not smoothed, list its classes in classes.txt")
    return sample


def _scan_files(
    labelled: Annotated, labels: dict[str, list[Path]], classes: int, problems: list[str]
) -> list[LabelledImage]:
    root, images = labelled.layout.root, labelled.images
    if (keys := None if labelled.by_folder else labelled.listed) is not None:
        images, labels = {key: images.get(key, []) for key in keys}, {key: labels[key] for key in keys if key in labels}
    samples = survey(lambda key: _from_file(root, key, images.get(key, []), labels[key], classes), labels, problems)
    claimed = {sample.image.resolve() for sample in samples if sample.image}
    masks = {path for paths in labelled.masks.values() for path in paths}
    for key in (key for key in images if key not in labels):
        unused = (path for path in images[key] if path not in masks and path.resolve() not in claimed)
        problems += [f"{path}: has no label file" for path in unused]
        problems += [] if images[key] else [f"{labelled.part.source}: lists {key}, which has no files"]
    return samples


def _scan_shapes(labelled: Annotated, names: Mapping[int, str], problems: list[str]) -> list[LabelledImage]:
    """The images of a part in any format of shapes. YOLO's numbers get their `names`."""

    def named(shape: Shape) -> Shape:
        return shape if isinstance(shape.label, str) else replace(shape, label=names.get(shape.label, str(shape.label)))

    def read(key: str) -> LabelledImage:
        image, annotation = labelled.read(key)
        for shape in annotation.shapes if annotation.relative else ():
            if np.abs(np.subtract(shape.bounds(), 0.5)).max() > 1:
                raise UserError(f"{shape.where}: lies outside the image. YOLO's numbers run from 0 to 1")
        annotation = replace(annotation, shapes=list(map(named, annotation.shapes)))
        return _sample(labelled.layout.root, key, image, image, annotation)

    return survey(read, labelled.keys(), problems)


def _outlined(samples: list[LabelledImage], problems: list[str]) -> Iterator[LabelledImage]:
    """Say which objects have no outline. An image none of whose objects has one would wrongly pass for empty."""
    for sample in samples:
        if not (annotation := sample.annotation):
            yield sample
            continue
        boxes = (shape for shape in annotation.shapes if shape.kind == "box")
        problems += annotation.faults
        problems += [f"{box.where}: is a box with no outline, so its pixels are unlabelled" for box in boxes]
        shapes = [is_outline(shape, annotation) for shape in annotation.shapes]
        if any(shapes) or not (shapes or annotation.faults):
            yield sample
        else:
            problems.append(f"{annotation.path}: outlines nothing in {sample.name}, which is left out")


def _coding_for(
    marks: Collection[Mark], entries: Sequence[ClassEntry], stored: Coding | None
) -> tuple[Coding, list[str]]:
    """A model's own coding where it fits these files, since a few test masks may not show enough to decide by."""
    if stored is None:
        return decide(marks, entries)
    names = distinct(entry.name for entry in entries)
    same_list = names in ([], stored.classes, stored.classes[1:]) and not any(entry.colour for entry in entries)
    if same_list and not stored.unknown(marks):
        return stored, []
    coding, notes = decide(marks, entries or [ClassEntry(name) for name in stored.classes])
    if all(name.isdigit() for name in stored.classes) and len(coding.classes) <= len(stored.classes):
        return replace(coding, classes=stored.classes), notes  # The model's classes have no names to match.
    return coding.onto(stored.classes), notes


def _decodable(samples: list[LabelledImage], coding: Coding, problems: list[str]) -> Iterator[LabelledImage]:
    for sample in samples:
        try:
            coding.require(sample.marks, sample.label)
            yield sample
        except UserError as error:
            problems.append(str(error))


def _ignoring_strays(samples: Sequence[LabelledImage], coding: Coding, problems: list[str]) -> Coding:
    """Have shapes whose label is not a listed class ignored, if few files have them."""
    odd = [sample for sample in samples if sample.annotation and coding.unknown(sample.marks)]
    if len(odd) > len(samples) / 2:
        return coding
    for sample in odd:
        names = ", ".join(coding.unknown(sample.marks))
        problems.append(
            f"{sample.label}: has {names}, which is not in the list of classes, so its pixels are unlabelled"
        )
    return coding.ignoring(mark for sample in odd for mark in sample.marks)


def _shape_classes(names: Sequence[str]) -> list[ClassEntry]:
    """A list of objects' classes, with a background for all that is undrawn."""
    return [
        ClassEntry(name) for name in (names if not names or any(map(is_background, names)) else [BACKGROUND, *names])
    ]


def scan(
    folder: Path, choose: Choice, stored: Coding | None = None, layout: Layout | None = None
) -> Dataset[LabelledImage]:
    """Read the chosen splits. With `stored`, the labels get the class indices of the model that it came from."""
    layout = layout or mask_layout(folder)
    parts = annotated(layout, choose(layout.splits))
    files = {each: mask_files(each) for group in parts.values() for each in group}
    names: dict[int, str] = {}
    if any(files.values()):
        places = [each.part.root for each in files]
        class_file = find_class_file(layout.root, places) or find_class_file(layout.root, places, EXPORTED_CLASS_FILES)
        entries = read_classes(class_file) if class_file else []
    else:
        names, class_file = class_names(layout, (each.part for each in files))
        entries = _shape_classes(distinct(names.values() or [name for each in files for name in each.classes]))
    problems: list[str] = []
    most = max(len(entries), len(stored.classes) if stored else 0)

    def read(each: Annotated) -> list[LabelledImage]:
        return _scan_files(each, files[each], most, problems) if files[each] else _scan_shapes(each, names, problems)

    found = {split: unique(sample for each in group for sample in read(each)) for split, group in parts.items()}
    shapes = [shape for each in found.values() for s in each if s.annotation for shape in s.annotation.shapes]
    if shapes and not any(files.values()) and all(shape.kind == "box" for shape in shapes):
        raise UserError(f"{folder}: has only boxes, which do not say which pixels are an object's. They serve detect")
    found = {split: list(_outlined(samples, problems)) for split, samples in found.items()}
    everything = [sample for samples in found.values() for sample in samples]

    coding, notes = _coding_for({mark for sample in everything for mark in sample.marks}, entries, stored)
    coding = coding if stored else _ignoring_strays(everything, coding, problems)
    misfits: list[str] = []
    splits = {split: list(_decodable(samples, coding, misfits)) for split, samples in found.items()}
    if len(misfits) > len(everything) / 2:
        hint = "" if stored else f" Does {class_file or 'classes.txt'} list every class, starting with that of value 0?"
        raise UserError(f"{misfits[0]}. So have most label files.{hint}")
    formats = {sample.annotation.format if sample.annotation else layout.name for sample in everything}
    problems += [*misfits, *(f"{class_file or layout.root}: {note}" for note in notes)]
    problems = list(dict.fromkeys([*problems, *layout_problems(layout, parts)]))
    name, classes_from = "+".join(sorted(formats)), class_file.name if class_file and entries else "the labels"
    return Dataset(
        folder,
        name,
        coding.classes,
        splits,
        problems,
        asdict(coding),
        splits_from=layout.stated,
        classes_from=classes_from,
    )
