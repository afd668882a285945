"""The losses of RCEAU-Net's paper and of `lite`, and their metric."""

from typing import Any

import keras
from keras import KerasTensor, ops

from minekeras.errors import UserError
from minekeras.networks.layers import serializable
from minekeras.tasks.segment.losses import CrossEntropyDice
from minekeras.tasks.segment.masks import IGNORE


def _terms(y_true: KerasTensor, y_pred: KerasTensor) -> tuple[KerasTensor, ...]:
    """The beam's logit, the truth, where it counts, and each pixel's cross-entropy."""
    if y_pred.shape[-1] > 2 or len(y_true.shape) != 3:
        raise UserError(
            f"this loss takes masks (N, H, W) and logits (N, H, W, 1 or 2), not {y_true.shape} and {y_pred.shape}. "
            "laser's lite has a loss and labels of its own: BeamAndCentreLoss, and make_dataset(model=...)"
        )
    logit = y_pred[..., -1] - (y_pred[..., 0] if y_pred.shape[-1] > 1 else 0)
    truth, counted = ops.cast(ops.equal(y_true, 1), logit.dtype), ops.cast(y_true <= 1, logit.dtype)
    return logit, truth, counted, ops.softplus(logit) - truth * logit


def struct_weights(truth: KerasTensor) -> KerasTensor:
    """Eq. 4, mended: 1 + 5 |mean of X over 31x31 - X|, for float masks X of (N, H, W)."""
    pooled = ops.pad(truth, [(0, 0), (16, 15), (16, 15)])
    for _ in range(2):  # Running sums make the cost independent of the window's size.
        sums = ops.cumsum(pooled, axis=1)
        pooled = ops.transpose(sums[:, 31:] - sums[:, :-31], (0, 2, 1)) / 31
    return 1 + 5 * ops.abs(pooled - truth)


@serializable
class BeamCrossEntropy(keras.losses.Loss):
    """Eq. 1, as a mean over pixels. The arguments are those of `StructLoss`."""

    def call(self, y_true: KerasTensor, y_pred: KerasTensor) -> KerasTensor:
        *_, counted, entropy = _terms(y_true, y_pred)
        return ops.sum(counted * entropy, axis=(1, 2)) / ops.maximum(ops.sum(counted, axis=(1, 2)), 1)


@serializable
class StructLoss(keras.losses.Loss):
    """Eq. 3: cross-entropy plus one minus the soft IoU, both weighted by `struct_weights`.

    Eq. 4 as printed gives negative weights, so these are those of the loss that it cites ("PraNet: Parallel Reverse
    Attention Network for Polyp Segmentation"). `y_true` is (N, H, W) with 1 on beams; values above 1 do not count.
    `y_pred` holds the beam's logit (N, H, W, 1), or those of background and beam.
    """

    def call(self, y_true: KerasTensor, y_pred: KerasTensor) -> KerasTensor:
        logit, truth, counted, entropy = _terms(y_true, y_pred)
        weight, probability = counted * struct_weights(truth), ops.sigmoid(logit)

        def total(values: KerasTensor | float) -> KerasTensor:
            return ops.sum(weight * values, axis=(1, 2))

        shared = total(probability * truth)
        return (
            total(entropy) / ops.maximum(total(1.0), 1) + 1 - (shared + 1) / (total(probability + truth) - shared + 1)
        )


@serializable
class BeamAndCentreLoss(keras.losses.Loss):
    """`lite`'s loss: the beam's logit and the centre band's, each against the background's by `CrossEntropyDice`."""

    def call(self, y_true: KerasTensor, y_pred: KerasTensor) -> KerasTensor:
        if y_pred.shape[-1] != 3 or tuple(y_true.shape[3:]) != (2,):
            raise UserError(
                f"this loss takes labels (N, H, W, 2) and logits (N, H, W, 3), not {y_true.shape} and {y_pred.shape}. "
                "It is for laser's lite, with make_dataset(model=...)"
            )
        background, *outputs = ops.unstack(y_pred, axis=-1)
        terms = zip(ops.unstack(y_true, axis=-1), outputs, (0.5, 1.0), strict=True)
        return sum(weight * CrossEntropyDice()(truth, ops.stack([background, own], -1)) for truth, own, weight in terms)


@serializable
class BeamIoU(keras.metrics.IoU):
    """The IoU of the beams' mask, for the labels and logits of any laser model."""

    def __init__(self, name: str = "iou", **_: Any) -> None:
        super().__init__(2, [1], name, ignore_class=IGNORE, sparse_y_pred=False)

    def update_state(self, y_true: KerasTensor, y_pred: KerasTensor, sample_weight: Any = None) -> KerasTensor:
        return super().update_state(y_true[..., 0] if len(y_true.shape) > 3 else y_true, y_pred[..., :2], sample_weight)
