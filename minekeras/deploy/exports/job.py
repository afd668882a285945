"""One export while it is being made and checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras
import numpy as np

from minekeras.contracts.predictor import Predictor
from minekeras.errors import UserError
from minekeras.inference.device.runner import parity
from minekeras.networks.calls import KerasNetwork
from minekeras.runs.folder import RunFolder
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Export
from minekeras.training.graph import TOLERANCE, answers

Feed = Sequence[np.ndarray]


@dataclass
class Job:
    """What a format's writer is given."""

    source: Predictor[Any]
    model: keras.Model  # With its `novelty` output, if the run has one.
    folder: RunFolder  # A scratch folder. It gets a manifest only after every check.
    export: Export
    sample: Feed  # One typical input, of the fixed shapes if the format has them.
    worst: float = 0.0  # The largest difference that a check has found.

    @cached_property
    def reference(self) -> Engine:
        """The Keras model."""
        return KerasNetwork(self.model)

    def compare(self, network: Callable[..., list[np.ndarray]], feed: Feed, what: str) -> None:
        """Refuse the export unless `network` gives what the Keras model does for `feed`."""
        self.require(parity(network, feed, answers(self.reference, feed), TOLERANCE), what)

    def require(self, error: float, what: str) -> None:
        """Refuse the export if a check has found too large a difference."""
        if error > TOLERANCE:
            raise UserError(
                f"{self.source.run.path}: nothing was exported, as {what} differs from model.keras by {error:.2g}"
            )
        self.worst = max(self.worst, error)
