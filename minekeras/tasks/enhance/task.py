"""The runtime half of `enhance`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.preprocessing import ImagePreprocessing
from minekeras.contracts.task import IMAGE, Task
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.errors import UserError
from minekeras.imaging.scaling import typical_size
from minekeras.imaging.tiles import TILE
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.runs.fields import Tile
from minekeras.runs.graph import Pattern
from minekeras.runs.manifest import Manifest, Settings
from minekeras.tasks.enhance import data, simulator
from minekeras.tasks.enhance.data import Pair
from minekeras.tasks.enhance.predictor import EnhancePredictor
from minekeras.tasks.enhance.scoring import EnhanceScorer


class Preprocessing(ImagePreprocessing):
    """Of an `enhance` manifest."""

    tile: Tile | None
    clahe: bool


class EnhanceTask(Task[Pair]):
    """Low-light enhancement."""

    predictor = EnhancePredictor
    outputs = ("image",)
    preprocessing_type = Preprocessing
    suffixes = IMAGE_SUFFIXES

    def scan(
        self, root: Path, choose: Choice, options: Mapping[str, Any], manifest: Manifest | None = None
    ) -> Dataset[Pair]:
        return data.scan(root, choose)

    def describe(self, samples: Sequence[Pair], dataset: Dataset[Pair]) -> dict[str, Any]:
        lows = [pair.levels[0] for pair in samples if pair.levels[0] is not None]
        levels = {"low": lows, "normal": [pair.levels[1] for pair in samples]}
        means = {name: float(np.mean(values)) for name, values in levels.items() if values}
        return {"pairs": len(lows), "well_lit_alone": len(samples) - len(lows), "mean_level": means}

    def plan(self, samples: Sequence[Pair], dataset: Dataset[Pair], model: str, settings: Settings) -> dict[str, Any]:
        levels = np.array([pair.levels for pair in samples if pair.low], float).reshape(-1, 2)
        if np.sum(levels[:, 0] > levels[:, 1]) > len(levels) / 2:
            raise UserError(
                f"{dataset.root}: most images in low/ are brighter than their references. Are they swapped?"
            )
        return {
            "frame": typical_size([pair.size for pair in samples]),
            "tile": TILE if self.spec.model(model).paper else None,
            "clahe": model == "clahe",
        }

    def signature(self, manifest: Manifest) -> tuple[list[Pattern], Pattern]:
        return [IMAGE], IMAGE

    def scorer(self, dataset: Dataset[Pair], options: Mapping[str, Any], manifest: Manifest | None) -> EnhanceScorer:
        return EnhanceScorer()

    def source(self, sample: Pair) -> Path | np.ndarray:
        return sample.low or sample.read()[0]

    def simulate(self, out: Path, count: int, seed: int, **options: Any) -> None:
        simulator.write_dataset(out, count, seed)
