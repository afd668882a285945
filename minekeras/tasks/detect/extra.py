"""Data that only trains, such as a generator's, and the record of the real images that it was made from."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from minekeras.datasets.annotated import SOURCES, annotated
from minekeras.datasets.dataset import Dataset
from minekeras.datasets.statements import Layout
from minekeras.errors import UserError
from minekeras.io.files import digest, reading
from minekeras.io.text import read_text
from minekeras.io.writing import write_text
from minekeras.tasks.detect.data import BoxedImage, scan


def write_sources(folder: Path, hashes: Iterable[str]) -> None:
    """Record in a generated data set what it was made from."""
    every = {*hashes, *_read_sources(folder)}  # Another generator's images may be there already.
    write_text(folder / SOURCES, json.dumps({"sources": sorted(every)}, indent=1) + "\n")


def _read_sources(folder: Path) -> set[str]:
    if not (path := folder / SOURCES).exists():
        return set()
    with reading(path, "a list of source hashes"):
        return {text.lower() for text in json.loads(read_text(path))["sources"]}


def add_extra(dataset: Dataset[BoxedImage], folder: Path) -> None:
    """Add the training images of `folder`, unless they copy or were made from a test image of the data set."""
    if not folder.is_dir():
        raise UserError(f"--extra {folder}: no such folder")
    found = scan(folder, lambda present: [name for name in present if name in ("train", "all")], dataset.classes)
    dataset.problems += found.problems
    dataset.extra = [replace(s, name=f"extra:{s.name}", extra=True) for each in found.splits.values() for s in each]
    if not dataset.extra:
        raise UserError(f"--extra {folder}: has no usable labelled images")
    dataset.sources = _read_sources(folder)
    own = {sample.digest for sample in dataset.extra}
    dataset.sources |= own & {sample.digest for samples in dataset.splits.values() for sample in samples}
    layout = Layout(dataset.root)
    test = annotated(layout, layout.splits.keys() & {"test"}).get("test", [])
    for image in (image for part in test for image in part.image_files()):
        if (found_hash := digest(image)) in dataset.sources or found_hash in own:
            raise UserError(
                f"--extra {folder}: holds or was made from the test image {image}, so a score on test would be "
                "too high. Train the generator without the test images"
            )
