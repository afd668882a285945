"""The folder layouts of labelled images, and finding an image by a path from another computer."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath

from minekeras.datasets.splits import SPLIT_NAMES, split_folders, split_named
from minekeras.io.classes import CLASS_FILES
from minekeras.io.files import by_key, child, children, key_of
from minekeras.io.images import IMAGE_SUFFIXES

IMAGE_FOLDERS = ("images", "JPEGImages", "img_dir", "imgs", "image", "img")
LABEL_FOLDERS = ("labels", "annotations", "label", "xmls", "xml")
MASK_FOLDERS = ("masks", "SegmentationClassPNG", "SegmentationClass", "ann_dir", "annotations", "labels", "mask")
UNLABELLED = ("unlabelled", "unlabeled")  # A folder of images that belong to no split.

_DECORATED = re.compile(r"(?:obj_)?([a-z]+)(?:20\d\d|_data)")  # COCO's train2017, and CVAT's obj_train_data.
_UPLOAD = re.compile(r"[0-9a-f]{8}-")  # Label Studio puts this before the name of a file that it is given.


@dataclass(frozen=True)
class Part:
    """A folder of images, all or some of which are in one split."""

    root: Path
    images: Path
    labels: Path | None  # The folder of files of shapes.
    masks: Path | None
    alone: bool = False  # Whether the folder is its split's own.
    source: Path | None = None  # The file that says which of the images are in the split.
    listed: tuple[str, ...] | None = None  # Their keys. If only these are None, `source` holds their labels too.

    @cached_property
    def files(self) -> dict[str, list[Path]]:
        """All the folder's images, by `files.key_of`."""
        found = by_key(self.images, IMAGE_SUFFIXES)
        return {key: paths for key, paths in found.items() if "/" not in key or key.split("/")[0] not in UNLABELLED}


def stated_key(text: str) -> str:
    """The `files.key_of` of an image's path, which may leave out its suffix."""
    name = PureWindowsPath(text)
    return key_of(name) if name.suffix.lower() in IMAGE_SUFFIXES else name.as_posix().casefold()


class Finder:
    """Finds the key that a path from another computer stands for."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for key in self._keys:
            found[key.rpartition("/")[2]].append(key)
        return found

    def __call__(self, text: str) -> str | None:
        """The longest end of the path that is a key, or else the one key that ends with the path."""
        parts = (key := stated_key(text)).split("/")
        for end in ("/".join(parts[start:]) for start in range(len(parts))):
            if end in self._keys:
                return end
        longer = [each for each in self._by_name.get(parts[-1], ()) if each.endswith(f"/{key}")]
        if not longer and (upload := _UPLOAD.match(parts[-1])):
            return self(parts[-1][upload.end() :])
        return longer[0] if len(longer) == 1 else None


def data_root(root: Path) -> Path:
    """`root`, or the one Pascal VOC data set inside it (`VOCdevkit/VOC2012`)."""
    inner = [entry for entry in children(root) if entry.is_dir() and entry.name.upper().startswith("VOC")]
    return data_root(inner[0]) if len(inner) == 1 and not child(root, *IMAGE_FOLDERS, "train") else root


def plain_part(folder: Path, alone: bool = False) -> Part:
    """A folder that holds both images and labels. CamVid has the masks of `train/` in `trainannot/`."""
    masks = child(folder, *MASK_FOLDERS) or (child(folder.parent, f"{folder.name}annot") if alone else None)
    return Part(folder, child(folder, *IMAGE_FOLDERS) or folder, child(folder, *LABEL_FOLDERS), masks, alone)


def folder_part(root: Path, folder: Path) -> Part:
    """A folder of images anywhere in a data set. The labels of `images/day1/` are in `labels/day1/`."""
    steps = folder.relative_to(root).parts
    turns = [index for index, step in enumerate(steps) if step.casefold() in map(str.casefold, IMAGE_FOLDERS)]
    if not turns or child(folder, *IMAGE_FOLDERS):
        return plain_part(folder, alone=True)

    def beside(names: Sequence[str]) -> Path | None:
        beside = (child(root.joinpath(*steps[: turns[-1]]), name) for name in names)
        return next(
            (path for each in beside if each and (path := each.joinpath(*steps[turns[-1] + 1 :])).is_dir()), None
        )

    top = folder.parent if turns[-1] == len(steps) - 1 else folder
    return Part(top, folder, beside(LABEL_FOLDERS), beside(MASK_FOLDERS), alone=True)


def _named_folders(folder: Path | None) -> dict[str, Path]:
    if folder is None or not folder.is_dir():
        return {}
    names = ((_DECORATED.fullmatch(entry.name.casefold()), entry) for entry in children(folder))
    more = {split_named(match[1]): entry for match, entry in names if match and entry.is_dir()}
    found = {split: more[split] for split in SPLIT_NAMES if split in more}
    return split_folders(folder) or (found if len(found) > 1 else {})


def split_parts(whole: Part) -> tuple[str, dict[str, Part]]:
    """The layout's name, and the splits that have folders of their own."""
    if splits := _named_folders(whole.root):
        return "folders", {split: plain_part(folder, alone=True) for split, folder in splits.items()}
    if splits := _named_folders(whole.images):
        labels, masks = _named_folders(whole.labels), _named_folders(whole.masks)
        parts = {name: Part(folder, folder, labels.get(name), masks.get(name), True) for name, folder in splits.items()}
        return "mmsegmentation", parts
    return "pascal-voc" if whole.images.name.casefold() == "jpegimages" else "folders", {}


def find_class_file(root: Path, places: Iterable[Path], names: Sequence[str] = CLASS_FILES) -> Path | None:
    """The list of classes: at the top, in one of `places`, or above a split that is named alone."""
    folders = [root, *places, *([root.resolve().parent] if split_named(root.resolve().name) else [])]
    return next((path for folder in dict.fromkeys(folders) if (path := child(folder, *names))), None)
