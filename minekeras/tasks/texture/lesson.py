"""The training half of `texture`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import keras
import numpy as np
import tensorflow as tf

from minekeras.io.images import as_rgb
from minekeras.networks.calls import KerasNetwork, call_model
from minekeras.reports.pages import curves
from minekeras.runs.manifest import Manifest
from minekeras.scores.labels import temperature
from minekeras.steps.lesson import Batch, Lesson
from minekeras.tasks import make_predictor
from minekeras.tasks.segment.augment import refocus, relight
from minekeras.tasks.texture.data import Patch
from minekeras.tasks.texture.predictor import at_least, prepared
from minekeras.tasks.texture.sweep import noise_sweep, training_noise

GREY_SHARE, SMOOTHING = 0.3, 0.05
CROP = 128
_SWEPT = 200  # Validation images, at most.


class TextureLesson(Lesson[Patch]):
    """What the networks and the SVMs share: noise, calibration and the noise sweep."""

    @property
    def with_noise(self) -> bool:
        return bool(self.settings.options.get("noise", self.manifest.model == "lite"))

    def labels(self, patches: Sequence[Patch]) -> np.ndarray:
        """Their class indices."""
        return np.array([self.manifest.classes.index(patch.label) for patch in patches], np.int32)

    def perhaps_noisy(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The image, with `training_noise` if the run asks for it."""
        return training_noise(image, rng) if self.with_noise else image

    def conclude(self, model: keras.Model, validation: Sequence[Patch]) -> None:
        predictor = make_predictor(self.manifest, KerasNetwork(model))
        logits = np.vstack([predictor.network(*predictor.feed(patch.read()))[0] for patch in validation])
        head, scale = model.get_layer("head"), temperature(logits, self.labels(validation))
        head.set_weights([weights / scale for weights in head.get_weights()])

    def figures(
        self, model: keras.Model, validation: Sequence[Patch], scores: dict[str, Any]
    ) -> Iterable[tuple[np.ndarray, str]]:
        predictor, patches = (
            make_predictor(self.manifest, KerasNetwork(model)),
            validation[:: -(-len(validation) // _SWEPT)],
        )
        images = [prepared(patch.read(), self.manifest.preprocessing) for patch in patches]
        how = "with noise" if self.with_noise else "on clean images"
        for kind, found in noise_sweep(
            lambda x: predictor.predict(x).label, images, [p.label for p in patches]
        ).items():
            table = "; ".join(f"{level:g}: {accuracy:.3f}" for level, accuracy in found.items())
            caption = f"Trained {how}. Accuracy on {len(patches)} validation images by {kind}: {table}."
            yield curves(kind, list(found), {"accuracy": list(found.values())}), caption


class NetworkLesson(TextureLesson):
    """Trains `lite` and `clbp-net`. With `augment`, rare classes are drawn more often than their share."""

    def __init__(self, model: keras.Model, manifest: Manifest, samples: Sequence[Patch], scratch: Path) -> None:
        super().__init__(model, manifest, samples, scratch)
        plan, self.truth = manifest.preprocessing, self.labels(samples)
        self.augment = self.settings.options.get("augment", True)
        side = max(plan["least"], self.settings.options.get("crop", min(CROP, *plan["frame"])))
        self.crop = np.array(plan["frame"][::-1] if plan["fixed"] else (side, side))
        self.cumulative = np.cumsum(np.bincount(self.truth)[self.truth] ** -0.5)
        self.cache = self.cached(lambda index: [at_least(prepared(samples[index].read(), plan), min(self.crop))])
        for index in range(len(samples)):  # In order, so that a photograph is decoded once for all its patches.
            self.cache[index]

    @staticmethod
    def builder_arguments(manifest: Manifest) -> dict[str, Any]:
        plan, classes = manifest.preprocessing, len(manifest.classes)
        if plan["fixed"]:
            return {"classes": classes, "input_shape": (*plan["frame"][::-1], 3)}
        return {"classes": classes, "patch": min(plan["patch"]), "grey": plan["grey"]}

    @staticmethod
    def assemble(model: keras.Model, manifest: Manifest) -> keras.Model:
        if not manifest.preprocessing["stride"]:
            return model
        return keras.Model(model.input, [model.output, model.get_layer("head").output], name=model.name)

    def _example(self, index: int, rng: np.random.Generator) -> np.ndarray:
        (image,) = self.cache[index]
        y, x = rng.integers(image.shape[:2] - self.crop + 1)
        image = image[y : y + self.crop[0], x : x + self.crop[1]]
        if self.augment:
            grey = self.manifest.preprocessing["grey"] or rng.random() < GREY_SHARE
            image = relight(
                refocus(np.ascontiguousarray(image[:: rng.choice((-1, 1)), :: rng.choice((-1, 1))]), rng), rng
            )
            image = as_rgb(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)) if grey else image
        return self.perhaps_noisy(image, rng)

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        if self.augment:
            indices = self.drawn(self.cumulative, len(indices), rng)
        return np.stack([self._example(index, rng) for index in indices]), self.truth[indices]

    def loss(self, batch: Batch) -> tf.Tensor:
        logits = call_model(self.model, [tf.cast(batch[0], tf.float32)], training=True)[0]
        return self.cross_entropy(batch[1], logits, SMOOTHING if self.augment else 0)
