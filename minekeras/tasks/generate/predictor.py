"""From a seed to a labelled image, and from a count to a data set."""

from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.concurrency.parallel import attempt_each
from minekeras.console import counted
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.task import Task
from minekeras.errors import UserError
from minekeras.imaging.scaling import resize
from minekeras.io.classes import write_classes
from minekeras.runs.graph import Engine
from minekeras.runs.manifest import Manifest
from minekeras.tasks.detect.extra import write_sources
from minekeras.tasks.detect.writing import write_sample
from minekeras.tasks.generate.conditions import LATENT, noise_count, patch_inputs, rearranged, whole_inputs
from minekeras.tasks.generate.result import Generated

_NO_INPUT = "a generator takes no input. Give it --count N, or in Python a whole number as a seed"


class GeneratePredictor(Predictor[Generated]):
    """Varies the layout of a training image, and has the network paint it."""

    def __init__(self, task: Task[Any], manifest: Manifest, network: Engine, options: Mapping[str, Any]) -> None:
        super().__init__(task, manifest, network, options)
        self.count, self.seed = options.get("count", 100), options.get("seed", 0)
        self._noise = noise_count(self.preprocessing["square"]) if manifest.model == "stylegan2-ada" else LATENT

    def _scene(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """The boxes, as shares of the image, and the tone of image `number`."""
        if not isinstance(number, Integral) or number < 0:
            raise UserError(_NO_INPUT)
        scenes, rng = self.preprocessing["scenes"], np.random.default_rng([self.seed, 1, number])
        turn, place = divmod(number, len(scenes))  # Each layout comes once before any comes again.
        scene = scenes[np.random.default_rng([self.seed, 0, turn]).permutation(len(scenes))[place]]
        return rearranged(np.reshape(scene["boxes"], (-1, 5)), rng), np.multiply(scene["tone"], rng.uniform(0.9, 1.1))

    def _inputs(self, number: int, shares: np.ndarray, tone: np.ndarray) -> list[np.ndarray]:
        side, frame, classes = self.preprocessing["square"], self.preprocessing["frame"], len(self.manifest.classes)
        rng = np.random.default_rng([self.seed, 2, number])
        if side:
            inputs = whole_inputs(shares * [side, side, side, side, 1], classes, side, rng, self._noise)
        else:
            inputs = patch_inputs(shares * [*frame, *frame, 1], tone, classes, frame, rng)
        return [array[None] for array in inputs]

    def paint(self, number: int, shares: np.ndarray, tone: np.ndarray) -> np.ndarray:
        """An image with the noise of `number`, for boxes given as shares of it and for a `tone_of`."""
        outputs = self.network(*self._inputs(number, shares, tone))
        levels = self.manifest.by_name(self.network.outputs, outputs)["image"][0]
        return resize(np.clip(levels + 0.5, 0, 255).astype(np.uint8), *self.preprocessing["frame"])

    def feed(self, source: int) -> list[np.ndarray]:
        return self._inputs(source, *self._scene(source))

    def predict(self, source: int) -> Generated:
        (shares, tone), frame = self._scene(source), self.preprocessing["frame"]
        image, boxes = self.paint(source, shares, tone), shares * [*frame, *frame, 1]
        return Generated(image, boxes, self.classes, partial(self.paint, source))

    def create(self, out: Path) -> Iterator[dict[str, Any]]:
        def make(number: int) -> dict[str, Any]:
            made = self.predict(number)
            files = write_sample(out, f"generated_{self.seed}_{number:05d}", made.image, made.boxes)
            return next(made.rows()) | files

        # These come first, so that a set that is cut short still says what it was made from.
        write_classes(out, self.manifest.classes)
        write_sources(out, self.manifest.trained_on)
        for row in counted(attempt_each(make, range(self.count)), "generating", self.count):
            if isinstance(row, UserError):
                raise row
            yield row

    def example(self) -> int:
        return 0
