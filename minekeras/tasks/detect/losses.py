"""The detectors' losses. The truth is (N, boxes, 5): left, top, right, bottom and class, padded with rows of zeros."""

import math
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, ops

from minekeras.networks.layers import serializable
from minekeras.networks.replicas import whole
from minekeras.tasks.detect.anchors import COCO, STRIDES
from minekeras.tasks.detect.models.decode import Anchors, cell_centres

_TINY = 1e-7


def iou(first: KerasTensor, second: KerasTensor) -> KerasTensor:
    """Intersection over union of boxes (..., 4) that broadcast."""
    (left, top, right, bottom), (left2, top2, right2, bottom2) = (ops.unstack(x, 4, -1) for x in (first, second))
    across = ops.relu(ops.minimum(right, right2) - ops.maximum(left, left2))
    shared = across * ops.relu(ops.minimum(bottom, bottom2) - ops.maximum(top, top2))
    return shared / ((right - left) * (bottom - top) + (right2 - left2) * (bottom2 - top2) - shared + _TINY)


def complete_iou(first: KerasTensor, second: KerasTensor) -> KerasTensor:
    """IoU - d^2 / c^2 - alpha v: less the centres' distance and the shapes' difference."""
    overlap = iou(first, second)
    hull = ops.maximum(first[..., 2:], second[..., 2:]) - ops.minimum(first[..., :2], second[..., :2])
    offset = (first[..., :2] + first[..., 2:] - second[..., :2] - second[..., 2:]) / 2
    angles = [ops.arctan((x[..., 2] - x[..., 0]) / (x[..., 3] - x[..., 1] + 1e-3)) for x in (first, second)]
    shape = 4 / math.pi**2 * ops.square(angles[0] - angles[1])
    alpha = ops.stop_gradient(shape / (1 - overlap + shape + _TINY))
    return overlap - ops.sum(offset**2, -1) / (ops.sum(hull**2, -1) + _TINY) - alpha * shape


def _cross_entropy(targets: KerasTensor, logits: KerasTensor) -> KerasTensor:
    return ops.binary_crossentropy(targets, logits, from_logits=True)


