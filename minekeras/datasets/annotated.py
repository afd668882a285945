"""Pairing images with their shapes, in whichever format those are, and naming the classes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path, PureWindowsPath

from minekeras.datasets.layouts import Finder, Part, find_class_file, stated_key
from minekeras.datasets.splits import split_named
from minekeras.datasets.statements import YAML_NAMES, Layout, split_of_file
from minekeras.errors import UserError
from minekeras.io.annotations.readers import SUFFIXES, read_annotation
from minekeras.io.annotations.shapes import Annotation, Project, flags_of
from minekeras.io.annotations.yolo import read_names
from minekeras.io.classes import CLASS_FILES, EXPORTED_CLASS_FILES, read_classes
from minekeras.io.files import by_key, children, only, some_of
from minekeras.io.images import IMAGE_SUFFIXES

SOURCES = "sources.json"  # In a generated data set: the hashes of the images that it was made from.
_NAME_FILES = (*CLASS_FILES, "obj.names", "classes.names", *YAML_NAMES)
_NOT_LABELS = {*_NAME_FILES, *EXPORTED_CLASS_FILES, SOURCES, "notes.json"}
_MASK_ENDING = re.compile(r"([_-](mask|label|gt|seg)|\.(jpe?g|png|bmp|tiff?))$")
_NOT_IMAGES = re.compile(
    r"(?i)(label|mask|segmentation|annot|ann_dir)[^/]*/|[_-](mask|label|gt|seg)\.png$|^contact-sheet\.jpg$"
)


def _is_label(path: Path) -> bool:
    """Whether a file that has no image may still be meant as an image's labels."""
    name = path.name.casefold()
    return not (name in _NOT_LABELS or name.startswith("readme") or split_named(path.stem.removeprefix("autosplit_")))


def _stated_split(annotation: Annotation) -> str | None:
    words = [annotation.subset, *PureWindowsPath(annotation.image).parts[-2:-1]]
    return next((split for word in words if (split := split_named(word))), None)


class Annotated:
    """The images of one part of a split, and what labels them. Label files are read when they are first needed."""

    def __init__(self, layout: Layout, split: str, part: Part) -> None:
        self.layout, self.split, self.part, self.images = layout, split, part, part.files
        self.problems: list[str] = []

    @cached_property
    def projects(self) -> dict[Path, Project]:
        """The files that label many images: the part's own, or else those at the top of the data set."""
        part, layout = self.part, self.layout
        if part.source and part.listed is None:
            if project := layout.project(part.source):
                return {part.source: project}
            raise UserError(f"{part.source}: is named as a split, but is no file of COCO, CVAT or Label Studio")
        found: dict[Path, Project] = {}
        for folders in ((part.labels, part.root, part.images), layout.top):
            for path in layout.projects_in(folders, self.images):
                if self.split != "all" and path.parent in layout.top and split_of_file(path) not in (None, self.split):
                    continue
                try:
                    found |= {path: project} if (project := layout.project(path)) else {}
                except UserError as error:
                    self.problems.append(str(error))
            if found:
                break
        return found

    @cached_property
    def entries(self) -> dict[str, Annotation]:
        """What the `projects` say, by the image's key."""
        find, found = Finder(self.images), dict[str, Annotation]()
        for path, project in self.projects.items():
            self.problems += project.faults
            of_all_splits = self.part.alone and path != self.part.source and path.parent in self.layout.top
            own: dict[str, Annotation] = {}
            for each in project.annotations:
                key = (each.subset and find(f"{each.subset}/{each.image}")) or find(each.image)
                if of_all_splits and (key is None or _stated_split(each) not in (None, self.split)):
                    continue
                if (first := own.setdefault(key or stated_key(each.image), each)) is not each:
                    raise UserError(f"{path}: labels both {first.image} and {each.image}, which are one image here")
            found |= own
            if project.rest:
                found = dict.fromkeys(self.images, project.rest) | found
        return found

    @cached_property
    def files(self) -> dict[str, list[Path]]:
        """Each image's own label files, of the format that labels most images: a converter leaves its input behind.

        COCO's file counts for more than these, and any other `projects` for less.
        """
        if any(each.format == "coco" for each in self.entries.values()):
            return {}
        folders = dict.fromkeys(place for place in (self.part.labels, self.part.images) if place and place.is_dir())
        choices = [by_key(folder, {suffix}) for folder in folders for suffix in SUFFIXES]
        files = max(choices, key=lambda found: len(found.keys() & self.images.keys()), default={})
        if self.entries and files.keys().isdisjoint(self.images):
            return {}
        return {key: paths for key, paths in files.items() if key in self.images or _is_label(paths[0])}

    def paired(self, found: Mapping[str, list[Path]]) -> dict[str, list[Path]]:
        """Label files by the key of their image: `a_mask.png` and `a.jpg.json` are those of `a.jpg`."""
        labels: dict[str, list[Path]] = defaultdict(list)
        for key, paths in found.items():
            labels[key if key in self.images else _MASK_ENDING.sub("", key)] += paths
        return dict(labels)

    @cached_property
    def masks(self) -> dict[str, list[Path]]:
        """The mask files, by the key of their image. They are in a folder of their own, or beside it as Roboflow's."""
        if self.part.masks and (found := by_key(self.part.masks, IMAGE_SUFFIXES)):
            return self.paired(found)
        ends = ((_MASK_ENDING.sub("", key), key) for key in self.images)
        return {image: self.images[key] for image, key in ends if image != key and image in self.images}

    @cached_property
    def _is_yolo(self) -> bool:
        return any(paths[0].suffix.lower() == ".txt" for key, paths in self.files.items() if key in self.images)

    @property
    def classes(self) -> list[str]:
        """Those that the `projects` list."""
        return [] if self.files else [name for project in self.projects.values() for name in project.classes]

    @property
    def listed(self) -> Collection[str] | None:
        """The keys that are in the split, if that may not be all of the folder's."""
        return self.entries.keys() if self.part.source and self.part.listed is None else self.part.listed

    @property
    def by_folder(self) -> bool:
        """Whether masks say what is in the split, and not a file of shapes that was exported with them."""
        return self.part.alone and self.part.listed is None and bool(self.masks)

    def image_files(self) -> list[Path]:
        """Those of the split."""
        return [path for key in self.listed or self.images for path in self.images.get(key, ())]

    def keys(self) -> list[str]:
        """Of all that should be a sample, even if its image or its labels are missing."""
        labelled = self.files or self.entries
        return list(dict.fromkeys([*self.images, *labelled]) if self.listed is None else self.listed)

    def read(self, key: str) -> tuple[Path, Annotation]:
        """An image's file and its labels.

        YOLO's convention is that an image without a file is empty. Elsewhere it may not have been looked at yet.
        """
        if key not in self.images:
            source = self.part.source or (self.files[key][0] if self.files else self.entries[key].path)
            raise UserError(f"{source}: has no image {key}")
        image, settings = only(self.images[key]), self.layout.settings
        if key in self.files:
            annotation = read_annotation(only(self.files[key]), "kpt_shape" in settings)
        elif self._is_yolo:
            annotation = Annotation(image, "yolo")
        elif self.files or key not in self.entries:
            raise UserError(f"{image}: has no labels")
        else:
            annotation = self.entries[key]
        return image, replace(annotation, image=image.name, flags=flags_of(settings) | dict(annotation.flags))


