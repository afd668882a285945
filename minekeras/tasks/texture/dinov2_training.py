"""Training `dinov2`. The transformer stays frozen, and the head is solved anew after each batch of its features."""

import keras
import numpy as np
from keras import KerasTensor, ops

from minekeras.networks import replicas
from minekeras.steps.classifier import ClassifierStep, SmoothedCrossEntropy
from minekeras.steps.pipeline import Batch, Pipeline
from minekeras.steps.step import Logs
from minekeras.steps.teacher import fill_dinov2
from minekeras.steps.training import Training, class_count
from minekeras.tasks.texture.data import Patch
from minekeras.tasks.texture.discriminant import discriminant, moments
from minekeras.tasks.texture.models.large import FEATURES
from minekeras.tasks.texture.pipeline import class_indices, in_turns, mirrored, with_noise
from minekeras.tasks.texture.predictor import prepared
from minekeras.tasks.texture.sweep import training_noise
from minekeras.tasks.texture.training import TextureCalibration, adapt


class FrozenPipeline(Pipeline[Patch]):
    """Whole images. The classes take turns, so a budget that ends within the first epoch has seen all of them."""

    def setup(self) -> None:
        self.truth = class_indices(self.samples, self.manifest)

    def _order(self, epoch: int) -> np.ndarray:
        return in_turns(self.truth, np.random.default_rng([self.manifest.seed, 0, epoch]))

    def _example(self, index: int, rng: np.random.Generator) -> np.ndarray:
        image = self.samples[index].read()
        if self.training:
            image = mirrored(image, rng) if self.options.get("augment", True) else image
            image = training_noise(image, rng) if with_noise(self.manifest) else image
        return prepared(image, self.manifest.preprocessing)

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        return np.stack([self._example(index, rng) for index in indices]), self.truth[indices]


class DiscriminantStep(ClassifierStep):
    """Adds a batch to the sums of all so far, and makes the head their linear discriminant. It needs no gradient."""

    def setup(self) -> None:
        self.head = self.model.get_layer("head")
        self.describe = keras.Model(self.model.input, self.model.get_layer(FEATURES).output)
        self.sums = keras.Variable("zeros", (sum(self.head.kernel.shape),) * 2, "float32", trainable=False)

    def default_loss(self) -> keras.Loss:
        return SmoothedCrossEntropy()

    def make_optimizers(self) -> list[keras.Optimizer]:
        return []

    @property
    def variables(self) -> list[keras.Variable]:
        return [*super().variables, self.sums]

    def train_step(self, batch: Batch) -> Logs:
        features: KerasTensor = self.describe(ops.cast(batch[0], "float32"))
        loss = self.apply_loss(batch[1], ops.cast(self.head(features), "float32"))
        self.sums.assign(self.sums + replicas.whole(moments(features, batch[1], self.head.units)))
        for variable, value in zip(self.head.weights, discriminant(self.sums.value, self.head.units), strict=True):
            variable.assign(value)
        return {"loss": loss}


class FrozenCalibration(TextureCalibration):
    """The sweep of noise takes fewer images, as each is slow."""

    swept = 24


DINOV2 = Training(
    FrozenPipeline,
    DiscriminantStep,
    FrozenCalibration,
    lambda manifest: {
        **class_count(manifest),
        "input_shape": (*manifest.preprocessing["frame"][::-1], 3),
        "grey": manifest.preprocessing["grey"],
    },
    adapt,
    start=lambda model, manifest: fill_dinov2(model, manifest.settings.options),
)
