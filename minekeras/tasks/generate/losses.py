"""Adversarial losses, as pairs: the critic's of its scores for real and generated images, and the generator's."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf
from keras import KerasTensor, ops

PENALTY = 15.0  # Lambda in Table 4.


class Game(NamedTuple):
    """What each side minimises."""

    critic: Callable[[KerasTensor, KerasTensor], KerasTensor]
    generator: Callable[[KerasTensor], KerasTensor]


CROSS_ENTROPY = Game(
    lambda real, fake: ops.mean(ops.softplus(-real)) + ops.mean(ops.softplus(fake)),
    lambda fake: ops.mean(ops.softplus(-fake)),
)
WASSERSTEIN = Game(lambda real, fake: ops.mean(fake) - ops.mean(real), lambda fake: -ops.mean(fake))
HINGE = Game(lambda real, fake: ops.mean(ops.relu(1 - real)) + ops.mean(ops.relu(1 + fake)), WASSERSTEIN.generator)


def gradient_penalty(
    critic: Callable[[tf.Tensor], tf.Tensor], real: tf.Tensor, fake: tf.Tensor, mix: tf.Tensor
) -> tf.Tensor:
    """E[(|grad D(x)| - 1)^2] at x = mix real + (1 - mix) fake, with one `mix` for each image (Eq. 1)."""
    between = fake + tf.reshape(mix, (-1, 1, 1, 1)) * (real - fake)
    with tf.GradientTape() as tape:
        tape.watch(between)
        scores = critic(between)
    slopes = tf.sqrt(tf.reduce_sum(tf.square(tape.gradient(scores, between)), (1, 2, 3)) + 1e-12)
    return tf.reduce_mean(tf.square(slopes - 1))
