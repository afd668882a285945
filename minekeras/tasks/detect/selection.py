"""From the graph's candidates to one box for each object."""

from functools import partial
from typing import Any

import cv2
import numpy as np

from minekeras.scores.boxes import areas, iou
from minekeras.tasks.detect.data import MAX_BOXES
from minekeras.tasks.detect.result import Detections

OVERLAP = 0.5  # Boxes of one class with a higher IoU show one object.
RIVALRY = 0.7  # So do boxes of different classes. It is higher, since unlike objects may really overlap.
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


def _sides(boxes: np.ndarray) -> Any:
    return np.hstack([boxes[:, :2], boxes[:, 2:4] - boxes[:, :2]])


def select(output: np.ndarray, classes: list[str], zooms: np.ndarray, size: np.ndarray, threshold: float) -> Detections:
    """One box for each object in the graph's rows, scaled by `zooms` into an image of `size`."""
    odds = 1 / (1 + np.exp(-np.maximum(output[:, 4:], -30)))
    scores = odds if odds.shape[1] == len(classes) else odds[:, :1] * odds[:, 1:]  # Objectness comes first.
    places, indices = np.nonzero(scores >= min(threshold, VOTER))
    xyxy = np.clip(output[places, :4] * np.tile(zooms, 2), 0, np.tile(size, 2))
    rows = np.column_stack([xyxy, indices, scores[places, indices]])[areas(xyxy) > 0]
    rows = rows[np.argsort(-rows[:, 5], kind="stable")[:_CANDIDATES]]
    sure = rows[rows[:, 5] >= threshold]
    kept = cv2.dnn.NMSBoxesBatched(_sides(sure), sure[:, 5].tolist(), sure[:, 4].astype(int).tolist(), 0, OVERLAP)
    leaders = sure[np.asarray(kept, int)[:MAX_BOXES]]
    voted = np.column_stack([_voted(leaders, rows[rows[:, 5] >= VOTER]), leaders[:, 4:]])
    won = np.arange(len(leaders))
    for boxes in (leaders, voted):  # One candidate may lead for two classes, or two may be voted into one place.
        won = won[np.asarray(cv2.dnn.NMSBoxes(_sides(boxes[won]), boxes[won, 5].tolist(), 0, RIVALRY), int)]
    found, again = voted[won], partial(select, output, classes, zooms, size)
    others = np.delete(voted, won, 0)
    return Detections(found[:, :4], found[:, 5], found[:, 4].astype(int), classes, again, others, float(max(size)))
