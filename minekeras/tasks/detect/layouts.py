"""Where detection data keeps its splits and its class names, beyond the layouts that all labelled images share."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from minekeras.datasets.layouts import IMAGE_FOLDERS, Part, find_class_file, find_parts
from minekeras.datasets.splits import SPLIT_NAMES
from minekeras.errors import UserError
from minekeras.io.classes import CLASS_FILES, class_name, name_key, read_classes
from minekeras.io.files import child, children, reading
from minekeras.io.text import read_text

_LABEL_FOLDERS = ("labels", "annotations", "label", "xmls", "xml")
_YAML = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
NAME_FILES = (*CLASS_FILES, "obj.names", "classes.names", *_YAML)


def _read_yaml(path: Path) -> dict[str, Any]:
    with reading(path, "YAML"):  # All values stay text, so that a class may be called "no" or "01".
        content = yaml.load(read_text(path), yaml.BaseLoader) or {}
        return {key.casefold(): value for key, value in content.items()}


def class_names(root: Path, parts: Iterable[Part]) -> tuple[dict[int, str], Path | None]:
    """The listed classes by their number in YOLO files, and the file that lists them."""
    places = [place for part in parts for place in (part.root, part.labels, part.images) if place]
    path = find_class_file(root, places, NAME_FILES)
    if path is None:
        return {}, None
    if path.name.casefold() not in _YAML:
        entries = read_classes(path)
        return {index if e.number is None else e.number: e.name for index, e in enumerate(entries)}, path
    names = _read_yaml(path).get("names", [])
    if isinstance(names, str):
        raise UserError(f"{path}: its names must be a list, such as [coal, gangue]")
    with reading(path, "a list of names"):
        pairs = sorted((int(k), v) for k, v in names.items()) if isinstance(names, dict) else enumerate(names)
        found = {index: class_name(name.strip()) for index, name in pairs}
    for nameless in (index for index, name in found.items() if not name):
        raise UserError(f"{path}: class {nameless} has no name")
    if len({name_key(name) for name in found.values()}) < len(found):
        raise UserError(f"{path}: gives two classes the same name")
    return found, path


def longest_ending(key: str, known: Collection[str]) -> str:
    """As much of the end of a path from another computer as is `known` here; else the path itself."""
    parts = key.split("/")
    return next((end for start in range(len(parts)) if (end := "/".join(parts[start:])) in known), key)


def _yaml_part(whole: Part, stated: object) -> Part | None:
    """The folder or list that a `data.yaml` names. Only a place inside the data set counts."""
    parts = [part for part in PureWindowsPath(str(stated)).parts if part != ".." and not PureWindowsPath(part).anchor]
    for inner in (parts[start:] for start in range(len(parts))):
        if (path := whole.root.joinpath(*inner)).is_file():
            return Part(whole.root, whole.images, whole.labels, path)
        if path.is_dir():
            labels = whole.root.joinpath(*("labels" if part == "images" else part for part in inner))
            images = child(path, *IMAGE_FOLDERS)
            return Part(path, images or path, child(path, *_LABEL_FOLDERS) if images else labels)
    return None


def _coco_parts(root: Path) -> dict[str, Part]:
    """Splits that are each one JSON file, such as `annotations/instances_val2017.json` beside `val2017/`."""
    images, found = child(root, *IMAGE_FOLDERS) or root, {}
    for path in children(child(root, "annotations") or root):
        for split, names in SPLIT_NAMES.items():
            pattern = rf"(?:instances?|annotations?|coco)?[_.-]?((?:{'|'.join(names)})(?:20\d\d)?)[_.a-z-]*\.json"
            if (match := re.fullmatch(pattern, path.name.casefold())) and (images != root or child(root, match[1])):
                found[split] = Part(root, child(images, match[1]) or child(root, match[1]) or images, path)
    return {split: found[split] for split in SPLIT_NAMES if split in found}


def box_parts(root: Path) -> dict[str, Part]:
    """The splits of a data set. A part's `labels` is a folder, or one COCO file."""
    parts = find_parts(root, _LABEL_FOLDERS, "Main")[1]
    if "all" in parts and (path := child(root, *_YAML)):
        stated = _read_yaml(path)
        named = {split: _yaml_part(parts["all"], stated[split]) for split in SPLIT_NAMES if stated.get(split)}
        if named.get("train") and all(named.values()):  # A split that is the training data again is no split.
            return {
                split: part for split, part in named.items() if part and (split == "train" or part != named["train"])
            }
    return _coco_parts(root) or parts
