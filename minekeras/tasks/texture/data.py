"""Scanning a texture data set: class folders, files named after their class, or a segmentation data set."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np

from minekeras.concurrency.parallel import survey
from minekeras.datasets.annotated import Annotated, annotated, layout_problems
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.datasets.layouts import UNLABELLED
from minekeras.datasets.sample import Sample
from minekeras.datasets.splits import image_signature, scene_of
from minekeras.datasets.statements import Layout
from minekeras.errors import UserError
from minekeras.io.classes import class_name, is_background, name_key, read_columns
from minekeras.io.files import child, children, digest, natural_key
from minekeras.io.images import is_grey, read_image, survey_image
from minekeras.runs.manifest import Manifest
from minekeras.tasks.segment import data as masks
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.layouts import has_outlines, mask_layout

PATCH = 48
MOST_PATCHES = 48  # Of one class in one photograph.
# `face3_96_144`, `face3_x96_y144` and `face3_patch7` are all cut from `face3`.
GROUP = r"(?i)^(.+?)(?:[_-][xyrc]?\d{1,5}[_-][xyrc]?\d{1,5}|[_ -]?(?:patch|tile|crop)[_ -]?\d+)$"
_NUMBERED = re.compile(r"(\D+?)[_ -]+\(?\d.*")

_photograph = lru_cache(maxsize=2)(masks.LabelledImage.read_image)


@dataclass(frozen=True)
class Patch(Sample):
    """An image of one class. One that is cut from a photograph has that photograph's hash."""

    label: str
    source: Path | masks.LabelledImage
    corner: tuple[int, int]
    size: tuple[int, int]
    grey: bool

    def read(self) -> np.ndarray:
        """The image, as RGB."""
        if isinstance(self.source, Path):
            return read_image(self.source)
        (x, y), (width, height) = self.corner, self.size
        return _photograph(self.source)[y : y + height, x : x + width].copy()


def _read(root: Path, path: Path, label: str, inner: Path, group: re.Pattern[str]) -> Patch:
    """`inner` is the path within its class's folder."""
    (image, peak), match = survey_image(path), group.search(path.stem)
    folder = f"{label}/{inner.parent.as_posix()}" if inner.parent.name else ""
    scene = folder or ((match[min(1, group.groups)] or "").casefold() if match else scene_of(path.stem))
    name, size = path.relative_to(root).as_posix(), (image.shape[1], image.shape[0])
    return Patch(
        name, digest(path), scene, image_signature(image), label, path, (0, 0), size, is_grey(image), peak=peak
    )


def _tabled(table: Path, problems: list[str]) -> list[tuple[Path, str, Path]]:
    """Roboflow's table: a row for each file, with a 1 in the column of its class."""
    found = []
    for row in read_columns(table, "filename"):
        inner = Path(PureWindowsPath(row.pop("filename").strip()).name)
        labels = [label for label, one in row.items() if re.fullmatch(r"(?i)1([.,]0*)?(e\+0+)?|true", one.strip())]
        if len(labels) == 1:
            found.append((table.parent / inner, labels[0], inner))
        else:
            problems.append(f"{table}: gives {inner} {len(labels)} classes, and it must have one")
    return found


def _labelled_files(labelled: Annotated, problems: list[str]) -> list[tuple[Path, str, Path]]:
    """Each image with its class: the folder that it is in, its row of a table, or else what its name starts with."""
    folder = labelled.part.images
    found = [(path, path.relative_to(folder)) for path in sorted(labelled.image_files(), key=natural_key)]
    if any(inner.parent.name for _, inner in found):
        problems += [f"{path}: is in no class's folder" for path, inner in found if not inner.parent.name]
        used = {*(inner.parts[0].casefold() for _, inner in found), *UNLABELLED}
        empty = (each for each in children(folder) if each.is_dir() and each.name.casefold() not in used)
        problems += [f"{each}: holds no image" for each in empty if labelled.listed is None]
        return [(path, inner.parts[0], Path(*inner.parts[1:])) for path, inner in found if inner.parent.name]
    if (table := child(folder, "_classes.csv")) and (rows := _tabled(table, problems)):
        return rows
    names = [(path, _NUMBERED.fullmatch(path.stem), inner) for path, inner in found]
    problems += [
        f"{path}: is in no class's folder, and not named CLASS_NUMBER" for path, match, _ in names if not match
    ]
    return [(path, match[1], inner) for path, match, inner in names if match]


