"""A row's trained model, scored through Keras, which uses the GPU and needs no export."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.claims import Measured
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.scanning import scan, training_splits
from minekeras.contracts.study import Trial
from minekeras.datasets.dataset import Dataset
from minekeras.inference.evaluation import scored_split, tally_all, unseen_samples
from minekeras.inference.timing import timings
from minekeras.io.files import reading
from minekeras.io.images import write_image
from minekeras.io.text import read_text
from minekeras.io.writing import write_text
from minekeras.networks.calls import KerasNetwork
from minekeras.runs.folder import RunFolder
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Manifest
from minekeras.scores.progress import late_gain
from minekeras.tasks import make_predictor, task_spec
from minekeras.training.models import load_model


@lru_cache(maxsize=1)
def loaded(run: RunFolder) -> tuple[Any, Engine]:
    """A run's Keras model and its graph. Only one is held, as a table's models may not fit in memory together."""
    model = load_model(run)
    return model, KerasNetwork(model)


class RunTrial(Trial):
    """Keeps its plain scores and an example in the run folder, so that other tables need not load it."""

    def __init__(self, run: RunFolder, data: Path, reading_options: Mapping[str, Any]) -> None:
        self.run, self.path, self.data, self.options = run, run.path, data, reading_options
        self.manifest = Manifest.read(run.manifest)
        self.task = task_spec(self.manifest.task).task()
        self.example = run.path / "example.png"

    @property
    def model(self) -> Any:
        return loaded(self.run)[0]

    @cached_property
    def dataset(self) -> Dataset[Any]:
        found = scan(self.task, self.data, self.options, lambda present: [scored_split(present)], self.manifest)
        return replace(found, splits={scored_split(found.splits): unseen_samples(found, self.manifest)})

    @cached_property
    def validation(self) -> list[Any]:
        found = scan(self.task, self.data, self.options, training_splits, self.manifest)
        digests = set(self.manifest.split["val"].values())
        return [sample for split in found.splits.values() for sample in split if sample.digest in digests]

    def history(self, column: str) -> list[float]:
        """One column of the run's `history.csv`."""
        return [float(row[column] or math.nan) for row in csv.DictReader(read_text(self.run.history).splitlines())]

    @cached_property
    def late_gain(self) -> float | None:
        spec = self.task.spec
        if self.manifest.status == "diverged":
            return None
        if spec.model(self.manifest.model).solved:
            return 0.0
        return late_gain(self.history("step"), self.history(f"val_{spec.score}"), spec.higher_is_better)

    def predictor(self, **options: Any) -> Predictor[Any]:
        return make_predictor(self.manifest, loaded(self.run)[1], {**self.options, **options, "trust_check": False})

    def stages(self) -> Iterator[float]:
        try:
            for step, epoch in zip(self.history("step"), self.history("epoch"), strict=True):
                self.model.load_weights(self.path / "checkpoints" / f"{step:09.0f}.weights.h5")
                yield epoch
        finally:
            loaded.cache_clear()

    def measure(self, source: Callable[[Any], Any] | None = None, scorer: Any = None, **options: Any) -> Measured:
        predictor, source = self.predictor(**options), source or self.task.source
        scorer = scorer or self.task.validator(self.dataset, self.manifest)
        tallies = tally_all(scorer, self.samples, lambda sample: predictor.predict(source(sample)))
        return self.pooled(tallies, scorer.summarise)

    def pooled[T](self, tallies: Iterable[T], summarise: Callable[[list[T]], dict[str, Any]]) -> Measured:
        scorer, units = self.task.validator(self.dataset, self.manifest), defaultdict(list)
        for sample, tally in zip(self.samples, tallies, strict=True):
            units[scorer.unit(sample)].append(tally)
        return Measured.of([units[name] for name in sorted(units)], summarise)

    def remembered[T](self, name: str, work: Callable[[], T]) -> T:
        if not (path := self.path / f"{name}.json").exists():
            write_text(path, json.dumps(work()) + "\n")
        with reading(path, "scores"):
            found: T = json.loads(path.read_bytes())
        return found

    @cached_property
    def plain(self) -> Measured:
        return Measured(**self.remembered("scores", lambda: asdict(self._plain())))

    def _plain(self) -> Measured:
        predictor, shown = self.predictor(), self.samples[len(self.samples) // 2]
        measured, source = self.measure(), self.task.source(shown)
        image, legend = self.task.validator(self.dataset, self.manifest).picture(shown, predictor.predict(source))
        write_image(self.example, image)
        example = predictor.example()
        costs = {
            "parameters": self.model.count_params(),
            "ms": float(np.median(timings(lambda: predictor.predict(example), 0.05, 1))),
            "epoch_seconds": self.history("seconds")[-1] / max(self.history("epoch")[-1], 0.001),
        }
        return replace(measured, scores={**measured.scores, **costs, "legend": legend})
