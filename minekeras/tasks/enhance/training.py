"""The training half of `enhance`, but for the Retinex models."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.networks.blocks import at_any_size
from minekeras.steps.pipeline import Batch
from minekeras.steps.step import InternalLoss, TrainStep
from minekeras.steps.training import Training
from minekeras.tasks.enhance.losses import L1Ssim, psnr
from minekeras.tasks.enhance.models.small import CELL, tone_curve
from minekeras.tasks.enhance.pipeline import CurvePipeline, EnhancePipeline, LitePipeline
from minekeras.tasks.enhance.views import THUMBNAIL, View


class EnhanceStep(TrainStep):
    """Compares the result with the reference."""

    def default_loss(self) -> keras.Loss:
        return L1Ssim()

    def default_metrics(self) -> list[Any]:
        return [psnr]


class CurveStep(EnhanceStep):
    """Fits the exponent of `gamma` and `clahe`."""

    targets = ("wanted", "dark")

    def default_loss(self) -> keras.Loss:
        return InternalLoss(name="rms_error_of_dark_frames")

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        self.update_metrics(wanted := batch[1]["wanted"], result := self.forward(batch, training))
        errors = tf.reduce_mean(tf.square((result - wanted) / 255), (1, 2, 3))
        return tf.reduce_mean(batch[1]["dark"] * tf.sqrt(errors + 1e-8))


def _at_cells(maps: tf.Tensor, box: tf.Tensor, cells: int) -> tf.Tensor:
    """Sample thumbnail-sized maps bilinearly at the centres of a crop's cells."""
    centres, grid = (np.arange(cells, dtype=np.float32) + 0.5) / cells, np.arange(THUMBNAIL, dtype=np.float32)

    def weights(axis: int) -> tf.Tensor:
        start, end = box[:, axis, None], box[:, axis + 2, None]
        places = tf.clip_by_value((start + (end - start) * centres) * THUMBNAIL - 0.5, 0, THUMBNAIL - 1)
        return tf.nn.relu(1 - tf.abs(places[..., None] - grid))

    return tf.einsum("nxw,nywc->nyxc", weights(0), tf.einsum("nyh,nhwc->nywc", weights(1), maps))


class LiteStep(EnhanceStep):
    """The tone network learns from whole thumbnails, and the detail network, by `loss`, from crops of the same views.

    How bright a reference was taken is partly chance, and that error would drown the detail network's gradient. So
    in training, and only there, the crop's target is brought to the brightness that the tone network chose.
    """

    targets = View._fields[1:]

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        view = View(batch[0], **batch[1])
        maps, summary = self.model.get_layer("tone")(view.low_thumbnail, training=training)
        maps = tf.cast(maps, tf.float32)
        toned = tone_curve(view.low_thumbnail, maps)
        chosen, true = (tf.reduce_mean(each, (1, 2), keepdims=True) + 1 for each in (toned, view.wanted_thumbnail))
        target = tf.minimum(view.wanted * tf.stop_gradient(chosen / true), 255)

        inputs = [view.low, _at_cells(maps, view.box, view.low.shape[1] // CELL), summary]
        result = tf.cast(self.model.get_layer("detail")(inputs, training=training), tf.float32)
        return tf.reduce_mean(tf.abs(toned - view.wanted_thumbnail)) / 255 + self.apply_loss(target, result)


TRAINING = Training(EnhancePipeline, EnhanceStep, assemble=lambda network, manifest: at_any_size(network))
LITE = Training(LitePipeline, LiteStep)
CURVE = Training(CurvePipeline, CurveStep)
