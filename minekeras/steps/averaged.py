"""A lesson whose result is a moving average of the weights that it trains."""

from collections.abc import Sequence
from pathlib import Path

import keras
import tensorflow as tf

from minekeras.datasets.sample import Sample
from minekeras.runs.manifest import Manifest
from minekeras.steps.lesson import Lesson

REACH = 20  # The average reaches back over about one in this many of the steps so far.


class AveragedLesson[S: Sample](Lesson[S]):
    """Trains `live`, with the first optimiser. `model`, which is validated and saved, follows it slowly.

    That smooths a GAN's oscillation, and the statistics of batch normalisation, which jump with each small batch.
    """

    def __init__(self, model: keras.Model, manifest: Manifest, samples: Sequence[S], scratch: Path) -> None:
        self.live = keras.models.clone_model(model)
        self.live.set_weights(model.get_weights())
        super().__init__(model, manifest, samples, scratch)

    @property
    def variables(self) -> list[keras.Variable]:
        return [*super().variables, *self.live.weights]

    def follow(self, slowly: bool = True) -> None:
        """Move `model` towards `live`. Call it after each update."""
        steps = tf.cast(self.optimizers[0].iterations, tf.float32)
        share = tf.maximum(REACH / (steps + REACH - 1), 1e-3) if slowly else 1.0
        for average, weight in zip(self.model.weights, self.live.weights, strict=True):
            average.assign(average + share * (weight - average))
