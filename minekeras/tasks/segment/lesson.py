"""The training half of `segment`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.io.cache import ArrayCache
from minekeras.io.images import resize
from minekeras.networks.segmenter import coarse_model
from minekeras.runs.manifest import Manifest
from minekeras.tasks.lesson import Batch, Lesson
from minekeras.tasks.segment.augment import anchors, random_crop, refocus, relight
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.data import LabelledImage
from minekeras.tasks.segment.losses import CrossEntropyDice
from minekeras.tasks.segment.pipeline import resize_mask, working_size

CROP = 224


class SegmentLesson(Lesson[LabelledImage]):
    """Trains on crops of frames at the working size. The loss is taken before the logits are scaled up."""

    def __init__(self, model: keras.Model, manifest: Manifest, samples: Sequence[LabelledImage], scratch: Path) -> None:
        super().__init__(model, manifest, samples, scratch)
        self.coding, self.size = Coding(**manifest.labels), manifest.preprocessing["size"]
        width, height = manifest.preprocessing["frame"]
        self.frame = working_size(width, height, self.size)
        self.crop = -(-self.settings.options.get("crop", min(CROP, max(self.frame))) // 32) * 32
        self.coarse, self.stride = coarse_model(model)
        self.criterion = CrossEntropyDice()
        self.cache = ArrayCache(self._prepare, scratch)

    @staticmethod
    def builder_arguments(manifest: Manifest) -> dict[str, Any]:
        return {"classes": len(manifest.classes)}

    @property
    def examples(self) -> int:
        """An epoch takes about as many pixels from each frame as the frame has."""
        return len(self.samples) * max(1, round(self.frame[0] * self.frame[1] / self.crop**2))

    def _prepare(self, index: int) -> tuple[np.ndarray, ...]:
        sample = self.samples[index]
        size = working_size(*sample.size, self.size)
        mask = resize_mask(sample.read_mask(self.coding), *size)
        return resize(sample.read_image(), *size), mask, anchors(mask)

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        images, masks = [], []
        for index in indices:
            image, mask, aims = self.cache[index % len(self.samples)]
            image, mask = random_crop(image, mask, aims, self.crop, self.stride, rng)
            images.append(relight(refocus(image, rng), rng))
            masks.append(mask)
        return np.stack(images), np.stack(masks)

    def loss(self, batch: Batch) -> tf.Tensor:
        images, masks = batch
        return self.criterion(masks, self.coarse(tf.cast(images, tf.float32), training=True))

    def close(self) -> None:
        self.cache.close()
