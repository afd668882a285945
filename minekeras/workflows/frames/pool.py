"""A bounded set of frames that are unlike each other, kept while any number go by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from minekeras.datasets.splits import NEAR_COPY
from minekeras.workflows.frames.looks import Look

_BETTER = 1.05  # A frame replaces its near-copy only if it is this much better, which saves writing files.
_SAME, _SHAKEN = 0.045, 0.085  # Distances of content: of one view, and of one that the camera shifted by up to 1%.
_SHAKEN_LIKENESS = 0.75  # What such a shift leaves of the signatures' likeness.
_BLURRED = 0.55  # Of the usual sharpness, or of 1, which is that of a sharp photograph.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A frame in the pool."""

    name: str  # Of its file in the output, with a suffix.
    look: Look
    file: Path  # Where its pixels wait.


class Pool:
    """Holds one frame for each view. Past `size`, the worse of the two most alike goes.

    So what stays depends on what was shown and not on for how long: a brief scene counts as much as a long one.
    """

    def __init__(self, size: int) -> None:
        self._size, self._slots = size, list[Candidate | None]()
        self._signatures = self._contents = np.empty((0, 0), np.float32)
        self._distances = np.full((size + 1, size + 1), np.inf, np.float32)

    @property
    def candidates(self) -> list[Candidate]:
        """Those that it holds."""
        return [each for each in self._slots if each]

    def offer(self, look: Look, keep: Callable[[int], Candidate]) -> None:
        """Consider a frame. `keep` is called, with a number that no other member has, only if it is taken."""
        if not self._slots:
            self._slots = [None] * (self._size + 1)
            self._signatures = np.zeros((self._size + 1, len(look.signature)), np.float32)
            self._contents = np.full((self._size + 1, len(look.content)), np.inf, np.float32)
        distances = np.linalg.norm(self._contents - look.content, axis=1)
        likeness = self._signatures @ look.signature
        shaken = (distances < _SHAKEN) & (likeness > _SHAKEN_LIKENESS)
        copies = np.flatnonzero((likeness >= NEAR_COPY) | (distances < _SAME) | shaken)
        if any(look.quality < _BETTER * self._quality(slot) for slot in copies):
            return
        for slot in copies:
            self._drop(slot)
            distances[slot] = np.inf
        if len(self.candidates) == self._size:
            first, second = np.unravel_index(self._distances.argmin(), self._distances.shape)
            if distances.min() > self._distances[first, second]:
                worse = min(first, second, key=self._quality)
            elif look.quality < _BETTER * self._quality(worse := distances.argmin()):
                return
            self._drop(worse)
            distances[worse] = np.inf
        free = self._slots.index(None)
        self._slots[free], self._signatures[free], self._contents[free] = keep(free), look.signature, look.content
        self._distances[free] = self._distances[:, free] = distances

    def _quality(self, slot: np.intp) -> float:
        held = self._slots[slot]
        return held.look.quality if held else 0.0

    def _drop(self, slot: np.intp) -> None:
        self._slots[slot], self._signatures[slot], self._contents[slot] = None, 0, np.inf
        self._distances[slot] = self._distances[:, slot] = np.inf


def sharp(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that are not much more blurred than is usual among them."""
    usual = np.quantile([each.look.sharpness for each in candidates] or [0], 0.6)
    return [each for each in candidates if each.look.sharpness >= _BLURRED * min(usual, 1)]


def most_varied(candidates: Sequence[Candidate], weights: Sequence[float], count: int) -> list[Candidate]:
    """Up to `count` candidates, in an order in which each start is a good set to label.

    Each next one is that which most shortens the distances from all to their nearest picked one (greedy k-medoids),
    times its weight. Picking the farthest frame would favour accidents, such as a hand over the lens.
    """
    contents = np.array([each.look.content for each in candidates], np.float32).reshape(len(candidates), -1)
    squares = np.square(contents).sum(axis=1)
    distances = np.maximum(squares + squares[:, None] - 2 * contents @ contents.T, 0)  # Squared: rare views count.
    nearest, left = np.full(len(candidates), 2 * distances.max() + 1, np.float32), np.array(weights, float)
    order = []
    for _ in candidates[:count]:
        order.append(pick := int(np.argmax((np.maximum(nearest - distances, 0).sum(axis=1) + 1e-9) * left)))
        nearest, left[pick] = np.minimum(nearest, distances[pick]), -1
    return [candidates[index] for index in order]
