"""What follows training: last changes to the best model, and the pictures that explain it."""

from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np

from minekeras.contracts.predictor import Predictor
from minekeras.datasets.sample import Sample

Figures = Iterable[tuple[np.ndarray, str]]  # Pictures with their captions.


class Calibration[S: Sample]:
    """Runs on the chief alone. `predictor` runs the float32 `model` with its present weights, and checks no trust."""

    def __init__(
        self, model: keras.Model, predictor: Predictor[Any], training: Sequence[S], validation: Sequence[S]
    ) -> None:
        self.model, self.predictor, self.manifest = model, predictor, predictor.manifest
        self.training, self.validation = training, validation

    def on_validation(self, step: int) -> None:
        """Keep something of the model as training goes."""

    def calibrate(self) -> None:
        """Fit temperatures or thresholds, in `model` or `manifest`, to the best weights."""

    def degrade(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An RGB frame made as dark or noisy as the run was trained to take. By default it stays as it is."""
        return image

    def figures(self, scores: dict[str, Any]) -> Figures:
        """More pictures of the calibrated model for the report."""
        return ()
