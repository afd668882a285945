"""The folder layouts of segmentation data: which image and label files belong to which split."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from minekeras.errors import UserError
from minekeras.io.classes import CLASS_FILES
from minekeras.io.files import by_key, child, children, key_of, read_text
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.tasks.splits import SPLIT_NAMES, split_folders

_IMAGE_FOLDERS = ("images", "JPEGImages", "img_dir", "imgs", "image", "img")
_LABEL_FOLDERS = ("masks", "SegmentationClassPNG", "SegmentationClass", "ann_dir", "annotations", "labels", "mask")
_MASK_ENDING = re.compile(r"([_-](mask|label|gt|seg)|\.(jpe?g|png|bmp|tiff?))$")


@dataclass(frozen=True)
class Part:
    """Where one split lies. Without a folder of labels, LabelMe files are looked for everywhere in `root`."""

    root: Path
    images: Path
    labels: Path | None
    listing: Path | None = None  # A Pascal VOC list of the names in this split.

    def files(self) -> tuple[dict[str, list[Path]], dict[str, list[Path]]]:
        """The image files and the label files, each by key."""
        images = by_key(self.images, IMAGE_SUFFIXES)
        found = by_key(self.labels, {*IMAGE_SUFFIXES, ".json"}) if self.labels else {}
        found = found or by_key(self.images, {".json"}) or by_key(self.root, {".json"})
        labels: dict[str, list[Path]] = defaultdict(list)
        for key, paths in found.items():
            labels[key if key in images else _MASK_ENDING.sub("", key)] += paths
        if self.listing is None:
            return images, labels
        names = (PureWindowsPath(line.strip()) for line in read_text(self.listing).splitlines() if line.strip())
        keys = [key_of(name) if name.suffix.lower() in IMAGE_SUFFIXES else name.as_posix().casefold() for name in names]
        return {key: images.get(key, []) for key in keys}, {key: labels[key] for key in keys if key in labels}


def _plain_part(root: Path) -> Part:
    return Part(root, child(root, *_IMAGE_FOLDERS) or root, child(root, *_LABEL_FOLDERS))


def _voc_parts(whole: Part) -> dict[str, Part]:
    sets = child(whole.root, "ImageSets")
    lists = sets and child(sets, "Segmentation")
    names = {**SPLIT_NAMES, "train": (*SPLIT_NAMES["train"], "trainval")}
    found = {split: lists and child(lists, *(f"{name}.txt" for name in each)) for split, each in names.items()}
    return {split: Part(whole.root, whole.images, whole.labels, path) for split, path in found.items() if path}


def data_root(root: Path) -> Path:
    """`root`, or the one Pascal VOC data set inside it (`VOCdevkit/VOC2012`)."""
    if not root.is_dir():
        raise UserError(f"{root}: is a file; name the data set's folder")
    inner = [entry for entry in children(root) if entry.is_dir() and entry.name.upper().startswith("VOC")]
    return data_root(inner[0]) if len(inner) == 1 and not child(root, *_IMAGE_FOLDERS, "train") else root


def find_parts(root: Path) -> tuple[str, dict[str, Part]]:
    """The layout's name, and its splits. No image or label is opened."""
    if splits := split_folders(root):
        return "folders", {split: _plain_part(folder) for split, folder in splits.items()}
    whole = _plain_part(root)
    if splits := split_folders(whole.images):
        labels = split_folders(whole.labels) if whole.labels else {}
        return "mmsegmentation", {split: Part(folder, folder, labels.get(split)) for split, folder in splits.items()}
    layout = "pascal-voc" if whole.images.name.casefold() == "jpegimages" else "folders"
    return layout, _voc_parts(whole) or {"all": whole}


def find_class_file(root: Path, parts: Iterable[Part]) -> Path | None:
    """The list of classes: at the top, in a split, or above a split that is named alone."""
    is_split = any(root.resolve().name.casefold() in names for names in SPLIT_NAMES.values())
    places = [root, *(part.root for part in parts), *([root.resolve().parent] if is_split else [])]
    return next((path for place in places if (path := child(place, *CLASS_FILES))), None)
