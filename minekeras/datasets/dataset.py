"""A scanned data set."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from minekeras.datasets.sample import Sample

Choice = Callable[[Collection[str]], Collection[str]]
"""Picks the splits to read from those that are present."""


@dataclass
class Dataset[S: Sample]:
    """What a scan found. A data set that is not divided has the one split "all"."""

    root: Path
    layout: str
    classes: list[str]
    splits: dict[str, list[S]]
    problems: list[str]  # Each names a file and what is wrong; such files are left out.
    labels: dict[str, Any] = field(default_factory=dict)  # How the labels were read; kept in the manifest.
    extra: list[S] = field(default_factory=list)  # Made-up samples: they train, and never validate.
    sources: set[str] = field(default_factory=set)  # Hashes of the samples that may train but not validate.
    uncorrected: list[str] = field(default_factory=list)  # Names of the samples that only a model has labelled.
    bit_depth: int | None = None  # Of its 16-bit images, if it has any.
    splits_from: dict[str, str] = field(default_factory=dict)  # Where each split is stated.
    classes_from: str = ""  # What names the classes.

    def remade[T: Sample](self, splits: dict[str, list[T]], **changes: Any) -> Dataset[T]:
        """The same data set with samples of another kind."""
        changes["splits"] = splits
        return Dataset(**vars(self) | changes)

    @property
    def preprocessing(self) -> dict[str, Any]:
        """How its files were read, which a run must store."""
        return {"bit_depth": self.bit_depth} if self.bit_depth else {}
