"""The loss that segmenters train with."""

import keras
from keras import KerasTensor, ops

from minekeras.errors import UserError
from minekeras.networks.layers import serializable
from minekeras.networks.replicas import whole


@serializable
class CrossEntropyDice(keras.losses.Loss):
    """Cross-entropy plus one minus the soft Dice coefficient, over the whole batch.

    `y_true` holds class indices (N, H, W) and `y_pred` logits (N, H, W, classes). A pixel whose index is no class,
    such as 255, counts in neither term. Dice is (2 sum(p t) + 1) / (sum(p) + sum(t) + 1), averaged over the classes
    that the batch shows; it keeps small classes from being drowned.
    """

    def call(self, y_true: KerasTensor, y_pred: KerasTensor) -> KerasTensor:
        classes = y_pred.shape[-1]
        if classes < 2 or tuple(y_true.shape[3:]) not in ((), (1,)):
            raise UserError(
                f"this loss takes class indices (N, H, W) and logits for two or more classes, "
                f"not {y_true.shape} and {y_pred.shape}"
            )
        # Classes go first: reducing a short last axis is several times slower on a CPU.
        logits = ops.transpose(ops.reshape(y_pred, (-1, classes)))
        indices = ops.expand_dims(ops.arange(classes, dtype=y_true.dtype), 1)
        truth = ops.cast(ops.equal(ops.reshape(y_true, (1, -1)), indices), logits.dtype)
        counted, true_area = ops.sum(truth, axis=0), ops.sum(truth, axis=1)

        logits = logits - ops.stop_gradient(ops.max(logits, axis=0))
        odds = ops.exp(logits)
        total = ops.sum(odds, axis=0)
        entropy, probability = ops.sum(counted * ops.log(total)) - ops.sum(truth * logits), odds * (counted / total)
        sums = [entropy, ops.sum(probability * truth, axis=1), ops.sum(probability, axis=1), true_area]
        entropy, overlap, area, true_area = whole(sums)

        cross_entropy = entropy / ops.maximum(ops.sum(true_area), 1)
        dice = (2 * overlap + 1) / (area + true_area + 1)
        shown = ops.minimum(true_area, 1)
        return cross_entropy + ops.sum(shown * (1 - dice)) / ops.maximum(ops.sum(shown), 1)
