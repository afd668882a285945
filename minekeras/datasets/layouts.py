"""The folder layouts of labelled images: which folders and lists make up each split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from minekeras.datasets.splits import SPLIT_NAMES, split_folders
from minekeras.io.classes import CLASS_FILES
from minekeras.io.files import child, children, key_of
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.io.text import read_text

IMAGE_FOLDERS = ("images", "JPEGImages", "img_dir", "imgs", "image", "img")


@dataclass(frozen=True)
class Part:
    """Where one split lies."""

    root: Path
    images: Path
    labels: Path | None
    listing: Path | None = None  # A list of the images in this split.


def listed_keys(listing: Path) -> list[str]:
    """The `files.key_of` of each line of a list of images, which may leave out their suffixes."""
    names = (PureWindowsPath(line.strip()) for line in read_text(listing).splitlines() if line.strip())
    return [key_of(name) if name.suffix.lower() in IMAGE_SUFFIXES else name.as_posix().casefold() for name in names]


def _voc_parts(whole: Part, image_sets: str) -> dict[str, Part]:
    sets = child(whole.root, "ImageSets")
    lists = sets and child(sets, image_sets)
    names = {**SPLIT_NAMES, "train": (*SPLIT_NAMES["train"], "trainval")}
    found = {split: lists and child(lists, *(f"{name}.txt" for name in each)) for split, each in names.items()}
    return {split: Part(whole.root, whole.images, whole.labels, path) for split, path in found.items() if path}


def data_root(root: Path) -> Path:
    """`root`, or the one Pascal VOC data set inside it (`VOCdevkit/VOC2012`)."""
    inner = [entry for entry in children(root) if entry.is_dir() and entry.name.upper().startswith("VOC")]
    return data_root(inner[0]) if len(inner) == 1 and not child(root, *IMAGE_FOLDERS, "train") else root


def find_parts(root: Path, label_folders: Sequence[str], image_sets: str) -> tuple[str, dict[str, Part]]:
    """The layout's name, and its splits. `image_sets` holds Pascal VOC's lists. No image or label is opened."""

    def plain(folder: Path) -> Part:
        return Part(folder, child(folder, *IMAGE_FOLDERS) or folder, child(folder, *label_folders))

    if splits := split_folders(root):
        return "folders", {split: plain(folder) for split, folder in splits.items()}
    whole = plain(root)
    if splits := split_folders(whole.images):
        labels = split_folders(whole.labels) if whole.labels else {}
        return "mmsegmentation", {split: Part(folder, folder, labels.get(split)) for split, folder in splits.items()}
    layout = "pascal-voc" if whole.images.name.casefold() == "jpegimages" else "folders"
    return layout, _voc_parts(whole, image_sets) or {"all": whole}


def find_class_file(root: Path, places: Iterable[Path], names: Sequence[str] = CLASS_FILES) -> Path | None:
    """The list of classes: at the top, in one of `places`, or above a split that is named alone."""
    is_split = any(root.resolve().name.casefold() in spellings for spellings in SPLIT_NAMES.values())
    folders = [root, *places, *([root.resolve().parent] if is_split else [])]
    return next((path for folder in folders if (path := child(folder, *names))), None)
