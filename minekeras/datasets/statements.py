"""The splits that a data set states: by its folders, a `data.yaml`, lists of images, or its label files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from minekeras.datasets.layouts import (
    IMAGE_FOLDERS,
    Finder,
    Part,
    data_root,
    folder_part,
    plain_part,
    split_parts,
    stated_key,
)
from minekeras.datasets.splits import SPLIT_NAMES, split_named
from minekeras.errors import UserError
from minekeras.io.annotations.readers import PROJECT_SUFFIXES, SUFFIXES, read_project
from minekeras.io.annotations.shapes import Project
from minekeras.io.annotations.yolo import read_settings
from minekeras.io.files import child, children, files_under, key_of, reading
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.io.text import read_text

YAML_NAMES = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
_NOT_OBJECTS = re.compile(r"caption|keypoint|panoptic|stuff|image_info|^labels_", re.IGNORECASE)  # COCO's other files.
_LIST_NAME = re.compile(r"(?:autosplit_|20\d\d_)?([a-z]+?)(?:20\d\d|_?list)?\.(?:txt|list)")
_ROBOFLOW = re.compile(r"(\.\./)?(valid|test)/images")  # It states these whether or not it exports them.

Member = tuple[Part, str]  # A folder, and the key of an image in it.


def split_of_file(path: Path) -> str | None:
    """The split in a name such as `instances_val2017.json` or `belt_train.xml`."""
    words = re.findall("[a-z]+", re.sub("^(instances?|annotations?|coco)", "", path.stem.casefold()))
    found = {"train" if word == "trainval" else split_named(word) for word in words} - {None}
    return found.pop() if len(found) == 1 else None


class Layout:
    """Where a data set keeps each split, and where it says so. No image is opened.

    `image_sets` is the folder of Pascal VOC's lists that is preferred.
    """

    def __init__(self, folder: Path, image_sets: str = "Main") -> None:
        self.root = data_root(folder)
        self.project: Callable[[Path], Project | None] = cache(read_project)
        self.notes: list[str] = []
        self._whole = plain_part(self.root)
        self.name, self._folders = split_parts(self._whole)
        self.splits = {split: [part] for split, part in self._folders.items()}
        self.stated = {split: f"{self._shown(part.root)}/" for split, part in self._folders.items()}
        self._part_of = cache(self._base)
        if not (self._by_settings() or self._by_file_names() or self._by_lists(image_sets)) and not self.splits:
            self._by_subsets()
        self.splits = {split: self.splits[split] for split in SPLIT_NAMES if split in self.splits}
        self.stated = {split: self.stated[split] for split in self.splits}
        self.splits = self.splits or {"all": [self._whole]}

    def _shown(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    @cached_property
    def settings_file(self) -> Path | None:
        """YOLO's YAML or Darknet's `.data` file, under any name."""
        if usual := child(self.root, *YAML_NAMES):
            return usual
        found = []
        for path in (path for path in children(self.root) if path.suffix.lower() in (".yaml", ".yml", ".data")):
            with suppress(UserError):  # It may be any other program's, or no text.
                found += [path] if _is_settings(read_text(path)) else []
        if len(found) > 1 and any(read_settings(path) != read_settings(found[0]) for path in found):
            found = [path for path in found if path.suffix.lower() != ".data"] or found
            if len(found) > 1 and self._folders:
                return None
            if len(found) > 1:
                raise UserError(f"{found[0]}: states splits, and so does {found[1].name}. Name the right one data.yaml")
        return found[0] if found else None

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What the `settings_file` says."""
        return read_settings(self.settings_file) if self.settings_file else {}

    def _inside(self, text: str) -> Path | None:
        """What a path from another computer stands for here. Only a place inside the data set counts."""
        path = PureWindowsPath(text.strip())
        steps = [step for step in path.parts if step not in ("..", path.anchor)]
        for inner in (steps[start:] for start in range(len(steps))):
            place: Path | None = self.root
            for step in inner:
                place = place and (place / step if (place / step).exists() else child(place, step))
            if place:
                return place
        return None if path.parts else self.root

    def _base(self, folder: Path) -> Part:
        """The part whose keys and labels the images of this folder have."""
        known = [*self._folders.values(), *([self._whole] if self._whole.images != self.root else [])]
        if part := next((part for part in known if folder.is_relative_to(part.images)), None):
            return part
        if folder == self.root:
            return self._whole if self._whole.images == self.root else Part(self.root, self.root, None, None)
        if folder.name.casefold() in map(str.casefold, IMAGE_FOLDERS):
            return folder_part(self.root, folder)
        return self._part_of(folder.parent)

    def _member(self, image: Path, own: Part | None = None) -> Member:
        part = self._part_of(image.parent)
        part = own if own and part.images == self.root and own.images != self.root else part
        return part, key_of(image.relative_to(part.images))

    @cached_property
    def everything(self) -> dict[str, list[Path]]:
        """Every image of the data set, masks included."""
        return Part(self.root, self.root, None, None).files

    @cached_property
    def _finders(self) -> list[tuple[Mapping[str, list[Path]], Finder]]:
        return [(files, Finder(files)) for files in (self.everything, self._whole.files)]

    def _listed(self, listing: Path) -> list[Member] | None:
        """The images of a list, whose lines may go on with a mask or a class. None if not one of them is here."""
        members, found = [], False
        for line in (line.strip().strip('",;') for line in read_text(listing).splitlines()):
            if line and not line.startswith("#"):
                first = re.match(r"(?i)(.+?\.(?:jpe?g|png|bmp|tiff?))[\s,;]|(\S+)\s+-?\d+$", line)
                texts = [first[1], line] if first and first[1] else [line, *([first[2]] if first else [])]
                images = (files[key][0] for text in texts for files, find in self._finders if (key := find(text)))
                image = next(images, None)
                members.append(self._member(image) if image else (self._whole, stated_key(line)))
                found |= bool(image)
        return members if found or not members else None

    def _follow(self, places: Mapping[str, list[Path]], source: Path) -> None:
        """Make splits of folders, lists and single images."""
        members: dict[str, dict[Member, Path]] = defaultdict(dict)
        whole_folders: dict[str, Part] = {}
        for split, paths in places.items():
            for path in paths:
                if path.is_dir():
                    own = folder_part(self.root, path)
                    own = next(
                        (part for part in (*self._folders.values(), self._whole) if part.images == own.images), own
                    )
                    members[split] |= {self._member(images[0], own): source for images in own.files.values()}
                    whole_folders |= {split: own} if len(paths) == 1 else {}
                elif path.suffix.lower() in IMAGE_SUFFIXES:
                    members[split][self._member(path)] = source
                elif (listed := self._listed(path)) is not None:
                    members[split] |= dict.fromkeys(listed, path)
                elif split not in self._folders:
                    raise UserError(f"{path}: states the {split} split, but none of its images is in {self.root}")
        train = set(members.get("train", ()))
        for split in ("val", "test"):  # A split that is the training data again is no split.
            if train and train == set(members.get(split, ())):
                del members[split]
        if both := train & set(members.get("test", ())):
            self.notes.append(f"{source}: puts {len(both)} images in both train and test. They only test")
            members["train"] = {member: path for member, path in members["train"].items() if member not in both}
            whole_folders.pop("train", None)
        taken = {member for each in members.values() for member in each}
        for split, part in self._folders.items():  # What is stated otherwise leaves its folder's split.
            if not members.get(split) and any((part, key) in taken for key in part.files):
                members[split] = {(part, key): source for key in part.files if (part, key) not in taken}
                del self.splits[split], self.stated[split]
        for split, found in ((split, found) for split, found in members.items() if found):
            self.splits[split] = [whole_folders[split]] if split in whole_folders else list(_grouped(found))
            shown = [self._shown(path) + "/" * path.is_dir() for path in places.get(split, [])]
            named = "" if source in places.get(split, []) or source.is_dir() else f"{source.name}: "
            self.stated[split] = named + ", ".join(shown[:5]) + ", ..." * (len(shown) > 5)

    def _entry(self, split: str, text: str, stated: Mapping[str, list[str]]) -> Path | None:
        """The place that one entry of the settings names. A folder's own name counts for more than the entry."""
        start = self.settings.get("path")
        place = self._inside(str(PureWindowsPath(start if isinstance(start, str) else "", text)))
        shortened = place == self._whole.images and len(PureWindowsPath(text).parts) > 1
        if shortened and split != "train" and text not in stated.get("train", ()):
            place = None  # Of `day9/images`, only `images` is here.
        if place is None:
            if split in self._folders or (self._folders and _ROBOFLOW.fullmatch(text)):
                return None
            raise UserError(
                f"{self.settings_file}: states the {split} split as {text}, which is not in {self.root}. "
                "Correct that entry, or remove it"
            )
        others = (part for name, part in self._folders.items() if name != split)
        return None if any(place in (part.root, part.images) for part in others) else place

    def _by_settings(self) -> bool:
        """Follow the `settings_file`, and say whether it told more than the folders do."""
        stated: dict[str, list[str]] = defaultdict(list)
        for key, value in self.settings.items():
            if (split := split_named(key)) and value not in ("", "~", "null", "None"):
                stated[split] += map(str, value if isinstance(value, list) else [value])
        if not (stated and self.settings_file):
            return False
        places = {
            split: [place for text in texts if (place := self._entry(split, text, stated))]
            for split, texts in stated.items()
        }
        self._follow(places, self.settings_file)
        if self.settings_file.suffix.lower() == ".data":
            self._forget_lone_train()
        return self.splits != {split: [part] for split, part in self._folders.items()}

    def _forget_lone_train(self) -> None:
        """CVAT calls a data set that is not divided `train`."""
        if self.splits.keys() == {"train"} and not self._folders:
            listed = {key for part in self.splits["train"] for key in part.listed or part.files}
            if listed >= self._whole.files.keys():
                self.splits, self.stated = {}, {}

    def _by_lists(self, image_sets: str) -> bool:
        sets = child(self.root, "ImageSets")
        voc = [child(sets, name) for name in (image_sets, "Main", "Segmentation")] if sets else []
        for folder in [*voc, sets, self.root, child(self.root, "splits", "split", "lists")]:
            lists: dict[str, Path] = {}
            for path in sorted(children(folder), key=lambda path: len(path.name)) if folder and folder.is_dir() else ():
                match = _LIST_NAME.fullmatch(path.name.casefold())
                if match and key_of(path.relative_to(self.root)) not in self.everything:  # Not the label of train.jpg.
                    lists.setdefault(split_named(match[1]) or match[1], path)
            lists = ({"train": lists["trainval"]} if "trainval" in lists else {}) | lists
            places = {split: [lists[split]] for split in SPLIT_NAMES if split in lists}
            if folder and places.keys() - self._folders.keys():
                self._follow(places, folder)
                if folder not in voc:
                    self._forget_lone_train()
                return True
        return False

    def projects_in(self, folders: Iterable[Path | None], keys: Mapping[str, object]) -> Iterator[Path]:
        """The files in these folders that may label many images. One that is named like an image labels that."""
        names = {key.rpartition("/")[2] for key in keys}
        for folder in dict.fromkeys(folder for folder in folders if folder and folder.is_dir()):
            for path in children(folder):
                if path.suffix.lower() in PROJECT_SUFFIXES and path.stem.casefold() not in names:
                    yield path

    @cached_property
    def top(self) -> list[Path | None]:
        """Where a file that labels all splits may be."""
        return [child(self.root, "annotations"), self.root]

    def _by_file_names(self) -> bool:
        """Splits that are each a file, such as `annotations/instances_val2017.json` beside `val2017/`."""
        files = defaultdict(list)
        for path in self.projects_in(self.top, {}):
            if (split := split_of_file(path)) and not _NOT_OBJECTS.search(path.name) and _has_labels(path):
                files[split].append(path)
        if not files:
            return False
        self.splits = {split: parts for split, parts in self.splits.items() if _is_labelled(parts[0])}
        for split, paths in files.items():
            paths = [path for path in paths if "trainval" not in path.name.casefold()] or paths
            self.stated[split] = ", ".join(map(self._shown, paths))
            self.splits[split] = [replace(self._folder_of(split, path), source=path) for path in paths]
        return True

    def _folder_of(self, split: str, path: Path) -> Part:
        names = [*re.findall(r"[a-z]+20\d\d", path.stem.casefold()), *SPLIT_NAMES[split]]
        folder = child(self._whole.images, *names) or child(self.root, *names)
        return self._folders.get(split) or (
            folder_part(self.root, folder) if folder and folder.is_dir() else self._whole
        )

    def _by_subsets(self) -> None:
        """CVAT's XML may give each image its split."""
        members: dict[str, dict[Member, Path]] = defaultdict(dict)
        find = Finder(self._whole.files)
        for path in self.projects_in(self.top, self._whole.files):
            with suppress(UserError):  # It is reported when its labels are read.
                project = self.project(path) if path.suffix.lower() == ".xml" else None
                for each in project.annotations if project else ():
                    if split := split_named(each.subset):
                        members[split][self._whole, find(each.image) or stated_key(each.image)] = path
                        self.stated[split] = f"{self._shown(path)}: subset {each.subset}"
        self.splits = {split: list(_grouped(found)) for split, found in members.items()}
        self._forget_lone_train()


