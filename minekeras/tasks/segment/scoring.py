"""Scores of masks, at the labels' own size."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minekeras.contracts.task import Scorer
from minekeras.errors import UserError
from minekeras.imaging.scaling import side_by_side
from minekeras.io.files import by_key, child
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.scores.distance import mean_distance
from minekeras.scores.overlap import overlap_counts, overlap_scores
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.data import LabelledImage
from minekeras.tasks.segment.drawing import in_words, overlay
from minekeras.tasks.segment.interface import interface_pixels
from minekeras.tasks.segment.masks import IGNORE, read_mask
from minekeras.tasks.segment.predictor import describe_mask, resize_mask
from minekeras.tasks.segment.result import Segmentation


class Tally(NamedTuple):
    """What is kept of one image."""

    counts: np.ndarray
    has_interface: tuple[bool, bool]  # In the truth, and in the prediction.
    distance: float | None  # Between the two, if both exist.


def stored_masks(folder: Path, coding: Coding) -> Callable[[LabelledImage], np.ndarray]:
    """Looks up each sample's predicted mask in a folder."""
    folder = child(folder, "masks") or folder
    files, classes = by_key(folder, IMAGE_SUFFIXES - {".jpg", ".jpeg"}), coding.classes
    # A prediction is coded like the labels, or holds class indices, or is black and white for two classes.
    indices = {str(index): index for index in range(len(classes))} | {"255": 1 if len(classes) == 2 else IGNORE}
    codings = [coding, replace(coding, mode="index", table=indices)]
    if len(classes) == 2 and coding.table.get("255") == IGNORE:
        codings.reverse()

    def result(sample: LabelledImage) -> np.ndarray:
        if sample.key not in files:
            raise UserError(f"{folder}: has no predicted mask {sample.key}.png for {sample.name}")
        path = files[sample.key][0]
        raw = read_mask(path)
        fitting = next((each for each in codings if not each.unknown(raw.marks.values())), coding)
        return resize_mask(fitting.decode(raw, path), *sample.size)

    return result


class SegmentScorer(Scorer[LabelledImage]):
    """IoU and pixel accuracy over all pixels together; the interface's distance as a mean over images."""

    def __init__(self, coding: Coding, pair: tuple[int, int]) -> None:
        self.coding, self.pair = coding, pair

    def tally(self, sample: LabelledImage, result: Segmentation) -> Tally:
        truth = sample.read_mask(self.coding)
        guess = np.where(truth == IGNORE, truth, result.mask)
        lines = interface_pixels(truth, *self.pair), interface_pixels(guess, *self.pair)
        present = bool(lines[0].any()), bool(lines[1].any())
        counts = overlap_counts(truth, guess, len(self.coding.classes))
        return Tally(counts, present, mean_distance(*lines) if all(present) else None)

    def summarise(self, tallies: Sequence[Tally]) -> dict[str, Any]:
        distances = [tally.distance for tally in tallies if tally.distance is not None]
        return {
            **overlap_scores(np.sum([tally.counts for tally in tallies], axis=0), self.coding.classes),
            "interface_classes": [self.coding.classes[index] for index in self.pair],
            "interface_distance_px": sum(distances) / len(distances) if distances else None,
            "interface_images": {
                "compared": len(distances),
                "missed": sum(tally.has_interface == (True, False) for tally in tallies),
                "false": sum(tally.has_interface == (False, True) for tally in tallies),
            },
        }

    def baseline(self, samples: Sequence[LabelledImage], tallies: Sequence[Tally]) -> list[Tally]:
        true = np.sum([tally.counts[1] for tally in tallies], axis=0)
        given = np.arange(len(true)) == true.argmax()
        return [Tally(np.stack([true * given, true, true.sum() * given]), (False, False), None)]

    def stored_results(self, folder: Path) -> Callable[[LabelledImage], Segmentation]:
        mask_of = stored_masks(folder, self.coding)
        return lambda sample: describe_mask(mask_of(sample), self.coding.classes, self.pair)

    def picture(self, sample: LabelledImage, result: Segmentation) -> tuple[np.ndarray, str]:
        image, classes = sample.read_image(), self.coding.classes
        truth = describe_mask(sample.read_mask(self.coding), classes, self.pair)
        panels = [image, *(overlay(image, each.mask, classes, each.interface) for each in (truth, result))]
        return side_by_side(*panels), f"Image, truth, prediction: {in_words(result.legend)}."
