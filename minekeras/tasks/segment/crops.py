"""The batches and the training step that all segmenters share."""

from abc import abstractmethod
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.imaging.scaling import resize, working_size
from minekeras.networks.layers import CropLike
from minekeras.steps.pipeline import Batch, Pipeline, stacked
from minekeras.steps.step import EmaStep
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.data import LabelledImage
from minekeras.tasks.segment.losses import CrossEntropyDice
from minekeras.tasks.segment.masks import IGNORE
from minekeras.tasks.segment.predictor import resize_mask

CROP = 224


def first_layer(model: keras.Model) -> keras.Layer:
    """Where a segmenter begins, behind whatever is in front of it. A user's own is padded first."""
    layers = {layer.name: layer for layer in model.layers}
    return layers.get("normalise") or layers["pad"]


def _last_scaling(model: keras.Model) -> keras.Layer | None:
    return next((layer for layer in model.layers if layer.name == "head_scale"), None)


class CropPipeline[L: LabelledImage](Pipeline[L]):
    """Crops of frames at the working size, or to validate whole frames, and their labels."""

    def setup(self) -> None:
        self.coding, self.size = Coding(**self.manifest.labels), self.manifest.preprocessing["size"]
        width, height = self.manifest.preprocessing["frame"]
        self.frame = working_size(width, height, self.size)
        self.crop = -(-self.options.get("crop", min(CROP, max(self.frame))) // 32) * 32
        self.stride = scale.size[0] if self.coarse and (scale := _last_scaling(self.model)) else 1
        self.cache = self.cached(self.prepare)

    @abstractmethod
    def prepare(self, index: int) -> tuple[np.ndarray, ...]:
        """A frame, its labels, and the points that crops are aimed at."""

    @abstractmethod
    def example(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """An augmented crop of a sample, and its labels."""

    def whole(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A sample as it is, but for a size that all share."""
        (image, labels, _), size = self.cache[index], [max(1, round(side / 32)) * 32 for side in self.frame]
        return resize(image, *size), resize_mask(labels, *size)

    @property
    def examples(self) -> int:
        """An epoch takes about as many pixels from each frame as the frame has."""
        return len(self.samples) * max(1, round(self.frame[0] * self.frame[1] / self.crop**2) * self.training)

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        return stacked([self.example(i % len(self.samples), rng) if self.training else self.whole(i) for i in indices])


def _bare(model: keras.Model) -> tuple[keras.Model, keras.Model]:
    """The segmenter without what is in front of it: whole, and also without the last scaling of its logits."""
    image, scale = first_layer(model).input, _last_scaling(model)
    full = keras.Model(image, CropLike()([model.get_layer("logits").input[0], image]))
    return full, keras.Model(image, scale.input) if scale else full


class SegmenterStep(EmaStep):
    """Leaves out what is in front of the segmenter and, for coarse labels, the last scaling of its logits.

    The weights are averaged only with the option `average`.
    """

    def setup(self) -> None:
        if self.options.get("average"):
            super().setup()
        self.full, self.coarse = _bare(self.live)
        self.averaged = (self.full, self.coarse) if self.live is self.model else _bare(self.model)

    def update_ema(self) -> None:
        if self.live is not self.model:
            super().update_ema()

    def default_loss(self) -> keras.Loss:
        return CrossEntropyDice()

    def default_metrics(self) -> list[Any]:
        return [keras.metrics.MeanIoU(len(self.manifest.classes), "miou", ignore_class=IGNORE, sparse_y_pred=False)]

    def forward(self, batch: Batch, training: bool) -> tf.Tensor:
        full, coarse = (self.full, self.coarse) if training else self.averaged
        network = full if batch[0].shape[1] == batch[1].shape[1] else coarse
        return tf.cast(network(tf.cast(batch[0], tf.float32), training=training), tf.float32)
