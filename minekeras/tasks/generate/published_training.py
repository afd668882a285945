"""The training of the papers' generators, on whole images."""

from dataclasses import replace
from typing import Any

import keras
import tensorflow as tf

from minekeras.runs.manifest import Manifest
from minekeras.steps.pipeline import Batch
from minekeras.steps.training import Training
from minekeras.tasks.generate.losses import CROSS_ENTROPY, HINGE, PENALTY, WASSERSTEIN, Game, gradient_penalty
from minekeras.tasks.generate.models import critic
from minekeras.tasks.generate.models.published import WIDTH
from minekeras.tasks.generate.pipeline import WholePipeline
from minekeras.tasks.generate.training import GanCalibration, GanStep, builder_arguments

PASS_VALUES = 2 * 512**2 * WIDTH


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


class ImprovedStep(GanStep):
    """WGAN-GP, with one step of the critic for each of the generator's."""

    targets: tuple[str, ...] = ("image", "dice")
    betas = (0.5, 0.999)
    fixed: tuple[tuple[str, Any], ...] = ()  # The critic's switches that the model's name settles.

    @property
    def game(self) -> Game:
        return WASSERSTEIN if self.options.get("wgan", True) else CROSS_ENTROPY

    def make_critic(self) -> keras.Model:
        switches = {**self.settings.switches, **dict(self.fixed), "batch_norm": self.game is CROSS_ENTROPY}
        return critic(len(self.manifest.classes), self.model.output_shape[1], **switches)

    def micro_batch(self, batch: Batch) -> int:
        return max(1, PASS_VALUES // (self.model.output_shape[1] ** 2 * self.settings.switches.get("width", WIDTH)))

    def _shown(self, images: tf.Tensor, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """Images from 0 to 255 and their layout, as the critic gets them."""
        images = tf.cast(images, tf.float32) / 127.5 - 1
        augmented = self.options.get("diff_augment", True)
        return diff_augment(images, batch[0][1], batch[1]["dice"]) if augmented else (images, batch[0][1])

    def _score(self, images: tf.Tensor, layout: tf.Tensor, training: bool = True) -> tf.Tensor:
        return tf.cast(self.critic([images, layout], training=training), tf.float32)

    def critic_loss(self, batch: Batch) -> tf.Tensor:
        real, layout = self._shown(batch[1]["image"], batch)
        fake = tf.stop_gradient(self._shown(self.forward(batch, True), batch)[0])
        loss = self.game.critic(self._score(real, layout), self._score(fake, layout))
        if self.game is WASSERSTEIN:
            loss += PENALTY * gradient_penalty(lambda x: self._score(x, layout), real, fake, batch[1]["dice"][:, -1])
        return loss

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        return self.game.generator(self._score(*self._shown(self.forward(batch, training), batch), training))


class DcganStep(ImprovedStep):
    """The improved DCGAN with all four changes off."""

    game = CROSS_ENTROPY
    fixed = (("dense", False), ("residual", False), ("attention", False))


class SaganStep(ImprovedStep):
    """Hinge loss, with a critic that learns four times as fast as the generator."""

    game = HINGE
    betas, critic_pace = (0.0, 0.9), 4.0
    fixed = (("dense", False), ("spectral", True))


def _adapt(network: keras.Model, manifest: Manifest) -> None:
    plan, side = manifest.preprocessing, network.output_shape[1]
    plan.update(square=side, frame=[max(1, round(each * side / max(plan["frame"]))) for each in plan["frame"]])


IMPROVED_DCGAN = Training(WholePipeline, ImprovedStep, GanCalibration, builder_arguments, _adapt)
DCGAN, SAGAN = replace(IMPROVED_DCGAN, step=DcganStep), replace(IMPROVED_DCGAN, step=SaganStep)
