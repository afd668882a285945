"""The training of StyleGAN2-ADA ("Training Generative Adversarial Networks with Limited Data")."""

from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf

from minekeras.steps.pipeline import Batch
from minekeras.tasks.generate.adaptive import TARGET, augmented, draw_transforms
from minekeras.tasks.generate.conditions import noise_count
from minekeras.tasks.generate.losses import CROSS_ENTROPY
from minekeras.tasks.generate.models import style_critic
from minekeras.tasks.generate.pipeline import WholePipeline
from minekeras.tasks.generate.published_training import IMPROVED_DCGAN, ImprovedStep

SWING = 500_000  # The probability can go from 0 to 1 in this many images, or in half of a shorter run.


class StylePipeline(WholePipeline):
    """Longer noise, and the transforms of the adaptive augmentation in place of the dice."""

    def example(self, index: int, rng: np.random.Generator) -> Batch:
        (_, layout), real = super().example(index, rng)
        noise = rng.standard_normal(noise_count(len(layout)), np.float32)
        transforms = zip(StyleStep.targets[1:], draw_transforms(len(layout), rng), strict=True)
        return (noise, layout), {"image": real["image"], **dict(transforms)}


class StyleStep(ImprovedStep):
    """The cross entropy with an R1 penalty at every step. The augmentation grows as the critic grows sure of reals."""

    targets = ("image", "geometry", "colour", "throws")
    game = CROSS_ENTROPY
    betas = (0.0, 0.99)

    def setup(self) -> None:
        super().setup()
        self.probability = keras.Variable(0.0, dtype="float32", trainable=False, aggregation="mean", name="probability")

    @property
    def variables(self) -> list[keras.Variable]:
        return [*super().variables, self.probability]

    def make_critic(self) -> keras.Model:
        return style_critic(len(self.manifest.classes), self.model.output_shape[1], **self.settings.switches)

    def _shown(self, images: tf.Tensor, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        transforms = [batch[1][name] for name in self.targets[1:]]
        return augmented(tf.cast(images, tf.float32) / 127.5 - 1, batch[0][1], transforms, self.probability)

    def critic_loss(self, batch: Batch) -> tf.Tensor:
        real, layout = self._shown(batch[1]["image"], batch)
        fake = tf.stop_gradient(self._shown(self.forward(batch, True), batch)[0])
        with tf.GradientTape() as tape:
            tape.watch(real)
            scores = self._score(real, layout)
        penalty = tf.reduce_mean(tf.reduce_sum(tf.square(tape.gradient(scores, real)), (1, 2, 3)))
        gamma = 0.0002 * real.shape[1] ** 2 / self.settings.batch_size  # The paper's rule of thumb.
        return self.game.critic(scores, self._score(fake, layout)) + gamma / 2 * penalty

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        few = tf.nest.map_structure(lambda each: each[: self.micro_batch(batch)], batch)
        sureness = tf.reduce_mean(tf.sign(self._score(*self._shown(few[1]["image"], few))))
        size, steps = self.settings.batch_size, self.settings.steps
        change = tf.sign(sureness - TARGET) * max(size / SWING, 2 / steps if steps else 0)
        self.probability.assign(tf.clip_by_value(self.probability + change, 0, 1))
        return super().train_step(batch)


STYLEGAN2_ADA = replace(IMPROVED_DCGAN, pipeline=StylePipeline, step=StyleStep)
