"""The adversarial step that all generators share, and the training of `lite`."""

from functools import cached_property
from typing import Any, cast

import keras
import tensorflow as tf

from minekeras.networks.training_layers import for_training
from minekeras.runs.manifest import Manifest
from minekeras.steps.calibration import Calibration, Figures
from minekeras.steps.pipeline import Batch
from minekeras.steps.step import EmaStep, InternalLoss, Logs
from minekeras.steps.training import Training, class_count
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.generate.conditions import TONE
from minekeras.tasks.generate.losses import HINGE
from minekeras.tasks.generate.models.small import WIDTH, patch_critic
from minekeras.tasks.generate.pipeline import PatchPipeline
from minekeras.tasks.generate.predictor import GeneratePredictor
from minekeras.tasks.generate.previews import Previews

MATCHING = 5.0


class GanStep(EmaStep):
    """Trains the generator, by `compute_loss`, against `critic`, in turns."""

    loss_names = ("critic_loss", "generator_loss")
    betas = (0.0, 0.99)
    critic_pace = 1.0  # Its learning rate over the generator's.

    def make_critic(self) -> keras.Model:
        """The critic, with random weights."""
        raise NotImplementedError

    def critic_loss(self, batch: Batch) -> tf.Tensor:
        """The critic's mean loss."""
        raise NotImplementedError

    def default_loss(self) -> keras.Loss:
        return InternalLoss(name="adversarial_loss")

    def make_optimizers(self) -> list[keras.Optimizer]:
        before = keras.config.dtype_policy()
        keras.config.set_dtype_policy(self.model.layers[-1].dtype_policy)
        try:
            self.critic = for_training(self.make_critic())
        finally:
            keras.config.set_dtype_policy(before)
        betas = dict(zip(("beta_1", "beta_2"), self.betas, strict=True))
        optimizers = [self.adam(network.trainable_weights, **betas) for network in (self.live, self.critic)]
        optimizers[1].learning_rate = self.settings.learning_rate * self.critic_pace
        return optimizers

    @property
    def variables(self) -> list[keras.Variable]:
        return [*super().variables, *self.critic.weights]

    def train_step(self, batch: Batch) -> Logs:
        critic_loss = self.minimize(self.optimizers[1], self.critic, self.critic_loss, batch)
        return {"critic_loss": critic_loss, "generator_loss": super().train_step(batch)["loss"]}


class GanCalibration(Calibration[BoxedImage]):
    """Shows generated images in the report, also as training went."""

    @cached_property
    def previews(self) -> Previews:
        return Previews(self.manifest, self.training)

    def on_validation(self, step: int) -> None:
        self.previews.add(step, cast(GeneratePredictor, self.predictor))

    def figures(self, scores: dict[str, Any]) -> Figures:
        return self.previews.figures(cast(GeneratePredictor, self.predictor), self.validation)


def builder_arguments(manifest: Manifest) -> dict[str, Any]:
    """The classes, whether the images are grey, and a paper's model's size."""
    square = manifest.preprocessing["square"]
    return {**class_count(manifest), "grey": manifest.preprocessing["grey"], **({"size": square} if square else {})}


class PatchStep(GanStep):
    """Hinge loss on patches. The generator also matches the critic's mean features of the real crop of its layout."""

    def make_critic(self) -> keras.Model:
        return patch_critic(len(self.manifest.classes), self.settings.switches.get("width", WIDTH))

    def _judge(self, images: tf.Tensor, batch: Batch) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        """The critic's maps of scores, and of features."""
        tone = batch[0][2][:, None, None, :TONE]
        standard = (tf.cast(images, tf.float32) - tone[..., :-1]) / tone[..., -1:]
        maps = self.critic([standard, *batch[0][1:]], training=True)
        return [tf.cast(each, tf.float32) for each in maps[: len(maps) // 2]], maps[len(maps) // 2 :]

    def critic_loss(self, batch: Batch) -> tf.Tensor:
        fake = tf.stop_gradient(self.forward(batch, True))
        return tf.add_n(
            list(map(HINGE.critic, self._judge(batch[1], batch)[0], self._judge(fake, batch)[0], strict=True))
        )

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        scores, features = self._judge(self.forward(batch, training), batch)
        loss = tf.add_n(list(map(HINGE.generator, scores)))
        for found, wanted in zip(features, self._judge(batch[1], batch)[1], strict=True):
            gap = tf.reduce_mean(tf.cast(found - tf.stop_gradient(wanted), tf.float32), (1, 2))
            loss += MATCHING * tf.reduce_mean(tf.abs(gap))
        return loss


TRAINING = Training(PatchPipeline, PatchStep, GanCalibration, builder_arguments)