def _cut(photo: masks.LabelledImage, coding: Coding, classes: list[str], side: int) -> list[Patch]:
    """The squares of a half-overlapping grid that lie wholly in one class."""
    mask, square, step = photo.read_mask(coding), np.ones((side, side), np.uint8), side // 2
    grid = np.s_[: max(0, mask.shape[0] - side + 1) : step, : max(0, mask.shape[1] - side + 1) : step]
    lowest, highest = (extreme(mask, square, anchor=(0, 0))[grid] for extreme in (cv2.erode, cv2.dilate))
    patches, grey = [], is_grey(photo.read_image())
    for label in classes:
        index = coding.classes.index(label)
        corners = np.argwhere((lowest == index) & (highest == index)) * step
        for y, x in corners[np.linspace(0, len(corners) - 1, min(len(corners), MOST_PATCHES)).astype(int)].tolist():
            name, scene = f"{photo.name}@{x},{y}", photo.scene or photo.name
            common = name, photo.digest, scene, photo.signature
            patches.append(Patch(*common, label, photo, (x, y), (side, side), grey, peak=photo.peak))
    return patches


def _from_masks(root: Path, choose: Choice, layout: Layout, side: int) -> Dataset[Patch]:
    found = masks.scan(root, choose, layout=layout)
    coding = Coding(**found.labels)
    things = [name for name in found.classes if not is_background(name)]
    classes = things if len(things) > 1 else found.classes
    splits = {
        split: [
            patch
            for cut in survey(lambda photo: _cut(photo, coding, classes, side), photos, found.problems)
            for patch in cut
        ]
        for split, photos in found.splits.items()
    }
    if not any(splits.values()) and any(found.splits.values()):
        raise UserError(f"{root}: no square of {side} pixels lies wholly in one class. Give a smaller --patch")
    return found.remade(splits, layout=f"patches of a segmentation data set ({found.layout})", labels={})


def _from_files(root: Path, choose: Choice, layout: Layout, pattern: str) -> Dataset[Patch]:
    try:
        group = re.compile(pattern)
    except re.error as error:
        raise UserError(f"--group {pattern}: not a regular expression ({error})") from None
    parts = annotated(layout, choose(layout.splits))
    problems: list[str] = []
    files = {split: [job for part in each for job in _labelled_files(part, problems)] for split, each in parts.items()}
    splits = {split: survey(lambda job: _read(root, *job, group), jobs, problems) for split, jobs in files.items()}
    problems += layout_problems(layout, parts)
    return Dataset(root, "classes", [], splits, problems, splits_from=layout.stated, classes_from="the files' paths")


def scan(root: Path, choose: Choice, options: Mapping[str, Any], manifest: Manifest | None) -> Dataset[Patch]:
    """Read the chosen splits. Classes are matched by name, in any letter case."""
    layout = mask_layout(root)
    split, (part, *_) = next(iter(layout.splits.items()))
    if has_outlines(Annotated(layout, split, part)):
        side = options.get("patch", min(manifest.preprocessing["frame"]) if manifest else PATCH)
        found = _from_masks(root, choose, layout, side)
    else:
        found = _from_files(root, choose, layout, options.get("group", GROUP))
    labels = sorted({patch.label for patches in found.splits.values() for patch in patches}, key=natural_key)
    names = {name_key(name): name for name in (manifest.classes if manifest else map(class_name, labels))}
    for label in (label for label in labels if name_key(label) not in names):
        raise UserError(f"{root}: has the class {label}, which is none of the model's: {', '.join(names.values())}")
    found.classes = list(names.values())
    found.splits = {
        split: [replace(patch, label=names[name_key(patch.label)]) for patch in patches]
        for split, patches in found.splits.items()
    }
    return found
