"""Scanning a segmentation data set: pairing images with labels, and reading each once."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from minekeras.concurrency.parallel import survey
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.datasets.layouts import Part, data_root, find_class_file
from minekeras.datasets.sample import Sample
from minekeras.datasets.splits import image_signature
from minekeras.errors import UserError
from minekeras.io.classes import ClassEntry, read_classes
from minekeras.io.files import digest, only
from minekeras.io.images import read_image, survey_image
from minekeras.io.labelme import read_annotation
from minekeras.tasks.segment.coding import Coding, decide
from minekeras.tasks.segment.layouts import files_of, mask_parts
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

    def read_image(self) -> np.ndarray:
        """The image, as RGB."""
        return read_image(self.image) if self.image else read_image(self.label, read_annotation(self.label).image_data)

    def read_mask(self, coding: Coding) -> np.ndarray:
        """The class indices, at the image's size."""
        return coding.decode(_raw_mask(self.label, self.size), self.label)


def pixel_counts(samples: Sequence[LabelledImage], coding: Coding) -> np.ndarray:
    """How many pixels have each of the 256 class indices."""
    counts = np.zeros(256)
    for sample in samples:
        for mark, count in sample.marks.items():
            counts[coding.index(mark)] += count
    return counts


def is_labelme(path: Path) -> bool:
    """Whether a label file holds shapes and not pixels."""
    return path.suffix.lower() == ".json"


def _raw_mask(label: Path, size: tuple[int, int]) -> RawMask:
    raw = paint_mask(read_annotation(label), *size) if is_labelme(label) else read_mask(label)
    if (found := raw.pixels.shape[::-1]) != size:
        raise UserError(f"{label}: is {found[0]}x{found[1]}, but its image is {size[0]}x{size[1]}")
    return raw


def _survey(root: Path, key: str, images: list[Path], labels: list[Path], classes: int) -> LabelledImage:
    """Read one image and its label."""
    labels = [path for path in labels if not is_labelme(path)] or labels  # An exported mask beside its source.
    label, image, embedded = only(labels), only(images) if images else None, None
    if image is None and is_labelme(label):
        annotation = read_annotation(label)
        image, embedded = (
            (annotation.image_path, None) if annotation.image_path.is_file() else (None, annotation.image_data)
        )
    if image is None and embedded is None:
        raise UserError(f"{label}: has no image")
    pixels, peak = survey_image(image or label, embedded)
    size = (pixels.shape[1], pixels.shape[0])
    marks = _raw_mask(label, size).counts()
    if len(marks) > max(_SMOOTHED, classes + 1) and not is_labelme(label):
        raise UserError(f"{label}: has {len(marks)} values. If it was not smoothed, list its classes in classes.txt")
    name = (image if images and image else label).relative_to(root).as_posix()
    common = name, digest(image or label, embedded), key.rpartition("/")[0], image_signature(pixels)
    return LabelledImage(*common, key, image, label, size, marks, peak=peak)


def _scan_part(root: Path, part: Part, classes: int, problems: list[str]) -> list[LabelledImage]:
    images, labels = files_of(part)
    samples = survey(lambda key: _survey(root, key, images.get(key, []), labels[key], classes), labels, problems)
    claimed = {sample.image.resolve() for sample in samples if sample.image}
    for key in (key for key in images if key not in labels):
        problems += [f"{path}: has no label file" for path in images[key] if path.resolve() not in claimed]
        problems += [] if images[key] else [f"{part.listing}: lists {key}, which has no files"]
    return samples


def _coding_for(
    marks: Collection[Mark], entries: Sequence[ClassEntry], stored: Coding | None
) -> tuple[Coding, list[str]]:
    """A model's own coding where it fits these files, since a few test masks may not show enough to decide by."""
    if stored is None:
        return decide(marks, entries)
    names = [entry.name for entry in entries]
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


def scan(folder: Path, choose: Choice, stored: Coding | None = None) -> Dataset[LabelledImage]:
    """Read the chosen splits. With `stored`, the labels get the class indices of the model that it came from."""
    root = data_root(folder)
    layout, parts = mask_parts(root)
    parts = {split: parts[split] for split in choose(parts)}
    class_file = find_class_file(root, (part.root for part in parts.values()))
    entries = read_classes(class_file) if class_file else []
    problems: list[str] = []
    most = max(len(entries), len(stored.classes) if stored else 0)
    found = {split: _scan_part(root, part, most, problems) for split, part in parts.items()}
    everything = [sample for samples in found.values() for sample in samples]

    coding, notes = _coding_for({mark for sample in everything for mark in sample.marks}, entries, stored)
    misfits: list[str] = []
    splits = {split: list(_decodable(samples, coding, misfits)) for split, samples in found.items()}
    if len(misfits) > len(everything) / 2:
        hint = "" if stored else f" Does {class_file or 'classes.txt'} list every class, starting with that of value 0?"
        raise UserError(f"{misfits[0]}. So have most label files.{hint}")
    if everything and all(is_labelme(sample.label) for sample in everything):
        layout = "labelme"
    problems += [*misfits, *(f"{class_file or root}: {note}" for note in notes)]
    return Dataset(folder, layout, coding.classes, splits, problems, asdict(coding))
