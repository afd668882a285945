"""The batches of `cutting`."""

from contextlib import closing

import numpy as np

from minekeras.io.cache import RowStore
from minekeras.steps.pipeline import Batch, Pipeline, weighted_indices
from minekeras.tasks.cutting.augment import perturb
from minekeras.tasks.cutting.data import LabelledRecording
from minekeras.tasks.cutting.plan import Plan
from minekeras.tasks.cutting.windowing import labelled_windows
from minekeras.tasks.cutting.windows import SLACK, resample, take


class CuttingPipeline(Pipeline[LabelledRecording]):
    """Windows of recordings that are kept on disk.

    With `augment`, windows start anywhere, and short spans and rare classes are drawn more often than their share.
    """

    def setup(self) -> None:
        manifest, scratch = self.manifest, self.scratch
        self.plan = plan = Plan.read(manifest.preprocessing)
        self.augment = self.training and self.options.get("augment", True)
        self.stores = [self.opened.enter_context(closing(RowStore(len(s.channels), scratch))) for s in plan.sensors]
        firsts, counts, labels, joins, weights = [], [], [], [], []
        for sample in self.samples:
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

    @property
    def examples(self) -> int:
        return len(self.labels)

    def make_batch(self, indices: np.ndarray, rng: np.random.Generator) -> Batch:
        firsts = self.firsts[indices]
        if self.augment:
            indices = weighted_indices(self.cumulative, len(indices), rng)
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
        inputs = self.plan.arrange(windows)
        return inputs[0] if len(inputs) == 1 else tuple(inputs), self.labels[indices].astype(np.int32)
