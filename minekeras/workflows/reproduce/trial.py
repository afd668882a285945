"""A row's trained model, scored through Keras, which uses the GPU and needs no export."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.predictor import Predictor
from minekeras.contracts.scanning import scan
from minekeras.contracts.study import Trial
from minekeras.datasets.dataset import Dataset
from minekeras.inference.evaluation import scored_split, tally_all, unseen_samples
from minekeras.inference.timing import timings
from minekeras.io.files import reading
from minekeras.io.images import write_image
from minekeras.io.writing import write_text
from minekeras.networks.calls import KerasNetwork
from minekeras.runs.folder import RunFolder
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Manifest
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
        self.run, self.data, self.options = run, data, reading_options
        self.manifest = Manifest.read(run.manifest)
        self.task = task_spec(self.manifest.task).task()
        self.record, self.example = run.path / "scores.json", run.path / "example.png"

    @property
    def model(self) -> Any:
        return loaded(self.run)[0]

    @cached_property
    def dataset(self) -> Dataset[Any]:
        found = scan(self.task, self.data, self.options, lambda present: [scored_split(present)], self.manifest)
        return replace(found, splits={scored_split(found.splits): unseen_samples(found, self.manifest)})

    def predictor(self, **options: Any) -> Predictor[Any]:
        return make_predictor(self.manifest, loaded(self.run)[1], {**self.options, **options})

    def score(self, source: Callable[[Any], Any] | None = None, scorer: Any = None, **options: Any) -> dict[str, Any]:
        predictor, source = self.predictor(**options), source or self.task.source
        scorer = scorer or self.task.validator(self.dataset, self.manifest)
        scores: dict[str, Any] = scorer.summarise(
            tally_all(scorer, self.samples, lambda sample: predictor.predict(source(sample)))
        )
        return scores

    @cached_property
    def scores(self) -> dict[str, Any]:
        if not self.record.exists():
            write_text(self.record, json.dumps(self._measure(), indent=1) + "\n")
        with reading(self.record, "scores"):
            return dict(json.loads(self.record.read_bytes()))

    def _measure(self) -> dict[str, Any]:
        predictor, shown = self.predictor(), self.samples[len(self.samples) // 2]
        scores, source = self.score(), self.task.source(shown)
        image, legend = self.task.validator(self.dataset, self.manifest).picture(shown, predictor.predict(source))
        write_image(self.example, image)
        example = predictor.example()
        return {
            **scores,
            "parameters": self.model.count_params(),
            "ms": float(np.median(timings(lambda: predictor.predict(example), 0.1, 1))),
            "legend": legend,
        }
