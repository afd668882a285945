"""Scanning a detection data set: pairing images with their boxes, and giving each box its class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from minekeras.concurrency.parallel import survey
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.datasets.layouts import Part, data_root, listed_keys
from minekeras.datasets.sample import Sample
from minekeras.datasets.splits import SPLIT_NAMES, image_signature
from minekeras.errors import UserError
from minekeras.io.classes import name_key
from minekeras.io.files import by_key, children, digest, natural_key, only
from minekeras.io.images import IMAGE_SUFFIXES, survey_image
from minekeras.tasks.detect.formats import READERS, Labels, read_coco
from minekeras.tasks.detect.layouts import NAME_FILES, box_parts, class_names, longest_ending

MAX_CLASSES = 1000
MAX_BOXES = 1000  # In one image.
SOURCES = "sources.json"  # In a generated data set: the hashes of the images that it was made from.
_NOT_LABELS = {*NAME_FILES, SOURCES, "readme.txt", *(f"{name}.txt" for each in SPLIT_NAMES.values() for name in each)}


@dataclass(frozen=True)
class BoxedImage(Sample):
    """An image and its boxes."""

    key: str  # See `files.key_of`.
    image: Path
    size: tuple[int, int]  # Width and height.
    labels: Labels = field(compare=False, repr=False)
    boxes: np.ndarray = field(compare=False, repr=False)  # (n, 5): left, top, right, bottom in pixels, and the class.
    crowds: np.ndarray = field(compare=False, repr=False)  # The same, of regions that count in no score.
    clipped: int = 0  # Boxes that reached past the image's edge.
    extra: bool = False

    @property
    def shares(self) -> np.ndarray:
        """`boxes`, with their corners as shares of the image's width and height."""
        return self.boxes / [*self.size, *self.size, 1]


def _coco_labels(part: Part, keys: Mapping[str, object], problems: list[str]) -> tuple[dict[str, Labels], list[str]]:
    """What the COCO files of a split say of its images. JSON that is named like an image is LabelMe's."""
    folders = dict.fromkeys(place for place in (part.labels, part.root, part.images) if place and place.is_dir())
    nearby = [path for folder in folders for path in children(folder) if path.suffix.lower() == ".json"]
    found: dict[str, Labels] = {}
    categories: list[str] = []
    for path in [part.labels] if part.labels and part.labels.is_file() else nearby:
        if path.stem.casefold() not in keys and (content := read_coco(path, problems)):
            found |= {longest_ending(key, keys): labels for key, labels in content[0].items()}
            categories += content[1]
    return found, categories


def _label_files(part: Part, keys: Mapping[str, object]) -> dict[str, list[Path]]:
    """Each image's label files, of the one format that labels most images: a converter leaves its input behind."""
    folders = dict.fromkeys(place for place in (part.labels, part.images) if place and place.is_dir())
    choices = [by_key(folder, {suffix}) for folder in folders for suffix in READERS]
    files = max(choices, key=lambda found: len(found.keys() & keys.keys()), default={})
    return {key: paths for key, paths in files.items() if key in keys or paths[0].name.casefold() not in _NOT_LABELS}


def _listed(part: Part, keys: Mapping[str, object]) -> list[str] | None:
    """The keys that a split lists, if it may share its folder of images with other splits."""
    if part.listing:
        return [longest_ending(key, keys) for key in listed_keys(part.listing)]
    return list(_coco_labels(part, keys, [])[0]) if part.labels and part.labels.is_file() else None


def split_images(part: Part) -> list[Path]:
    """The image files of one split, without decoding any."""
    images = by_key(part.images, IMAGE_SUFFIXES)
    keys = _listed(part, images)
    return [path for key in (images if keys is None else keys) for path in images.get(key, [])]


def _scan_part(root: Path, part: Part, problems: list[str]) -> tuple[list[BoxedImage], list[str]]:
    """The images of one split with their labels as read, and the categories that its COCO files list."""
    images = by_key(part.images, IMAGE_SUFFIXES)
    coco, categories = _coco_labels(part, images, problems)
    files = {} if coco else _label_files(part, images)
    # YOLO's convention is that an image without a file is empty. Elsewhere it may not have been looked at yet.
    is_yolo = any(paths[0].suffix.lower() == ".txt" for key, paths in files.items() if key in images)

    def read(key: str) -> BoxedImage:
        if key not in images:
            raise UserError(f"{part.listing or (coco[key].path if coco else files[key][0])}: has no image {key}")
        image = only(images[key])
        if key in files:
            labels = READERS[files[key][0].suffix.lower()](only(files[key]))
        elif not (labels := coco.get(key, Labels(image, "yolo" if is_yolo else ""))).format:
            raise UserError(f"{image}: has no labels")
        (pixels, peak), none = survey_image(image), np.empty((0, 5))
        size = (pixels.shape[1], pixels.shape[0])
        if labels.size not in (None, size):
            raise UserError(f"{labels.path}: was drawn on an image of size {labels.size}, but {image.name} is {size}")
        if len(labels.boxes) > MAX_BOXES:
            raise UserError(f"{labels.path}: {image.name} has more than the limit of {MAX_BOXES} boxes")
        common = image.relative_to(root).as_posix(), digest(image), key.rpartition("/")[0], image_signature(pixels)
        return BoxedImage(*common, key, image, size, labels, none, none, peak=peak)

    keys = _listed(part, images)
    return survey(read, dict.fromkeys([*images, *coco, *files] if keys is None else keys), problems), categories