def _is_settings(text: str) -> bool:
    """Whether it names both splits and classes. That is asked before parsing, so that a damaged file is an error."""
    keys = {match[1].casefold() for line in text.splitlines() if (match := re.match(r"(\w+)\s*[:=]", line))}
    return bool(keys & {"names", "nc"} or re.search(r"(?m)^classes\s*=", text)) and any(map(split_named, keys))


def _has_labels(path: Path) -> bool:
    """Whether a file holds the words of COCO, CVAT or Label Studio, and is not just named `train_config.json`."""
    with reading(path, "a file"):
        return bool(
            re.search(rb'"(categories|annotations|annotation_id)"|<annotations', path.read_bytes().replace(b"\0", b""))
        )


def _is_labelled(part: Part) -> bool:
    return bool(part.labels or part.masks or files_under(part.images, SUFFIXES))


def _grouped(members: Mapping[Member, Path]) -> Iterator[Part]:
    """A part for each folder. One whose list leaves nothing out, and is its split's own, needs no list."""
    keys: dict[Part, dict[str, Path]] = defaultdict(dict)
    for (part, key), source in members.items():
        keys[part][key] = source
    for part, listed in keys.items():
        whole = part.alone and listed.keys() == part.files.keys()
        yield part if whole else replace(part, source=next(iter(listed.values())), listed=tuple(listed))
