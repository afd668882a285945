"""What the training of every generator has in common."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.networks.calls import KerasNetwork
from minekeras.networks.training_layers import for_training
from minekeras.runs.manifest import Manifest
from minekeras.steps.averaged import AveragedLesson
from minekeras.steps.lesson import Batch
from minekeras.tasks import task_spec
from minekeras.tasks.detect.augment import Scene, move_boxes, scaled_scene
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.generate.models.published import WIDTH
from minekeras.tasks.generate.predictor import GeneratePredictor
from minekeras.tasks.generate.previews import Previews

PASS_VALUES = 2 * 512**2 * WIDTH


def mirrored(scene: Scene, rng: np.random.Generator) -> Scene:
    """The scene, flipped along each axis half of the time."""
    (image, boxes), flips = scene, rng.choice((-1, 1), 2)
    matrix = np.column_stack([np.diag(flips), (flips < 0) * image.shape[1::-1]])
    return image[:: flips[1], :: flips[0]], move_boxes(boxes, matrix)


class AdversarialLesson(AveragedLesson[BoxedImage]):
    """Trains the generator against `critic`, in turns."""

    betas = (0.0, 0.99)
    critic_pace = 1.0  # Its learning rate over the generator's.

    def __init__(self, model: keras.Model, manifest: Manifest, samples: Sequence[BoxedImage], scratch: Path) -> None:
        super().__init__(model, manifest, samples, scratch)
        square = manifest.preprocessing["square"]
        self.size = (square, square) if square else tuple(manifest.preprocessing["frame"])
        if square:
            self.limit_passes(PASS_VALUES // (square**2 * self.settings.switches.get("width", WIDTH)))
        self.cache = self.cached(self.prepare)
        self.previews = Previews(manifest, samples)
        self.painter = self._painter(model)

    @staticmethod
    def builder_arguments(manifest: Manifest) -> dict[str, Any]:
        square = manifest.preprocessing["square"]
        facts = {"classes": len(manifest.classes), "grey": manifest.preprocessing["grey"]}
        return {**facts, "size": square} if square else facts

    @abstractmethod
    def make_critic(self) -> keras.Model:
        """The critic, with random weights."""

    @abstractmethod
    def example(self, index: int, rng: np.random.Generator) -> list[np.ndarray]:
        """A real image, and the generator's inputs for one like it."""

    @abstractmethod
    def critic_loss(self, batch: Batch) -> tf.Tensor:
        """The critic's mean loss. `loss` is the generator's."""

    def prepare(self, index: int) -> Sequence[np.ndarray]:
        """What is kept of a sample between epochs."""
        return scaled_scene(self.samples[index], *self.size)

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        return tuple(map(np.stack, zip(*(self.example(index, rng) for index in indices), strict=True)))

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

    def step(self, batch: Batch, progress: tf.Tensor) -> dict[str, tf.Tensor]:
        losses = {
            "critic_loss": self.descend(self.optimizers[1], self.critic.trainable_weights, self.critic_loss, batch),
            "generator_loss": self.descend(self.optimizers[0], self.live.trainable_weights, self.loss, batch),
        }
        self.follow(self.settings.options.get("average", True))
        return losses

    def settle(self) -> None:
        self.previews.add(int(self.optimizers[0].iterations.numpy()), self.painter)

    def figures(
        self, model: keras.Model, validation: Sequence[BoxedImage], scores: dict[str, Any]
    ) -> Iterable[tuple[np.ndarray, str]]:
        return self.previews.figures(self._painter(model), validation)

    def _painter(self, model: keras.Model) -> GeneratePredictor:
        return GeneratePredictor(task_spec("generate").task(), self.manifest, KerasNetwork(model), {})