def _class_table(
    samples: Sequence[BoxedImage], listed: Mapping[int, str], categories: Sequence[str], wanted: Sequence[str] | None
) -> tuple[list[str], dict[str | int, int]]:
    """The classes, and the index that each number and each `name_key` stands for."""
    labels = list(dict.fromkeys(box.label for sample in samples for box in sample.labels.boxes))
    numbers = [label for label in labels if isinstance(label, int) and label < MAX_CLASSES]
    if not listed and wanted is None:
        named = sorted((label for label in labels if isinstance(label, str)), key=natural_key)
        spellings: dict[str, str] = {}
        for name in [*map(str, range(max(numbers, default=-1) + 1)), *categories, *named]:
            spellings.setdefault(name_key(name), name)
        listed = dict(enumerate(spellings.values()))
    elif not listed or (wanted and all(name.isdigit() for name in wanted)):  # One side has no names to match.
        listed = dict(enumerate(wanted or []))
    classes = list(listed.values() if wanted is None else wanted)
    places = {name_key(name): index for index, name in enumerate(classes)}
    by_number = {number: places[name_key(name)] for number, name in listed.items() if name_key(name) in places}
    return classes, dict([*places.items(), *by_number.items()])


def _with_boxes(sample: BoxedImage, table: Mapping[str | int, int], problems: list[str]) -> BoxedImage | None:
    """The sample with its usable boxes. An image none of whose boxes is usable would wrongly pass for empty."""
    limits, faults = np.tile(sample.size, 2), list(sample.labels.faults)
    kept: dict[tuple[float, ...], bool] = {}  # A box that is listed twice counts once.
    clipped = 0
    for box in sample.labels.boxes:
        corners = np.array(box.corners) * (limits if sample.labels.format == "yolo" else 1)
        inside = np.clip(corners, 0, limits)
        index = table.get(name_key(box.label) if isinstance(box.label, str) else box.label)
        if index is None:
            faults.append(f"{box.where}: the class {box.label!r} is not in the list of classes")
        elif (inside[2:] <= inside[:2]).any() or (np.abs(corners - inside) > limits / 2).any():
            hint = ". YOLO's numbers run from 0 to 1" if sample.labels.format == "yolo" else ""
            faults.append(f"{box.where}: the box has no area, or lies outside the image{hint}")
        else:
            kept[(*inside, index)] = box.crowd
            clipped += bool((np.abs(corners - inside) > 0.01).any())
    problems += faults
    boxes, crowd = np.array(list(kept)).reshape(-1, 5), np.array(list(kept.values()), bool)
    return replace(sample, boxes=boxes[~crowd], crowds=boxes[crowd], clipped=clipped) if kept or not faults else None


def scan(folder: Path, choose: Choice, wanted: Sequence[str] | None = None) -> Dataset[BoxedImage]:
    """Read the chosen splits. With `wanted`, the boxes get the indices of those classes."""
    root = data_root(folder)
    parts = box_parts(root)
    parts = {split: parts[split] for split in choose(parts)}
    listed, class_file = class_names(root, parts.values())
    problems: list[str] = []
    found = {split: _scan_part(root, part, problems) for split, part in parts.items()}
    everything = [sample for samples, _ in found.values() for sample in samples]
    classes, table = _class_table(everything, listed, [name for _, names in found.values() for name in names], wanted)
    if len(classes) > MAX_CLASSES:
        raise UserError(f"{class_file or root}: has more than the limit of {MAX_CLASSES} classes")
    faults: list[str] = []
    splits = {
        split: [usable for sample in samples if (usable := _with_boxes(sample, table, faults))]
        for split, (samples, _) in found.items()
    }
    if len(faults) > sum(len(sample.boxes) for samples in splits.values() for sample in samples):
        raise UserError(f"{faults[0]}. Most boxes cannot be used. The classes are: {', '.join(classes) or 'none'}")
    layout = "+".join(sorted({sample.labels.format for sample in everything}))
    return Dataset(folder, layout, classes, splits, problems + faults)
