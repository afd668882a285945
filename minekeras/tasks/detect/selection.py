"""From the graph's candidates to one box for each object."""

from functools import partial
from typing import Any

import cv2
import numpy as np

from minekeras.scores.boxes import areas, iou
from minekeras.tasks.detect.data import MAX_BOXES
from minekeras.tasks.detect.result import Detections

OVERLAP = 0.5  # Boxes of one class with a higher IoU show one object.
VOTER = 0.02  # The lowest score at which a box has a say in where its object is.
_CANDIDATES = 10 * MAX_BOXES


def _voted(leaders: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Each leader's corners as the mean, by score, of the voters that show its object. Rows end in class and score."""
    corners = leaders[:, :4].copy()
    for start in range(0, len(leaders), 64):
        block = leaders[start : start + 64]
        weights = (iou(block, voters) >= OVERLAP) * (block[:, 4:5] == voters[:, 4]) * voters[:, 5]
        totals = weights.sum(axis=1, keepdims=True)
        np.divide(weights @ voters[:, :4], totals, out=corners[start : start + 64], where=totals > 0)
    return corners


def select(output: np.ndarray, classes: list[str], zooms: np.ndarray, size: np.ndarray, threshold: float) -> Detections:
    """One box for each object in the graph's rows, scaled by `zooms` into an image of `size`."""
    odds = 1 / (1 + np.exp(-np.maximum(output[:, 4:], -30)))
    scores = odds if odds.shape[1] == len(classes) else odds[:, :1] * odds[:, 1:]  # Objectness comes first.
    places, indices = np.nonzero(scores >= min(threshold, VOTER))
    xyxy = np.clip(output[places, :4] * np.tile(zooms, 2), 0, np.tile(size, 2))
    rows = np.column_stack([xyxy, indices, scores[places, indices]])[areas(xyxy) > 0]
    rows = rows[np.argsort(-rows[:, 5], kind="stable")[:_CANDIDATES]]
    sure = rows[rows[:, 5] >= threshold]
    sides: Any = np.hstack([sure[:, :2], sure[:, 2:4] - sure[:, :2]])
    kept = cv2.dnn.NMSBoxesBatched(sides, sure[:, 5].tolist(), sure[:, 4].astype(int).tolist(), 0, OVERLAP)
    leaders = sure[np.asarray(kept, int)[:MAX_BOXES]]
    corners, again = _voted(leaders, rows[rows[:, 5] >= VOTER]), partial(select, output, classes, zooms, size)
    return Detections(corners, leaders[:, 5], leaders[:, 4].astype(int), classes, again)
