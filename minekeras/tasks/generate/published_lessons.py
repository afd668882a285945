"""The training of the papers' generators, on whole images."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.steps.lesson import Batch
from minekeras.tasks.generate.conditions import whole_inputs
from minekeras.tasks.generate.lesson import AdversarialLesson, mirrored
from minekeras.tasks.generate.losses import CROSS_ENTROPY, HINGE, PENALTY, WASSERSTEIN, Game, gradient_penalty
from minekeras.tasks.generate.models import critic

DICE = 7  # Random numbers for each image: six for its augmentation, and the gradient penalty's.


def diff_augment(images: tf.Tensor, layout: tf.Tensor, dice: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Brightness, contrast, a shift and a cutout that gradients pass through, each set by `dice` from 0 to 1.

    The critic sees real and generated images only so, and cannot learn a few hundred by heart ("Differentiable
    Augmentation for Data-Efficient GAN Training"). The layout moves with its image.
    """
    side, throws = images.shape[1], tf.unstack(dice[:, :6, None, None], axis=1)
    mean = tf.reduce_mean(images, (1, 2, 3), keepdims=True)
    images = (images - mean) * (throws[0][..., None] + 0.5) + mean + (throws[1][..., None] - 0.5)
    places, both = tf.range(side, dtype=tf.float32), tf.concat([images, layout], 3)
    for throw in throws[2:4]:
        shift = tf.cast(places - places[:, None] == tf.round((throw - 0.5) * side / 4), tf.float32)
        both = tf.einsum("nij,njwc->nwic", shift, both)
    kept = tf.abs(places[:, None] - throws[4] * side) > side / 4
    kept |= tf.abs(places - throws[5] * side) > side / 4
    return both[..., :3] * tf.cast(kept, tf.float32)[..., None], both[..., 3:]


class ImprovedLesson(AdversarialLesson):
    """WGAN-GP, with one step of the critic for each of the generator's."""

    betas = (0.5, 0.999)
    fixed: tuple[tuple[str, Any], ...] = ()  # The critic's switches that the model's name settles.

    @property
    def game(self) -> Game:
        return WASSERSTEIN if self.settings.options.get("wgan", True) else CROSS_ENTROPY

    def make_critic(self) -> keras.Model:
        switches = {**self.settings.switches, **dict(self.fixed), "batch_norm": self.game is CROSS_ENTROPY}
        return critic(len(self.manifest.classes), self.manifest.preprocessing["square"], **switches)

    def example(self, index: int, rng: np.random.Generator) -> list[np.ndarray]:
        image, boxes = self.cache[index]
        image, boxes = mirrored((image, boxes), rng)
        return [image, *whole_inputs(boxes, len(self.manifest.classes), len(image), rng), rng.random(DICE, np.float32)]

    def _shown(self, images: tf.Tensor, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """Images from 0 to 255 and their layout, as the critic gets them."""
        images = tf.cast(images, tf.float32) / 127.5 - 1
        augmented = self.settings.options.get("diff_augment", True)
        return diff_augment(images, batch[2], batch[3]) if augmented else (images, batch[2])

    def _score(self, images: tf.Tensor, layout: tf.Tensor) -> tf.Tensor:
        return tf.cast(self.critic([images, layout], training=True), tf.float32)

    def critic_loss(self, batch: Batch) -> tf.Tensor:
        real, layout = self._shown(batch[0], batch)
        fake = tf.stop_gradient(self._shown(self.live(list(batch[1:3]), training=True), batch)[0])
        loss = self.game.critic(self._score(real, layout), self._score(fake, layout))
        if self.game is WASSERSTEIN:
            loss += PENALTY * gradient_penalty(lambda x: self._score(x, layout), real, fake, batch[3][:, -1])
        return loss

    def loss(self, batch: Batch) -> tf.Tensor:
        return self.game.generator(self._score(*self._shown(self.live(list(batch[1:3]), training=True), batch)))


class DcganLesson(ImprovedLesson):
    """The improved DCGAN with all four changes off."""

    game = CROSS_ENTROPY
    fixed = (("dense", False), ("residual", False), ("attention", False))


class SaganLesson(ImprovedLesson):
    """Hinge loss, with a critic that learns four times as fast as the generator."""

    game = HINGE
    betas, critic_pace = (0.0, 0.9), 4.0
    fixed = (("dense", False), ("spectral", True))
