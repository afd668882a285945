"""Scores of masks (Eq. 5 to 8 of RCEAU-Net's paper) and of lines."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from minekeras.contracts.task import Scorer
from minekeras.datasets.stored import RESULTS, StoredRows
from minekeras.geometry.lines import Line, line_error
from minekeras.imaging.scaling import side_by_side
from minekeras.scores.overlap import overlap_counts, overlap_scores
from minekeras.tasks.laser.data import LabelledFrame, parse_line
from minekeras.tasks.laser.drawing import draw_lines
from minekeras.tasks.laser.result import CLASSES, Beams
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.drawing import overlay
from minekeras.tasks.segment.scoring import stored_masks

FOUND_WITHIN = 5.0  # Pixels of line error.


class Tally(NamedTuple):
    """What is kept of one frame."""

    counts: np.ndarray
    lines: tuple[int, int] | None  # How many are true and how many were reported, if the true ones are known.
    matches: np.ndarray  # For each beam found: its line error, and its slope's and intercept's deviation or NaN.


class _MaskAlone(Beams):
    """The output of a tool that fits no lines, and so misses none."""


def match_lines(truths: Sequence[Line], lines: Sequence[Line]) -> list[tuple[Line, Line]]:
    """Pair true and fitted lines one to one, the closest first, where the error is at most `FOUND_WITHIN`."""
    pairs: list[tuple[Line, Line]] = []
    for truth, line in sorted(product(truths, lines), key=lambda pair: line_error(*pair)):
        if line_error(truth, line) <= FOUND_WITHIN and all(truth is not a and line is not b for a, b in pairs):
            pairs.append((truth, line))
    return pairs


def _deviations(truth: Line, line: Line) -> list[float]:
    own, true = (np.array([each.slope, each.intercept], float) for each in (line, truth))
    return [line_error(truth, line), *np.abs(own - true).tolist()]


def _mean(values: np.ndarray) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def _pixel_scores(counts: np.ndarray) -> dict[str, Any]:
    right, true, predicted = counts
    # Precision is recall with the roles of truth and prediction swapped.
    overlap, swapped = overlap_scores(counts, CLASSES), overlap_scores(np.array([right, predicted, true]), CLASSES)
    by_class = {
        "iou": overlap["class_iou"],
        "precision": swapped["class_accuracy"],
        "recall": overlap["class_accuracy"],
    }
    return {
        **{name: scores["beam"] for name, scores in by_class.items()},
        "accuracy": float(right.sum() / max(1, true.sum())),  # With two classes, that of each and their mean.
        "miou": overlap["miou"],
        "mean_precision": swapped["mpa"],
        "mean_recall": overlap["mpa"],
        **{f"class_{name}": scores for name, scores in by_class.items()},
    }


def _ridges(image: np.ndarray) -> np.ndarray:
    """1 on whatever is thin, and brighter and more colourful than its surroundings."""
    shape, (_, saturation, value) = np.ones((15, 15), np.uint8), cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2HSV))
    chroma = cv2.multiply(saturation, value, scale=1 / 255)
    bright, colourful = (cv2.morphologyEx(cv2.blur(each, (3, 3)), cv2.MORPH_TOPHAT, shape) for each in (value, chroma))
    return cv2.threshold(cv2.min(bright, colourful), 0, 1, cv2.THRESH_OTSU)[1]


class LaserScorer(Scorer[LabelledFrame]):
    """Pixel scores over all pixels together; line scores over the frames whose true lines are known."""

    def __init__(self, coding: Coding) -> None:
        self.coding = coding

    def tally(self, sample: LabelledFrame, result: Beams) -> Tally:
        counts = overlap_counts(sample.read_mask(self.coding), result.mask, 2)
        truths = None if isinstance(result, _MaskAlone) else sample.lines
        matches = np.array([_deviations(*pair) for pair in match_lines(truths or (), result.lines)]).reshape(-1, 3)
        return Tally(counts, None if truths is None else (len(truths), len(result.lines)), matches)

    def summarise(self, tallies: Sequence[Tally]) -> dict[str, Any]:
        scores = _pixel_scores(np.sum([tally.counts for tally in tallies], axis=0))
        known = [tally.lines for tally in tallies if tally.lines]
        if not any(true for true, _ in known) and len(known) < len(tallies):
            return scores
        (true, reported), matches = np.sum(known, axis=0).tolist(), np.vstack([tally.matches for tally in tallies])
        return scores | {
            "beams": true,
            "beams_found": len(matches) / true if true else None,
            "false_lines_per_frame": (reported - len(matches)) / len(known),
            **dict(
                zip(("line_error_px", "slope_deviation", "intercept_deviation_px"), map(_mean, matches.T), strict=True)
            ),
        }

    def baseline(self, samples: Sequence[LabelledFrame], tallies: Sequence[Tally]) -> list[Tally]:
        return [self.tally(each, _MaskAlone([], None, partial(_ridges, each.read_image()))) for each in samples]

    def stored_results(self, folder: Path) -> Callable[[LabelledFrame], Beams]:
        mask_of, has_lines = stored_masks(folder, self.coding), (folder / RESULTS).exists()
        rows = StoredRows(folder, lambda row: [*map(parse_line, row["lines"])], "lines") if has_lines else None

        def result(sample: LabelledFrame) -> Beams:
            lines = rows.one(sample.name, sample.image or sample.label) if rows else []
            return (Beams if rows else _MaskAlone)(lines, None, lambda: mask_of(sample))

        return result

    def picture(self, sample: LabelledFrame, result: Beams) -> tuple[np.ndarray, str]:
        image = sample.read_image()
        masks = [overlay(image // 3, mask, CLASSES) for mask in (sample.read_mask(self.coding), result.mask)]
        return side_by_side(draw_lines(image, result.lines), *masks), "Fitted lines, true mask, predicted mask."
