"""The training of `lite`, on crops."""

from collections.abc import Sequence

import cv2
import keras
import numpy as np
import tensorflow as tf

from minekeras.steps.lesson import Batch
from minekeras.tasks.generate.conditions import TONE, patch_inputs, tone_of
from minekeras.tasks.generate.lesson import AdversarialLesson, mirrored
from minekeras.tasks.generate.losses import HINGE
from minekeras.tasks.generate.models.small import WIDTH, patch_critic

CROP = 80
AIMED = 0.5  # The share of crops that are put on a box.
MATCHING = 5.0


class PatchLesson(AdversarialLesson):
    """Hinge loss on patches. The generator also matches the critic's mean features of the real crop of its layout."""

    def make_critic(self) -> keras.Model:
        return patch_critic(len(self.manifest.classes), self.settings.switches.get("width", WIDTH))

    def prepare(self, index: int) -> Sequence[np.ndarray]:
        image, boxes = super().prepare(index)
        return image, boxes, tone_of(image)

    def example(self, index: int, rng: np.random.Generator) -> list[np.ndarray]:
        image, boxes, tone = self.cache[index]
        (image, boxes), size = mirrored((image, boxes), rng), np.array(self.size)
        crop = np.maximum(np.minimum(self.settings.options.get("crop", CROP), size) // 16 * 16, 16)
        box = boxes[rng.integers(len(boxes))] if len(boxes) and rng.random() < AIMED else np.r_[0, 0, size]
        left, top = np.clip(rng.uniform(box[:2], box[2:4]) - crop / 2, 0, np.maximum(size - crop, 0)).astype(int)
        piece = np.ascontiguousarray(image[top : top + crop[1], left : left + crop[0]])
        piece = cv2.copyMakeBorder(piece, 0, crop[1] - len(piece), 0, crop[0] - piece.shape[1], cv2.BORDER_REFLECT)
        return [piece, *patch_inputs(boxes - [left, top, left, top, 0], tone, len(self.manifest.classes), crop, rng)]

    def _judge(self, images: tf.Tensor, batch: Batch) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        """The critic's maps of scores, and of features."""
        tone = batch[3][:, None, None, :TONE]
        standard = (tf.cast(images, tf.float32) - tone[..., :-1]) / tone[..., -1:]
        maps = self.critic([standard, *batch[2:]], training=True)
        return [tf.cast(each, tf.float32) for each in maps[: len(maps) // 2]], maps[len(maps) // 2 :]

    def critic_loss(self, batch: Batch) -> tf.Tensor:
        fake = tf.stop_gradient(self.live(list(batch[1:]), training=True))
        return tf.add_n(
            list(map(HINGE.critic, self._judge(batch[0], batch)[0], self._judge(fake, batch)[0], strict=True))
        )

    def loss(self, batch: Batch) -> tf.Tensor:
        scores, features = self._judge(self.live(list(batch[1:]), training=True), batch)
        loss = tf.add_n(list(map(HINGE.generator, scores)))
        for found, wanted in zip(features, self._judge(batch[0], batch)[1], strict=True):
            gap = tf.reduce_mean(tf.cast(found - tf.stop_gradient(wanted), tf.float32), (1, 2))
            loss += MATCHING * tf.reduce_mean(tf.abs(gap))
        return loss
