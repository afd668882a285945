"""The training half of `cutting`."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.io.cache import RowStore
from minekeras.networks.calls import call_model
from minekeras.runs.manifest import Manifest
from minekeras.steps.lesson import Batch, Lesson
from minekeras.tasks.cutting import explain
from minekeras.tasks.cutting.augment import perturb
from minekeras.tasks.cutting.data import LabelledRecording
from minekeras.tasks.cutting.models import Window
from minekeras.tasks.cutting.plan import Plan
from minekeras.tasks.cutting.windowing import labelled_windows
from minekeras.tasks.cutting.windows import SLACK, resample, synchronise, take

SMOOTHING = 0.05


class CuttingLesson(Lesson[LabelledRecording]):
    """Trains on windows of recordings that are kept on disk.

    With `augment`, windows start anywhere, and short spans and rare classes are drawn more often than their share.
    """

    def __init__(
        self, model: keras.Model, manifest: Manifest, samples: Sequence[LabelledRecording], scratch: Path
    ) -> None:
        super().__init__(model, manifest, samples, scratch)
        self.plan = plan = Plan.read(manifest.preprocessing)
        self.augment = self.settings.options.get("augment", True)
        self.stores = [self.opened.enter_context(closing(RowStore(len(s.channels), scratch))) for s in plan.sensors]
        firsts, counts, labels, joins, weights = [], [], [], [], []
        for sample in samples:
            found = labelled_windows(sample, plan.sensors, plan.window, plan.step)
            offsets = [store.append(sensor.values) for store, sensor in zip(self.stores, found.sensors, strict=True)]
            firsts.append(np.stack(found.firsts, axis=1) + offsets)
            counts.append(np.tile(found.counts, (len(found.starts), 1)))
            labels.append(np.array([manifest.classes.index(span.label) for span in sample.spans])[found.spans])
            # Any start between two overlapping windows of one span is as good as either.
            joins.append(
                (np.diff(found.starts, append=np.inf) < plan.window - SLACK) & (np.diff(found.spans, append=-1) == 0)
            )
            weights.append(np.bincount(found.spans)[found.spans] ** -0.5)
        self.firsts, self.counts, self.labels = (np.concatenate(parts) for parts in (firsts, counts, labels))
        self.room = np.diff(self.firsts, axis=0, append=0) * np.concatenate(joins)[:, None]
        weight = np.concatenate(weights)
        self.cumulative = np.cumsum(weight / np.bincount(self.labels, weight)[self.labels] ** 0.5)

    @staticmethod
    def builder_arguments(manifest: Manifest) -> dict[str, Any]:
        plan = Plan.read(manifest.preprocessing)
        inputs = [Window(sensor.samples, len(sensor.channels), sensor.mean, sensor.spread) for sensor in plan.sensors]
        if plan.audio is not None:  # The constants are laid out as the signals are.
            rows = synchronise([np.array([sensor.mean, sensor.spread]) for sensor in plan.sensors], 2, plan.audio)
            inputs = [
                Window(inputs[0].samples, rows.shape[1], rows[0].tolist(), np.where(rows[1], rows[1], 1).tolist())
            ]
        return {"classes": len(manifest.classes), "inputs": inputs}

    @property
    def examples(self) -> int:
        return len(self.labels)

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        firsts = self.firsts[indices]
        if self.augment:
            indices = self.drawn(self.cumulative, len(indices), rng)
            firsts = self.firsts[indices] + np.ceil(rng.random((len(indices), 1)) * self.room[indices]).astype(int)
        windows = []
        for number, (sensor, store) in enumerate(zip(self.plan.sensors, self.stores, strict=True)):
            counts = self.counts[indices, number]
            windows.append(np.empty((len(indices), sensor.samples, len(sensor.channels)), np.float32))
            for count in np.unique(counts).tolist():  # Recordings may differ in rate.
                windows[-1][counts == count] = resample(
                    take(store.rows, firsts[counts == count, number], count), sensor.samples
                )
        if self.augment:
            pairs = zip(windows, self.plan.sensors, strict=True)
            windows = [perturb(each, np.array(sensor.spread, np.float32), rng) for each, sensor in pairs]
        return (*self.plan.arrange(windows), self.labels[indices].astype(np.int32))

    def loss(self, batch: Batch) -> tf.Tensor:
        *inputs, labels = batch
        logits = call_model(self.model, inputs, training=True)[0]
        return self.cross_entropy(labels, logits, SMOOTHING if self.augment else 0)

    def figures(
        self, model: keras.Model, validation: Sequence[LabelledRecording], scores: dict[str, Any]
    ) -> Iterable[tuple[np.ndarray, str]]:
        return explain.figures(model, self.plan, self.manifest.classes, validation, scores)
