"""What all tasks' samples have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from minekeras.io.depth import scaled


@dataclass(frozen=True)
class Sample:
    """One labelled input. A task adds the fields that it needs."""

    name: str  # Unique in its data set.
    digest: str  # Content hash.
    scene: str  # Samples of one scene stay on one side of a split; "" if unknown.
    signature: np.ndarray | None = field(compare=False, repr=False)  # Unit vector, alike for near-copies.
    peak: int | None = field(default=None, kw_only=True)  # The highest value in its 16-bit images, if it has any.
    bit_depth: int | None = field(default=None, kw_only=True)  # At which those are read.

    def at_depth(self, bit_depth: int) -> Self:
        """The same sample, whose 16-bit images are read at this depth."""
        changes: dict[str, Any] = {
            name: scaled(value, bit_depth) if isinstance(value, Path) else value.at_depth(bit_depth)
            for name, value in vars(self).items()
            if isinstance(value, Path | Sample)
        }
        return replace(self, bit_depth=bit_depth, **changes)


def unique[S: Sample](samples: Iterable[S]) -> list[S]:
    """One sample of each name, as two lists of one split may overlap."""
    return list({sample.name: sample for sample in samples}.values())


def evenly[T](items: Sequence[T], count: float) -> list[T]:
    """At most `count` of the items, evenly spread."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(len(items), int(count))).round().astype(int)]
