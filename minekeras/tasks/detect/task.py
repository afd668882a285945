"""The runtime half of `detect`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NotRequired

import numpy as np
from msgspec import Meta

from minekeras.contracts.preprocessing import ImagePreprocessing
from minekeras.contracts.task import IMAGE, Scorer, Task
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.errors import UserError
from minekeras.imaging.scaling import STRIDE, typical_size
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.runs.fields import Positive, Share, Side
from minekeras.runs.graph import Pattern
from minekeras.runs.manifest import Manifest, Settings
from minekeras.tasks.detect import data, simulator
from minekeras.tasks.detect.anchors import fit_anchors
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.detect.extra import add_extra
from minekeras.tasks.detect.predictor import DetectPredictor
from minekeras.tasks.detect.scoring import DetectScorer

SIZES = (320, 448, 640, 960, 1280)
SMALLEST = 24  # Pixels that nine boxes in ten should keep, as the root of their area.
THRESHOLD = 0.25  # Until validation has chosen one.


def box_shares(samples: Sequence[BoxedImage]) -> np.ndarray:
    """The width and height of every box, as shares of its image's longer side."""
    return np.vstack([(sample.boxes[:, 2:4] - sample.boxes[:, :2]) / max(sample.size) for sample in samples])


def choose_size(samples: Sequence[BoxedImage]) -> int:
    """The smallest working size at which the boxes stay large enough, and at most about the images' own."""
    native = -(-max(typical_size([sample.size for sample in samples])) // STRIDE) * STRIDE
    small = np.quantile(np.sqrt(box_shares(samples).prod(axis=1)), 0.1)
    return min(max(native, 2 * STRIDE), next((size for size in SIZES if size * small >= SMALLEST), SIZES[-1]))


class BoxTask(Task[BoxedImage]):
    """A task that learns from images with boxes."""

    suffixes = IMAGE_SUFFIXES

    def scan(
        self, root: Path, choose: Choice, options: Mapping[str, Any], manifest: Manifest | None = None
    ) -> Dataset[BoxedImage]:
        dataset = data.scan(root, choose, manifest.classes if manifest else None)
        if "extra" in options and any(dataset.splits.values()):
            add_extra(dataset, Path(options["extra"]))
        return dataset

    def describe(self, samples: Sequence[BoxedImage], dataset: Dataset[BoxedImage]) -> dict[str, Any]:
        indices = [int(index) for sample in samples for index in sample.boxes[:, 4]]
        counts = np.bincount(np.array(indices, int), minlength=len(dataset.classes)).tolist()
        return {
            "boxes": dict(zip(dataset.classes, counts, strict=True)),
            "empty_images": sum(not len(sample.boxes) for sample in samples),
            "clipped_boxes": sum(sample.clipped for sample in samples),
            **({"difficult_boxes": count} if (count := sum(len(sample.difficult) for sample in samples)) else {}),
        }

    def require_boxes(self, samples: Sequence[BoxedImage], dataset: Dataset[BoxedImage]) -> None:
        """Refuse training images that are all empty."""
        if not any(len(sample.boxes) for sample in samples):
            raise UserError(f"{dataset.root}: the training images have no boxes, so nothing can be learned")

    def simulate(self, out: Path, count: int, seed: int, **options: Any) -> None:
        simulator.write_dataset(out, count, seed, **options)


class Preprocessing(ImagePreprocessing):
    """Of a `detect` manifest."""

    size: Side
    threshold: Share
    halve: NotRequired[bool]  # Whether large frames are first halved: a JPEG, by its decoder.
    anchors: NotRequired[list[Annotated[list[Positive], Meta(min_length=2, max_length=2)]]]


class DetectTask(BoxTask):
    """Boxes of any number of classes."""

    predictor = DetectPredictor
    outputs = ("candidates",)
    preprocessing_type = Preprocessing

    def plan(
        self, samples: Sequence[BoxedImage], dataset: Dataset[BoxedImage], model: str, settings: Settings
    ) -> dict[str, Any]:
        self.require_boxes(samples, dataset)
        size = settings.size or choose_size(samples)
        anchors = {"anchors": fit_anchors(box_shares(samples) * size)} if model == "yolov5" else {}
        frame = typical_size([sample.size for sample in samples])
        return {"size": size, "frame": frame, "threshold": THRESHOLD, "halve": True, **anchors}

    def signature(self, manifest: Manifest) -> tuple[list[Pattern], Pattern]:
        objectness = "anchors" in manifest.preprocessing
        return [IMAGE], ("batch", "candidates", 4 + objectness + len(manifest.classes))

    def scorer(
        self, dataset: Dataset[BoxedImage], options: Mapping[str, Any], manifest: Manifest | None
    ) -> Scorer[BoxedImage]:
        def threshold() -> float:  # Looked up late, since training ends by choosing it.
            return float(options.get("threshold", manifest.preprocessing["threshold"] if manifest else 0))

        return DetectScorer(dataset.classes, threshold)

    def source(self, sample: BoxedImage) -> Path:
        return sample.image
