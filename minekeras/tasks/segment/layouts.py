"""Which files label a part of segmentation data."""

from contextlib import suppress
from pathlib import Path

from minekeras.datasets.annotated import Annotated
from minekeras.datasets.statements import Layout
from minekeras.errors import UserError
from minekeras.io.annotations.painting import is_outline
from minekeras.io.files import by_key
from minekeras.io.images import IMAGE_SUFFIXES


def mask_layout(folder: Path) -> Layout:
    """Where segmentation data keeps its splits."""
    return Layout(folder, "Segmentation")


def mask_files(labelled: Annotated) -> dict[str, list[Path]]:
    """Masks and LabelMe files, by the key of their image. Empty if another format labels the part.

    LabelMe files name or hold their images, so without a folder of labels they may lie anywhere.
    """
    part = labelled.part
    places = ((part.masks, {*IMAGE_SUFFIXES, ".json"}), (part.images, {".json"}), (part.root, {".json"}))
    loose: dict[str, list[Path]] = {}
    for folder, suffixes in places:
        found = labelled.paired(by_key(folder, suffixes)) if folder else {}
        if not found.keys().isdisjoint(labelled.images):
            return {
                key: paths
                for key, paths in found.items()
                if key in labelled.images or not _is_project(labelled, paths[0])
            }
        loose = loose or found
    if labelled.masks:
        return labelled.masks
    return {} if labelled.projects or not labelled.files.keys().isdisjoint(labelled.images) else loose


def _is_project(labelled: Annotated, path: Path) -> bool:
    with suppress(UserError):
        return path.suffix.lower() == ".json" and bool(labelled.layout.project(path))
    return False


def has_outlines(labelled: Annotated) -> bool:
    """Whether a part's labels say which pixels are of which class."""
    if files := mask_files(labelled):
        return not labelled.images or not files.keys().isdisjoint(labelled.images)
    for key in labelled.keys()[:200]:
        with suppress(UserError):
            annotation = labelled.read(key)[1]
            if any(is_outline(shape, annotation) for shape in annotation.shapes):
                return True
    return False
