"""Training the three SVMs. scikit-learn solves them; the solution is kept as the weights of a Keras model."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from minekeras.console import counted
from minekeras.runs.manifest import Manifest
from minekeras.steps.classifier import ClassifierStep
from minekeras.steps.pipeline import Batch, Pipeline
from minekeras.steps.step import InternalLoss, Logs
from minekeras.steps.training import Training, class_count
from minekeras.tasks.texture.data import Patch
from minekeras.tasks.texture.features import ClbpHistograms
from minekeras.tasks.texture.pipeline import class_indices, in_turns, with_noise
from minekeras.tasks.texture.predictor import at_least, prepared
from minekeras.tasks.texture.sweep import training_noise
from minekeras.tasks.texture.training import TextureCalibration

MAX_VECTORS = 8000  # The kernel matrix grows with the square of this.
PENALTY = 10


class SvmPipeline(Pipeline[Patch]):
    """The trainer solves on whole images. A batch must have one size, so it holds their top left corners."""

    def setup(self) -> None:
        self.truth = class_indices(self.samples, self.manifest)

    def _image(self, index: int, rng: np.random.Generator) -> np.ndarray:
        image = prepared(self.samples[index].read(), self.manifest.preprocessing)
        return training_noise(image, rng) if self.training and with_noise(self.manifest) else image

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        side = min(self.manifest.preprocessing["frame"])
        return np.stack([at_least(self._image(i, rng), side)[:side, :side] for i in indices]), self.truth[indices]

    def singles(self) -> Iterator[tuple[np.ndarray, int]]:
        rng = np.random.default_rng(self.manifest.seed)
        chosen = np.sort(in_turns(self.truth, rng)[: self.model.get_layer("kernel").vectors])
        return counted(((self._image(i, rng), self.truth[i]) for i in chosen), "describing", len(chosen))


class SvmStep(ClassifierStep):
    """One RBF SVM for each class against the rest, on the standardised square roots of the histograms."""

    def default_loss(self) -> keras.Loss:
        return InternalLoss(name="hinge_loss")

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        self.update_metrics(batch[1], margins := self.forward(batch, training))
        return tf.reduce_mean(tf.nn.relu(1 - (2 * tf.one_hot(batch[1], margins.shape[-1]) - 1) * margins))

    def make_optimizers(self) -> list[keras.Optimizer]:
        return []

    def train_step(self, batch: Batch) -> Logs:
        return {}

    def solve(self, examples: Iterable[tuple[np.ndarray, int]]) -> None:
        codes, kernel, found = self.model.get_layer("codes"), self.model.get_layer("kernel"), []

        def images() -> Iterator[np.ndarray]:
            for image, label in islice(examples, kernel.vectors):
                found.append(label)
                yield np.asarray(image, np.uint8)

        roots = np.sqrt(
            ClbpHistograms(codes.kind, codes.radius, codes.points, full=codes.full).transform(images())
        ).astype(np.float32)
        labels, classes = np.array(found), len(self.manifest.classes)
        # The floor keeps a bin that is nearly always empty from counting as much as the others.
        scale = 1 / (roots.std(axis=0) + 0.2 * roots.std(axis=0).mean() + 1e-6)
        centres = (roots - roots.mean(axis=0)) * scale
        norm = np.sqrt(centres.var(axis=0).sum()) + 1e-6
        gram = rbf_kernel(centres / norm, gamma=1).astype(float)
        duals, biases = np.zeros((kernel.vectors, classes)), np.full(classes, -1.0)
        for label in np.unique(labels):
            svm = SVC(C=PENALTY, kernel="precomputed").fit(gram, labels == label)
            duals[svm.support_, label], biases[label] = svm.dual_coef_[0], svm.intercept_[0]
        vectors = np.pad(centres.T / norm, ((0, 0), (0, kernel.vectors - len(labels))))
        kernel.set_weights([roots.mean(axis=0), scale / norm, vectors])
        self.model.get_layer("head").set_weights([duals, biases])


def _builder_arguments(manifest: Manifest) -> dict[str, Any]:
    return {**class_count(manifest), "vectors": min(MAX_VECTORS, len(manifest.split["train"]))}


SVM = Training(SvmPipeline, SvmStep, TextureCalibration, _builder_arguments)