def annotated(layout: Layout, splits: Iterable[str]) -> dict[str, list[Annotated]]:
    """The parts of these splits."""
    return {split: [Annotated(layout, split, part) for part in layout.splits[split]] for split in splits}


def class_names(layout: Layout, parts: Iterable[Part]) -> tuple[dict[int, str], Path | None]:
    """The listed classes by their number in YOLO files, and the file that lists them."""
    places = [place for part in parts for place in (part.root, part.labels, part.images) if place]
    darknet = [path.name for path in children(layout.root) if path.suffix.lower() == ".names"]
    yaml = [path.name] if (path := layout.settings_file) and path.suffix.lower() != ".data" else []
    stated = [PureWindowsPath(name).name] if isinstance(name := layout.settings.get("names"), str) else []
    path = find_class_file(layout.root, places, _NAME_FILES)
    path = path or find_class_file(layout.root, places, [*yaml, *stated, *darknet, *EXPORTED_CLASS_FILES])
    if path is None or path.suffix.lower() in (".yaml", ".yml"):
        return read_names(path) if path else {}, path
    return {
        index if each.number is None else each.number: each.name for index, each in enumerate(read_classes(path))
    }, path


def _in_no_split(layout: Layout, parts: list[Annotated]) -> list[Path]:
    """The images that no split takes, and that are not named as masks, as unlabelled, or as the sheet of `frames`."""
    taken = {
        path for each in parts for path in (chain(*each.images.values()) if each.by_folder else each.image_files())
    }
    others = (path for paths in layout.everything.values() for path in paths if path not in taken)
    return [path for path in others if not _NOT_IMAGES.search(path.relative_to(layout.root).as_posix())]


def layout_problems(layout: Layout, parts: Mapping[str, list[Annotated]]) -> list[str]:
    """What is wrong beyond single samples. If all splits were read, that includes the images that are in none."""
    every = [each for group in parts.values() for each in group]
    stray = _in_no_split(layout, every) if parts.keys() == layout.splits.keys() else []
    problems = [*layout.notes, *(problem for each in every for problem in each.problems)]
    if stray:
        count = f"{len(stray)} image{'s' * (len(stray) > 1)}"
        problems.append(f"{layout.root}: passed over {count} in no split: {some_of(stray, layout.root)}")
    return problems