class _BoxLoss(keras.losses.Loss):
    """A loss for the rows that a detector gives for images of `size`, a width and a height."""

    per_cell = 1

    def __init__(self, size: tuple[int, int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size
        columns, rows = (-(-side // STRIDES[-1]) * STRIDES[-1] for side in size)
        cells = [ops.reshape(cell_centres(rows // stride, columns // stride), (-1, 2)) for stride in STRIDES]
        self.levels = np.repeat(np.arange(len(STRIDES)), [len(each) * self.per_cell for each in cells])
        self.strides = np.array(STRIDES, "float32")[self.levels]
        self.points = np.repeat(np.vstack(cells), self.per_cell, axis=0).T * self.strides  # x and y of each row.

    @staticmethod
    def unpadded(truth: KerasTensor) -> KerasTensor:
        """The truth without the padding that all images of the batch have."""
        return truth[:, : ops.maximum(1, ops.max(ops.sum(ops.cast(truth[..., 2] > 0, "int32"), axis=1)))]

    def offsets(self, truth: KerasTensor) -> list[KerasTensor]:
        """How far each row's cell is from each box's centre in x and in y, as (N, boxes, rows)."""
        return [ops.abs((truth[..., i, None] + truth[..., i + 2, None]) / 2 - self.points[i]) for i in (0, 1)]

    @staticmethod
    def owners(truth: KerasTensor, claims: KerasTensor) -> KerasTensor:
        """For each row, the true box with the highest of the (N, boxes, rows) claims on it."""
        return ops.take_along_axis(truth, ops.argmax(claims, axis=1)[..., None], axis=1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "size": self.size}


@serializable
class AlignedLoss(_BoxLoss):
    """`lite`'s loss. Each true box trains the cells inside it that already do best at its class and its place.

    That is the assignment of "TOOD: Task-aligned One-stage Object Detection". A cell's score is trained towards its
    IoU, so that the ranking of boxes tells how well they fit.
    """

    CELLS = 10

    def call(self, y_true: KerasTensor, y_pred: KerasTensor) -> KerasTensor:
        truth, boxes, logits = self.unpadded(y_true), y_pred[..., :4], y_pred[..., 4:]
        settled, classes = ops.stop_gradient(y_pred), logits.shape[-1]
        inside = ops.cast(truth[..., 2:3] > 0, "float32")
        for axis, offset in enumerate(self.offsets(truth)):  # A box thinner than a cell still gets the nearest ones.
            half = ops.maximum((truth[..., axis + 2, None] - truth[..., axis, None]) / 2, STRIDES[0] / 2)
            inside = inside * ops.cast(offset <= half, "float32")
        overlaps = iou(truth[:, :, None, :4], settled[:, None, :, :4]) * inside
        wanted = ops.one_hot(ops.cast(truth[..., 4], "int32"), classes)
        merit = ops.sqrt(ops.einsum("nbc,nrc->nbr", wanted, ops.sigmoid(settled[..., 4:]))) * ops.square(overlaps) ** 2
        bar = ops.top_k(merit, min(self.CELLS, len(self.levels)))[0][..., -1:]
        claims = overlaps * ops.cast(merit >= bar, "float32")
        won = ops.cast(claims >= ops.maximum(ops.max(claims, axis=1, keepdims=True), _TINY), "float32")
        best_overlap, best_merit = (ops.max(x * won, axis=2, keepdims=True) for x in (overlaps, merit))
        quality = ops.max(merit * won * best_overlap / (best_merit + 1e-20), axis=1)

        owners = self.owners(truth, claims)
        targets = ops.one_hot(ops.cast(owners[..., 4], "int32"), classes) * quality[..., None]
        misfit = ops.sum((1 - complete_iou(boxes, owners[..., :4])) * quality)
        total = whole(ops.sum(_cross_entropy(targets, logits)) + 5 * misfit)
        return total / ops.maximum(whole(ops.sum(quality)), 1)


@serializable
class YoloLoss(_BoxLoss):
    """YOLOv5's loss: CIoU, objectness trained towards the CIoU, and a cross entropy for each class.

    A true box trains each anchor within a factor of 4 of its sides, in its own cell and in the two nearest beside it.
    """

    BALANCE = (4.0, 1.0, 0.4)  # Of the objectness at each stride.

    def __init__(self, size: tuple[int, int], anchors: Anchors = COCO, **kwargs: Any) -> None:
        self.anchors, self.per_cell = anchors, len(anchors) // len(STRIDES)
        super().__init__(size, **kwargs)
        chosen = self.levels * self.per_cell + np.arange(len(self.levels)) % self.per_cell
        self.log_sides = np.log(np.array(anchors, "float32"))[chosen].T
        self.by_level = np.eye(len(STRIDES), dtype="float32")[self.levels]

    def call(self, y_true: KerasTensor, y_pred: KerasTensor) -> KerasTensor:
        truth, classes = self.unpadded(y_true), y_pred.shape[-1] - 5
        across, down = (offset / self.strides for offset in self.offsets(truth))
        near = ops.logical_and(ops.maximum(across, down) < 1, ops.minimum(across, down) <= 0.5)
        sides = ops.log(truth[..., 2:4] - truth[..., :2] + _TINY)
        ratio = ops.maximum(*(ops.abs(sides[..., axis, None] - self.log_sides[axis]) for axis in (0, 1)))
        claims = ops.relu(math.log(4) - ratio) * ops.cast(near, "float32")
        owners, owned = self.owners(truth, claims), ops.cast(ops.max(claims, axis=1) > 0, "float32")

        fit = complete_iou(y_pred[..., :4], owners[..., :4])
        naming = _cross_entropy(ops.one_hot(ops.cast(owners[..., 4], "int32"), classes), y_pred[..., 5:])
        # The published gains are 0.05, 1 and 0.5, for 80 classes and 640 pixels.
        each = owned * (0.05 * (1 - fit) + 0.5 * classes / 80 * ops.mean(naming, axis=-1))
        sums, counts = (whole(ops.matmul(ops.sum(x, axis=0, keepdims=True), self.by_level)) for x in (each, owned))
        weights = (np.array(self.BALANCE) / self.by_level.sum(axis=0))[self.levels] * math.prod(self.size) / 640**2
        objectness = _cross_entropy(ops.stop_gradient(ops.relu(fit)) * owned, y_pred[..., 4]) * weights.astype(
            "float32"
        )
        return ops.sum(sums / ops.maximum(counts, 1)) + ops.mean(ops.sum(objectness, axis=1))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "anchors": self.anchors}
