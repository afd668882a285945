"""A model's own answer for an unlabelled frame, made fit to learn from."""

import cv2
import numpy as np

from minekeras.imaging.scaling import resize
from minekeras.runs.graph import Engine
from minekeras.tasks.segment.masks import IGNORE

SURE, DOUBTED_SHARE = 0.8, 0.25
TEACHER_WEIGHT = 0.9
_FLOOR = 0.02  # Added to probabilities, so that neither model can overrule the other by being certain.


def class_probabilities(network: Engine, frame: np.ndarray) -> np.ndarray:
    """(classes, H, W): the mean of the answers for the frame and for its mirror image."""
    plain, mirrored = network(np.stack([frame, frame[:, ::-1]]).astype(np.float32))[0]
    logits = np.ascontiguousarray(((plain + mirrored[:, ::-1]) / 2).transpose(2, 0, 1))
    odds = np.exp(logits - logits.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


def corrected(probabilities: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Pull each cell's class shares towards a teacher's `shares` (classes, h, w), and keep the detail within cells.

    It is p (teacher / mean of p in the cell) ^ weight. A plain average would erase what is thinner than a cell.
    """
    maps = []
    for own, told in zip(probabilities + _FLOOR, shares.astype(np.float32) + _FLOOR, strict=True):
        ratio = np.log(told / cv2.resize(own, told.shape[::-1], interpolation=cv2.INTER_AREA))
        maps.append(own * np.exp(TEACHER_WEIGHT * resize(ratio, *own.shape[::-1])))
    return np.asarray(np.stack(maps) / sum(maps))


def sure_labels(probabilities: np.ndarray) -> np.ndarray:
    """The likeliest class, or `IGNORE` where it is in doubt. No class loses over `DOUBTED_SHARE`, so none dies out."""
    labels, confidence = probabilities.argmax(axis=0).astype(np.uint8), probabilities.max(axis=0)
    for index in range(len(probabilities)):
        if (doubted := (own := labels == index) & (confidence < SURE)).any():
            labels[doubted & (confidence < np.quantile(confidence[own], DOUBTED_SHARE))] = IGNORE
    return labels
