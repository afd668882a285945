"""The runtime half of `laser`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NotRequired

import numpy as np

from minekeras.contracts.preprocessing import ImagePreprocessing
from minekeras.contracts.task import IMAGE, Task
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.errors import UserError
from minekeras.imaging.scaling import typical_size
from minekeras.imaging.tiles import TILE
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.runs.fields import Finite, Side, Tile, require
from minekeras.runs.graph import Pattern
from minekeras.runs.manifest import Manifest, Settings
from minekeras.tasks.laser import data
from minekeras.tasks.laser.data import LabelledFrame
from minekeras.tasks.laser.find import GUIDE_SIZE
from minekeras.tasks.laser.predictor import LaserPredictor
from minekeras.tasks.laser.scoring import LaserScorer
from minekeras.tasks.laser.screen import TRAITS
from minekeras.tasks.laser.simulated_data import write_dataset
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.data import pixel_counts


class Preprocessing(ImagePreprocessing):
    """Of a `laser` manifest."""

    size: Side
    tile: Tile | None
    red: bool
    screen: NotRequired[list[list[Finite]]]  # The weights that `screen.screened` takes.


class LaserTask(Task[LabelledFrame]):
    """Beams' masks and centre lines."""

    predictor = LaserPredictor
    preprocessing_type, labels_type = Preprocessing, Coding
    suffixes = IMAGE_SUFFIXES

    def scan(
        self, root: Path, choose: Choice, options: Mapping[str, Any], manifest: Manifest | None = None
    ) -> Dataset[LabelledFrame]:
        return data.scan(root, choose)

    def describe(self, samples: Sequence[LabelledFrame], dataset: Dataset[LabelledFrame]) -> dict[str, Any]:
        counts, known = (
            pixel_counts(samples, Coding(**dataset.labels)),
            [s.lines for s in samples if s.lines is not None],
        )
        return {
            "beam_share": float(counts[1] / max(1, counts.sum())),
            "frames_with_known_lines": len(known),
            "lines": sum(map(len, known)),
        }

    def plan(
        self, samples: Sequence[LabelledFrame], dataset: Dataset[LabelledFrame], model: str, settings: Settings
    ) -> dict[str, Any]:
        background, beam = pixel_counts(samples, Coding(**dataset.labels))[:2]
        if not 0 < beam < background:
            raise UserError(
                f"{dataset.root}: the training labels show {'more beam than background' if beam else 'no beam'}"
            )
        frame, lite = typical_size([sample.size for sample in samples]), model == "lite"
        if lite and "loss" in settings.options:
            raise UserError("--loss is for the papers' models; lite has a loss of its own")
        return {
            "size": settings.size or (min(max(*frame, 32), GUIDE_SIZE) if lite else max(*frame, 32)),
            "frame": frame,
            "tile": None if lite else TILE,
            "red": settings.options.get("red", model == "rceau-net"),
        }

    def check_manifest(self, manifest: Manifest) -> None:
        super().check_manifest(manifest)
        require(manifest.classes == data.CLASSES, "classes", f"must be {data.CLASSES}")
        fitting = all(len(unit) == TRAITS + 2 for unit in manifest.preprocessing.get("screen", ()))
        require(fitting, "preprocessing.screen", f"must have rows of {TRAITS + 2} numbers")

    def signature(self, manifest: Manifest) -> tuple[list[Pattern], Pattern]:
        return [IMAGE], ("batch", "height", "width", (2, 3))

    def scorer(
        self, dataset: Dataset[LabelledFrame], options: Mapping[str, Any], manifest: Manifest | None
    ) -> LaserScorer:
        return LaserScorer(Coding(**dataset.labels))

    def source(self, sample: LabelledFrame) -> Path | np.ndarray:
        return sample.image or sample.read_image()

    def simulate(self, out: Path, count: int, seed: int, **options: Any) -> None:
        write_dataset(out, count, seed, **options)
