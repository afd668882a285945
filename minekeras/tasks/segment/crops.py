"""What the lessons of all segmenters share."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from minekeras.imaging.scaling import working_size
from minekeras.runs.manifest import Manifest
from minekeras.steps.lesson import Lesson
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.data import LabelledImage
from minekeras.tasks.segment.models.frame import coarse_model

CROP = 224


class CropLesson[L: LabelledImage](Lesson[L]):
    """Trains on crops of frames at the working size. The loss is taken before the logits are scaled up."""

    def __init__(self, model: keras.Model, manifest: Manifest, samples: Sequence[L], scratch: Path) -> None:
        super().__init__(model, manifest, samples, scratch)
        self.coding, self.size = Coding(**manifest.labels), manifest.preprocessing["size"]
        width, height = manifest.preprocessing["frame"]
        self.frame = working_size(width, height, self.size)
        self.crop = -(-self.settings.options.get("crop", min(CROP, max(self.frame))) // 32) * 32
        self.coarse, self.stride = coarse_model(model)
        self.cache = self.cached(self.prepare)

    @abstractmethod
    def prepare(self, index: int) -> tuple[np.ndarray, ...]:
        """The arrays that `cache` keeps under this number."""

    @abstractmethod
    def example(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """An augmented crop of a sample, and its labels."""

    @property
    def examples(self) -> int:
        """An epoch takes about as many pixels from each frame as the frame has."""
        return len(self.samples) * max(1, round(self.frame[0] * self.frame[1] / self.crop**2))

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        pairs = [self.example(index % len(self.samples), rng) for index in indices]
        return tuple(np.stack(arrays) for arrays in zip(*pairs, strict=True))

    def logits(self, images: tf.Tensor) -> tf.Tensor:
        """The output for a batch of crops, in training mode and at the labels' stride."""
        return self.coarse(tf.cast(images, tf.float32), training=True)
