"""Scores of boxes, by COCO's rules. Boxes are rows of left, top, right and bottom."""

from collections.abc import Sequence

import numpy as np

THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
HIT, FALSE, IGNORED = 1, 0, -1


def areas(boxes: np.ndarray) -> np.ndarray:
    """Each box's area."""
    return np.prod(np.maximum(boxes[..., 2:4] - boxes[..., :2], 0), axis=-1)


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (n, m) areas that the boxes share."""
    across, down = (
        np.minimum.outer(first[:, axis + 2], second[:, axis + 2]) - np.maximum.outer(first[:, axis], second[:, axis])
        for axis in (0, 1)
    )
    return np.maximum(across, 0) * np.maximum(down, 0)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (n, m) intersections over unions."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-12)


def match(found: np.ndarray, truth: np.ndarray, crowds: np.ndarray, difficult: Sequence[int] = ()) -> np.ndarray:
    """`HIT`, `FALSE` or `IGNORED` for each found box at each of `THRESHOLDS`. A fifth column holds the class.

    In their order, found boxes take the free true box of their class that they overlap most. One that finds none is
    ignored if it lies in a crowd. As in Pascal VOC, so is one whose closest true box is among the `difficult`.
    """
    overlaps = iou(found, truth) * (found[:, None, 4] == truth[:, 4])
    covered = intersections(found, crowds) * (found[:, None, 4] == crowds[:, 4]) / (areas(found)[:, None] + 1e-12)
    outcomes = np.where(covered.max(axis=1, initial=0)[:, None] >= THRESHOLDS, IGNORED, FALSE).astype(np.int8)
    free = np.ones((len(THRESHOLDS), len(truth)), bool)
    if difficult:
        excused = np.isin(overlaps.argmax(axis=1), difficult)
        outcomes[excused[:, None] & (overlaps.max(axis=1)[:, None] >= THRESHOLDS)] = IGNORED
        overlaps[excused], overlaps[:, difficult] = 0, 0
    for index in np.flatnonzero(overlaps.max(axis=1, initial=0) >= THRESHOLDS[0]):
        offers = overlaps[index] * free
        best = len(truth) - 1 - offers[:, ::-1].argmax(axis=1)  # Of equals, the last.
        hits = offers.max(axis=1) >= THRESHOLDS
        outcomes[index, hits], free[hits, best[hits]] = HIT, False
    return outcomes


def precision_curve(outcomes: np.ndarray, truths: int) -> np.ndarray:
    """The best precision at or beyond each of `RECALLS`, for outcomes in order of falling score. Its mean is AP."""
    ranks = np.flatnonzero(outcomes[outcomes != IGNORED] == HIT) + 1
    hits = np.arange(1, len(ranks) + 1)
    best_from = np.maximum.accumulate((hits / ranks)[::-1])[::-1]
    return np.append(best_from, 0)[np.searchsorted(hits / truths, RECALLS)]
