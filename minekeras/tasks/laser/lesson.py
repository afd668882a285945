"""The training half of `laser`."""

import cv2
import numpy as np
import tensorflow as tf

from minekeras.steps.lesson import Batch
from minekeras.tasks.laser.data import LabelledFrame
from minekeras.tasks.laser.losses import BeamCrossEntropy, StructLoss
from minekeras.tasks.laser.predictor import prepared
from minekeras.tasks.laser.thinning import thin
from minekeras.tasks.segment.augment import anchors, random_crop, refocus, relight
from minekeras.tasks.segment.crops import CropLesson
from minekeras.tasks.segment.losses import CrossEntropyDice
from minekeras.tasks.segment.masks import IGNORE
from minekeras.tasks.segment.predictor import resize_mask

_CENTRE = 2  # Added to a label within the band around a beam's centre.


class LaserLesson(CropLesson[LabelledFrame]):
    """Trains the papers' models on crops, most of them drawn towards the beams."""

    def labels(self, mask: np.ndarray, width: int, height: int) -> np.ndarray:
        """What is learned of a mask, at the working size."""
        return resize_mask(mask, width, height)

    def prepare(self, index: int) -> tuple[np.ndarray, ...]:
        sample = self.samples[index]
        image = prepared(sample.read_image(), self.manifest.preprocessing)
        labels = self.labels(sample.read_mask(self.coding), image.shape[1], image.shape[0])
        return image, labels, anchors(labels)

    def example(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        frame, labels, aims = self.cache[index]
        image, labels = random_crop(frame, labels, aims, self.crop, self.stride, rng)
        return relight(refocus(image, rng), rng), labels

    def loss(self, batch: Batch) -> tf.Tensor:
        criterion = BeamCrossEntropy() if self.settings.options.get("loss") == "bce" else StructLoss()
        return criterion(batch[1], self.logits(batch[0]))


class LiteLesson(LaserLesson):
    """Trains `lite`'s two outputs, the mask and the band around each beam's centre, each against the background."""

    def labels(self, mask: np.ndarray, width: int, height: int) -> np.ndarray:
        # A beam may be thinner than a working pixel, so its centre comes from all pixels that it touches.
        touched = cv2.resize((mask == 1).view(np.uint8) * np.uint8(255), (width, height), interpolation=cv2.INTER_AREA)
        band = cv2.dilate(thin(touched > 32).astype(np.uint8), np.ones((3, 3), np.uint8))
        labels = super().labels(mask, width, height)
        return np.where(labels == IGNORE, labels, labels + _CENTRE * band)

    def loss(self, batch: Batch) -> tf.Tensor:
        labels = tf.cast(batch[1], tf.int32)
        background, *outputs = tf.unstack(tf.cast(self.logits(batch[0]), tf.float32), axis=-1)
        truths = (tf.where(labels == IGNORE, labels, each) for each in (labels % _CENTRE, labels // _CENTRE))
        pairs = zip(truths, outputs, (0.5, 1.0), strict=True)
        return sum(weight * CrossEntropyDice()(truth, tf.stack([background, own], -1)) for truth, own, weight in pairs)
