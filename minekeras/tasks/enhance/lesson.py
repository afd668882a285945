"""The training half of `enhance`."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import keras
import numpy as np
import tensorflow as tf

from minekeras.imaging.scaling import shrink
from minekeras.io.images import read_image
from minekeras.runs.manifest import Manifest
from minekeras.steps.lesson import Batch, Lesson
from minekeras.tasks.enhance.data import Pair
from minekeras.tasks.enhance.losses import ssim
from minekeras.tasks.enhance.models.small import CELL, tone_curve
from minekeras.tasks.enhance.predictor import prepared
from minekeras.tasks.enhance.views import THUMBNAIL, View, random_view, with_overviews

CROP, SIZE = 80, 2048


class EnhanceLesson(Lesson[Pair]):
    """Batches of `View`s. Images are only scaled down if they are huge, since scaling changes their noise."""

    def __init__(self, model: keras.Model, manifest: Manifest, samples: Sequence[Pair], scratch: Path) -> None:
        super().__init__(model, manifest, samples, scratch)
        self.crop = -(-self.settings.options.get("crop", CROP) // 16) * 16
        self.cache = self.cached(self._prepare)

    def _prepare(self, index: int) -> list[np.ndarray]:
        paths = (self.samples[index].normal, self.samples[index].low)
        return with_overviews(
            [shrink(read_image(path), self.settings.size or SIZE) for path in paths if path], self.crop
        )

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        degrade = self.settings.options.get("degrade", True)
        views = [random_view(list(self.cache[index]), self.crop, degrade, rng) for index in indices]
        return tuple(np.stack(field) for field in zip(*views, strict=True))


class CurveLesson(EnhanceLesson):
    """Fits the exponent of `gamma` and `clahe` on thumbnails."""

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        # A fixed curve cannot tell a dark frame from a lit one, so it is fitted to the dark ones alone.
        views = [random_view(list(self.cache[index]), self.crop, False, rng) for index in indices]
        lows = [prepared(cv2.convertScaleAbs(view.low_thumbnail), self.manifest.preprocessing) for view in views]
        wanted = [view.wanted_thumbnail for view in views]
        dark = [not np.array_equal(view.low_thumbnail, view.wanted_thumbnail) for view in views]
        return np.array(lows, np.float32), np.array(wanted, np.float32), np.array(dark, np.float32)

    def loss(self, batch: Batch) -> tf.Tensor:
        low, wanted, dark = batch
        errors = tf.reduce_mean(tf.square((tf.cast(self.model(low), tf.float32) - wanted) / 255), (1, 2, 3))
        return tf.reduce_mean(dark * tf.sqrt(errors + 1e-8))


def _at_cells(maps: tf.Tensor, box: tf.Tensor, cells: int) -> tf.Tensor:
    """Sample thumbnail-sized maps bilinearly at the centres of a crop's cells."""
    centres, grid = (np.arange(cells, dtype=np.float32) + 0.5) / cells, np.arange(THUMBNAIL, dtype=np.float32)

    def weights(axis: int) -> tf.Tensor:
        start, end = box[:, axis, None], box[:, axis + 2, None]
        places = tf.clip_by_value((start + (end - start) * centres) * THUMBNAIL - 0.5, 0, THUMBNAIL - 1)
        return tf.nn.relu(1 - tf.abs(places[..., None] - grid))

    return tf.einsum("nxw,nywc->nyxc", weights(0), tf.einsum("nyh,nhwc->nywc", weights(1), maps))


class LiteLesson(EnhanceLesson):
    """The tone network learns from whole thumbnails, and the detail network from crops of the same views.

    How bright a reference was taken is partly chance, and that error would drown the detail network's gradient. So
    in training, and only there, the crop's target is brought to the brightness that the tone network chose.
    """

    def loss(self, batch: Batch) -> tf.Tensor:
        view = View(*batch)
        maps, summary = self.model.get_layer("tone")(view.low_thumbnail, training=True)
        maps = tf.cast(maps, tf.float32)
        toned = tone_curve(view.low_thumbnail, maps)
        chosen, true = (tf.reduce_mean(each, (1, 2), keepdims=True) + 1 for each in (toned, view.wanted_thumbnail))
        target = tf.minimum(view.wanted * tf.stop_gradient(chosen / true) / 255, 1)

        inputs = [view.low, _at_cells(maps, view.box, self.crop // CELL), summary]
        result = tf.cast(self.model.get_layer("detail")(inputs, training=True), tf.float32) / 255
        tone_loss = tf.reduce_mean(tf.abs(toned - view.wanted_thumbnail)) / 255
        return tone_loss + 0.5 * tf.reduce_mean(tf.abs(result - target)) + 0.4 * (1 - ssim(result, target, stride=4))
