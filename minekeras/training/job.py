"""What `train` hands to the trainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from minekeras.runs.folder import RunFolder
from minekeras.runs.manifest import Manifest
from minekeras.training.data import TrainingData
from minekeras.training.state import State
from minekeras.training.workers import Workers

if TYPE_CHECKING:
    import keras

    from minekeras.steps.training import Training

TENSORBOARD, CHECKPOINTS = "tensorboard", "checkpoints"  # Folders that only some runs hold.


class OwnModel(NamedTuple):
    """A model that the user gave in place of a name."""

    network: keras.Model
    loss: Any  # What it was compiled with, if that is not the task's own.
    assembled: bool  # It comes from a run, so it has all that `Training.assemble` adds.


@dataclass
class Job:
    """One worker's part in a run. For all but the chief, `run` is a scratch folder."""

    run: RunFolder
    manifest: Manifest
    data: TrainingData
    state: State
    own: OwnModel | None
    workers: Workers
    callbacks: Sequence[keras.callbacks.Callback]
    tensorboard: bool
    keep_checkpoints: bool
    bare: bool

    @property
    def training(self) -> Training:
        """The model's training half."""
        return self.data.task.spec.training_of(self.manifest.model)
