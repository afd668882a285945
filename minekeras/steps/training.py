"""A model's training half, in one place. A `ModelSpec` or its `TaskSpec` names one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras

from minekeras.runs.manifest import Manifest
from minekeras.steps.calibration import Calibration
from minekeras.steps.pipeline import Pipeline
from minekeras.steps.step import TrainStep


def class_count(manifest: Manifest) -> dict[str, Any]:
    """All that most builders need to know of the data."""
    return {"classes": len(manifest.classes)} if manifest.classes else {}


@dataclass(frozen=True)
class Training:
    """The three parts of training, and how the model that they work on is put together."""

    pipeline: type[Pipeline[Any]]
    step: type[TrainStep]
    calibration: type[Calibration[Any]] = Calibration
    builder_arguments: Callable[[Manifest], dict[str, Any]] = class_count
    # Makes the manifest's preprocessing fit a network that was not built from it.
    adapt: Callable[[keras.Model, Manifest], None] = lambda network, manifest: None
    # The run's whole model, given what the builder returned.
    assemble: Callable[[keras.Model, Manifest], keras.Model] = lambda network, manifest: network
    # Gives a new model its published weights, unless `--init` names others.
    start: Callable[[keras.Model, Manifest], None] = lambda model, manifest: None
    # Layers of that model that are other trained models, each with the run whose weights it takes.
    borrowed: Callable[[Manifest], dict[str, str]] = lambda manifest: {}
