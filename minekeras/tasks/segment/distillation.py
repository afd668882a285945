"""What `lite` learns from a teacher's patch features: the features themselves, and the classes that they show."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
from keras import KerasTensor, ops

from minekeras.imaging.scaling import resize
from minekeras.networks.dinov2 import PATCH
from minekeras.networks.replicas import whole
from minekeras.steps.teacher import Teacher
from minekeras.tasks.segment.augment import View

STUDENT_LAYER, CELL = "decoder16_relu", 16  # The layer that learns the features, and its stride.
COMPONENTS = 32
MOST_PATCHES = 1200
RIDGE, BALANCE = 0.15, 0.5


def patch_features(teacher: Teacher, frame: np.ndarray) -> np.ndarray:
    """(h, w, C), with a patch for each `CELL` of a frame that is not too large."""
    cell = max(CELL, (frame.shape[0] * frame.shape[1] / MOST_PATCHES) ** 0.5)
    width, height = (PATCH * max(1, round(side / cell)) for side in frame.shape[1::-1])
    return np.asarray(teacher(resize(frame, width, height)[None])[0][0], np.float16)


def cell_shares(mask: np.ndarray, classes: int, shape: tuple[int, ...]) -> np.ndarray:
    """(h, w, classes): how much of each cell of a grid a class covers."""
    maps = ((mask == index).astype(np.float32) for index in range(classes))
    return np.stack([cv2.resize(each, shape[1::-1], interpolation=cv2.INTER_AREA) for each in maps], axis=-1)


class Probe(NamedTuple):
    """Linear maps from a teacher's features to their main components, and to class shares."""

    mean: np.ndarray
    components: np.ndarray
    head: np.ndarray
    prior: np.ndarray

    @classmethod
    def fit(cls, features: Sequence[np.ndarray], shares: Sequence[np.ndarray]) -> Self:
        """By principal components and ridge regression of the standardised features. Rare classes weigh more."""
        truths = [each.reshape(-1, each.shape[-1]) for each in shares]
        worth = (np.concatenate(truths).mean(axis=0) + 1e-4) ** -BALANCE
        size = features[0].shape[-1]
        moments = np.zeros((size + len(worth) + 1,) * 2)
        for grid, truth in zip(features, truths, strict=True):
            covered = truth.sum(axis=1, keepdims=True)  # The rest of a cell is ignored.
            rows = np.hstack([grid.reshape(-1, size), truth / np.maximum(covered, 1e-6), np.ones_like(covered)])
            rows *= np.sqrt(truth @ worth)[:, None]
            moments += rows.T @ rows
        moments /= max(moments[-1, -1], 1e-9)
        mean = moments[-1, :-1]
        covariance = moments[:-1, :-1] - np.outer(mean, mean)
        scale = 1 / np.sqrt(np.maximum(covariance.diagonal()[:size], 1e-4))[:, None]
        values, vectors = np.linalg.eigh(covariance[:size, :size] * scale * scale.T)
        head = (vectors / (values + RIDGE)) @ (vectors.T @ (covariance[:size, size:] * scale))
        values = np.maximum(values[-COMPONENTS:], 1e-6)
        components = vectors[:, -COMPONENTS:] / values**0.25 / np.sqrt(np.sqrt(values).mean())  # Half whitened.
        parts = mean[:size], components * scale, head * scale, mean[size:]
        return cls(*(part.astype(np.float32) for part in parts))

    def __call__(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A frame's components (h, w, `COMPONENTS`), and its class shares (classes, h, w)."""
        centred = features - self.mean
        shares = np.clip(centred @ self.head + self.prior, 1e-3, None)
        shares /= shares.sum(axis=-1, keepdims=True)
        return (centred @ self.components).astype(np.float16), shares.transpose(2, 0, 1).astype(np.float16)


def cropped_features(components: np.ndarray | None, view: View, frame: tuple[int, ...]) -> np.ndarray:
    """A frame's components at each `CELL` of a view. One more channel is 1, or all are 0 if it has no components."""
    count = view.side // CELL
    found = np.zeros((count, count, COMPONENTS + 1), np.float32)
    if components is not None:
        scale = np.divide(components.shape[1::-1], frame[1::-1])[:, None]
        matrix = view.matrix(CELL) * scale
        matrix[:, 2:] += (scale - 1) / 2
        flags, grid = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, components.astype(np.float32)
        for first in range(0, COMPONENTS, 4):  # OpenCV warps at most four channels.
            part = np.ascontiguousarray(grid[..., first : first + 4])
            found[..., first : first + 4] = cv2.warpAffine(
                part, matrix, (count, count), None, flags, cv2.BORDER_REFLECT
            )
        found[..., -1] = 1
    return found


def feature_loss(student: KerasTensor, features: KerasTensor) -> KerasTensor:
    """The mean squared error that is left when the best affine map takes the student's cells to `cropped_features`.

    The map is solved for in each batch, so it has no weights to train, save or resume.
    """
    features = ops.reshape(features, (-1, features.shape[-1]))
    target, known = features[:, :-1], features[:, -1:]
    cells = ops.concatenate([ops.reshape(ops.cast(student, "float32"), (-1, student.shape[-1])) * known, known], 1)
    fixed = ops.transpose(ops.stop_gradient(cells))
    gram, cross, count = whole([ops.matmul(fixed, ops.transpose(fixed)), ops.matmul(fixed, target), ops.sum(known)])
    count = ops.maximum(count, 1)
    best = ops.solve(gram / count + 0.01 * ops.eye(cells.shape[-1]), cross / count)
    return whole(ops.sum(ops.square(ops.matmul(cells, best) - target))) / (count * target.shape[-1])
