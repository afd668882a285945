"""How well predicted class indices overlap the true ones."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

_EXACT_COUNT = 2**24  # OpenCV counts in float32, which is exact up to here.


def histogram(values: np.ndarray, where: np.ndarray | None = None) -> np.ndarray:
    """How often each of the 256 values occurs in a `uint8` array, at the places that `where` marks."""
    flat, keep = values.ravel(), None if where is None else where.ravel().view(np.uint8)
    counts = np.zeros(256, np.int64)
    for start in range(0, flat.size, _EXACT_COUNT):
        part = slice(start, start + _EXACT_COUNT)
        mask = None if keep is None else keep[None, part]
        counts += cv2.calcHist([flat[None, part]], [0], mask, [256], [0, 256]).ravel().astype(np.int64)
    return counts


def overlap_counts(truth: np.ndarray, guess: np.ndarray, classes: int) -> np.ndarray:
    """Pixels that are right, true and predicted for each class, shape (3, classes). These add up over images.

    Both masks are `uint8`. A true value of `classes` or more is not scored; a predicted one is wrong.
    """
    counts = [histogram(truth, truth == guess), histogram(truth), histogram(guess, truth < classes)]
    return np.stack(counts)[:, :classes]


def overlap_scores(counts: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """IoU = TP / (TP + FP + FN) and pixel accuracy = TP / (TP + FN), by class and as means.

    A class with a zero denominator has no score, and stays out of that mean.
    """
    right, true, predicted = counts

    def ratios(totals: np.ndarray) -> dict[str, float | None]:
        return {
            name: float(n / total) if total else None for name, n, total in zip(classes, right, totals, strict=True)
        }

    def mean(scores: dict[str, float | None]) -> float | None:
        known = [score for score in scores.values() if score is not None]
        return sum(known) / len(known) if known else None

    iou, accuracy = ratios(true + predicted - right), ratios(true)
    return {"miou": mean(iou), "mpa": mean(accuracy), "class_iou": iou, "class_accuracy": accuracy}
