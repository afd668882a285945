"""Training the three SVMs. scikit-learn solves them; the solution is kept as the weights of a Keras model."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from minekeras.console import counted
from minekeras.runs.manifest import Manifest
from minekeras.steps.lesson import Batch
from minekeras.tasks.texture.features import ClbpHistograms
from minekeras.tasks.texture.lesson import TextureLesson
from minekeras.tasks.texture.predictor import prepared

MAX_VECTORS = 8000  # The kernel matrix grows with the square of this.
PENALTY = 10


def _balanced(labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indices, in order. Rare classes are kept whole before any other gives more."""
    order = rng.permutation(len(labels))
    turn = np.zeros(len(labels), int)
    for label in np.unique(labels):
        members = order[labels[order] == label]
        turn[members] = np.arange(len(members))
    return np.sort(np.argsort(turn, kind="stable")[:count])


class SvmLesson(TextureLesson):
    """One RBF SVM for each class against the rest, on the standardised square roots of the histograms."""

    @staticmethod
    def builder_arguments(manifest: Manifest) -> dict[str, Any]:
        return {"classes": len(manifest.classes), "vectors": min(MAX_VECTORS, len(manifest.split["train"]))}

    @property
    def examples(self) -> int:
        return 1

    def make_optimizers(self) -> list[keras.Optimizer]:
        return []

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        return (indices,)

    def loss(self, batch: Batch) -> tf.Tensor:
        raise TypeError("an SVM is solved in settle(), and has no loss to descend")

    def step(self, batch: Batch, progress: tf.Tensor) -> dict[str, tf.Tensor]:
        return {}

    def settle(self) -> None:
        codes, kernel = self.model.get_layer("codes"), self.model.get_layer("kernel")
        rng, labels = np.random.default_rng(self.manifest.seed), self.labels(self.samples)
        chosen = _balanced(labels, kernel.vectors, rng)
        images = (
            self.perhaps_noisy(prepared(self.samples[i].read(), self.manifest.preprocessing), rng) for i in chosen
        )
        describe = ClbpHistograms(codes.kind, codes.radius, codes.points)
        roots = np.sqrt(describe.transform(counted(images, "describing", len(chosen)))).astype(np.float32)
        # The floor keeps a bin that is nearly always empty from counting as much as the others.
        scale = 1 / (roots.std(axis=0) + 0.2 * roots.std(axis=0).mean() + 1e-6)
        centres = (roots - roots.mean(axis=0)) * scale
        norm = np.sqrt(centres.var(axis=0).sum()) + 1e-6
        gram = rbf_kernel(centres / norm, gamma=1).astype(float)
        duals, biases = np.zeros((len(chosen), len(self.manifest.classes))), np.full(len(self.manifest.classes), -1.0)
        for label in np.unique(labels):
            svm = SVC(C=PENALTY, kernel="precomputed").fit(gram, labels[chosen] == label)
            duals[svm.support_, label], biases[label] = svm.dual_coef_[0], svm.intercept_[0]
        kernel.set_weights([roots.mean(axis=0), scale / norm, centres.T / norm])
        self.model.get_layer("head").set_weights([duals, biases])
