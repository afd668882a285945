"""The training half of `detect`."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.imaging.scaling import working_size
from minekeras.networks.calls import KerasNetwork
from minekeras.reports import pages
from minekeras.runs.manifest import Manifest
from minekeras.scores.boxes import RECALLS
from minekeras.steps.averaged import AveragedLesson
from minekeras.steps.lesson import Batch
from minekeras.tasks import make_predictor
from minekeras.tasks.detect.augment import AUGMENTATIONS, Scene, scaled_scene
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.detect.losses import AlignedLoss, YoloLoss
from minekeras.tasks.detect.scoring import DetectScorer, best_threshold, curves, pooled

EXTRA_SHARE = 0.25
PASS_PIXELS = 16 * 448**2
THRESHOLDS = (0.05, 0.6)  # A few validation images may suggest anything.


class DetectLesson(AveragedLesson[BoxedImage]):
    """Trains on canvases of the typical frame's working size."""

    def __init__(self, model: keras.Model, manifest: Manifest, samples: Sequence[BoxedImage], scratch: Path) -> None:
        super().__init__(model, manifest, samples, scratch)
        size, options = manifest.preprocessing["size"], manifest.settings.options
        width, height = manifest.preprocessing["frame"]
        self.canvas = working_size(width, height, size)
        self.limit_passes(PASS_PIXELS // math.prod(self.canvas))
        self.cache = self.cached(lambda i: scaled_scene(samples[i], *working_size(*samples[i].size, size)))
        self.augment = AUGMENTATIONS[options.get("augment", "default")]
        self.most = 4 * max(len(sample.boxes) for sample in samples)
        self.real = [index for index, sample in enumerate(samples) if not sample.extra]
        self.extra_kept = options.get("extra_share", EXTRA_SHARE) / max(1 - len(self.real) / len(samples), 1e-9)
        self.box_loss = self.make_loss()

    def make_optimizers(self) -> list[keras.Optimizer]:
        return [self.adam(self.live.trainable_weights)]

    def make_loss(self) -> keras.Loss:
        """The loss for this model's rows."""
        return AlignedLoss(self.canvas)

    def _scene(self, index: int, rng: np.random.Generator) -> Scene:
        if self.samples[index].extra and rng.random() >= self.extra_kept:
            index = self.real[rng.integers(len(self.real))]
        image, boxes = self.cache[index]
        return image, boxes

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        def another() -> Scene:
            return self._scene(int(rng.integers(len(self.samples))), rng)

        images = np.empty((len(indices), *self.canvas[::-1], 3), np.uint8)
        truth = np.zeros((len(indices), self.most, 5), np.float32)
        for place, index in enumerate(indices):
            images[place], boxes = self.augment(self._scene(index, rng), another, self.canvas, rng)
            truth[place, : len(boxes)] = boxes[: self.most]
        return images, truth

    def loss(self, batch: Batch) -> tf.Tensor:
        return self.box_loss.call(batch[1], self.live(tf.cast(batch[0], tf.float32), training=True))

    def step(self, batch: Batch, progress: tf.Tensor) -> dict[str, tf.Tensor]:
        loss = self.descend(self.optimizers[0], self.live.trainable_weights, self.loss, batch)
        self.follow()
        return {"loss": loss}

    def conclude(self, model: keras.Model, validation: Sequence[BoxedImage]) -> None:
        predictor = make_predictor(self.manifest, KerasNetwork(model))
        scorer = DetectScorer(self.manifest.classes, lambda: 1)
        self.tally = pooled([scorer.tally(sample, predictor.predict(sample.image)) for sample in validation])
        if (threshold := best_threshold(self.tally)) is not None:
            self.manifest.preprocessing["threshold"] = round(float(np.clip(threshold, *THRESHOLDS)), 3)

    def figures(
        self, model: keras.Model, validation: Sequence[BoxedImage], scores: dict[str, Any]
    ) -> Iterable[tuple[np.ndarray, str]]:
        lines = {self.manifest.classes[index]: (RECALLS, curve[0]) for index, curve in curves(self.tally).items()}
        yield pages.lines("recall", "precision", lines), "Precision against recall on validation, at an IoU of 0.5."


class YoloLesson(DetectLesson):
    """YOLOv5, with anchors that were fitted to the training boxes."""

    @staticmethod
    def builder_arguments(manifest: Manifest) -> dict[str, Any]:
        return {"classes": len(manifest.classes), "anchors": manifest.preprocessing["anchors"]}

    def make_loss(self) -> keras.Loss:
        return YoloLoss(self.canvas, self.manifest.preprocessing["anchors"])
