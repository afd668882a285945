"""The runtime half of `segment`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict

import numpy as np
from msgspec import Meta

from minekeras.contracts.options import check_teacher
from minekeras.contracts.preprocessing import ImagePreprocessing
from minekeras.contracts.task import IMAGE, Task
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.errors import UserError
from minekeras.imaging.scaling import typical_size, working_size
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.runs.fields import Name, Side, require
from minekeras.runs.graph import Pattern
from minekeras.runs.manifest import Manifest, Settings
from minekeras.scores.overlap import overlap_counts, overlap_scores
from minekeras.tasks.segment import data, simulator
from minekeras.tasks.segment.coding import Coding
from minekeras.tasks.segment.data import LabelledImage, pixel_counts
from minekeras.tasks.segment.front import plan_front
from minekeras.tasks.segment.interface import interface_classes
from minekeras.tasks.segment.masks import IGNORE
from minekeras.tasks.segment.predictor import SegmentPredictor, resize_mask
from minekeras.tasks.segment.scoring import SegmentScorer

SIZES = (640, 1024, 1536)
_FAITHFUL = 0.9  # The IoU that labels must keep through scaling down and up again.


def _choose_size(samples: Sequence[LabelledImage], coding: Coding, native: int) -> int:
    """The smallest working size at which the labels survive: thin seams and cracks need more pixels than lumps."""
    sizes = sorted({min(size, max(native, 32)) for size in SIZES})
    counts = np.zeros((len(sizes) - 1, 3, len(coding.classes)))
    for sample in samples[:: max(1, len(samples) // 16)] if len(sizes) > 1 else []:
        mask = sample.read_mask(coding)
        for total, size in zip(counts, sizes, strict=False):
            back = resize_mask(resize_mask(mask, *working_size(*sample.size, size)), *sample.size)
            total += overlap_counts(mask, back, len(coding.classes))
    kept = (overlap_scores(total, coding.classes)["miou"] or 1 for total in counts)
    return next((size for size, miou in zip(sizes, kept, strict=False) if miou >= _FAITHFUL), sizes[-1])


class Enhancer(TypedDict):
    """The model that stands in front of the segmenter."""

    model: Name
    switches: dict[str, Any]


class Preprocessing(ImagePreprocessing):
    """Of a `segment` manifest."""

    size: Side
    interface: Annotated[list[str], Meta(min_length=2, max_length=2)]
    exposure: bool
    enhancer: Enhancer | None


class SegmentTask(Task[LabelledImage]):
    """Semantic segmentation into any number of classes."""

    predictor = SegmentPredictor
    preprocessing_type, labels_type = Preprocessing, Coding
    suffixes = IMAGE_SUFFIXES

    def scan(
        self, root: Path, choose: Choice, options: Mapping[str, Any], manifest: Manifest | None = None
    ) -> Dataset[LabelledImage]:
        return data.scan(root, choose, Coding(**manifest.labels) if manifest else None)

    def describe(self, samples: Sequence[LabelledImage], dataset: Dataset[LabelledImage]) -> dict[str, Any]:
        counts = pixel_counts(samples, Coding(**dataset.labels))
        shares = (counts / max(1, counts.sum())).tolist()
        return {"class_shares": dict(zip(dataset.classes, shares, strict=False)), "ignored_share": shares[IGNORE]}

    def plan(
        self, samples: Sequence[LabelledImage], dataset: Dataset[LabelledImage], model: str, settings: Settings
    ) -> dict[str, Any]:
        check_teacher(model, settings.options)
        coding = Coding(**dataset.labels)
        if np.count_nonzero(pixel_counts(samples, coding)[:IGNORE]) < 2:
            raise UserError(
                f"{dataset.root}: the training labels show fewer than two classes, so nothing can be learned"
            )
        frame = typical_size([sample.size for sample in samples])
        pair = interface_classes(coding.classes, settings.options.get("interface"))
        return {
            "size": settings.size or _choose_size(samples, coding, max(frame)),
            "frame": frame,
            "interface": [coding.classes[index] for index in pair],
            **plan_front(settings.options),
        }

    def check_manifest(self, manifest: Manifest) -> None:
        super().check_manifest(manifest)
        coding = Coding(**manifest.labels)
        require(coding.classes == manifest.classes, "labels.classes", "must be the same as `classes`")
        require(coding.mode in ("index", "grey", "colour"), "labels.mode", "must be index, grey or colour")
        indices = {*range(len(coding.classes)), IGNORE}
        require(indices.issuperset(coding.table.values()), "labels.table", f"must give class indices or {IGNORE}")
        pair = set(manifest.preprocessing["interface"])
        require(len(pair & set(manifest.classes)) == 2, "preprocessing.interface", "must name two of the `classes`")

    def signature(self, manifest: Manifest) -> tuple[list[Pattern], Pattern]:
        return [IMAGE], ("batch", "height", "width", len(manifest.classes))

    def scorer(
        self, dataset: Dataset[LabelledImage], options: Mapping[str, Any], manifest: Manifest | None
    ) -> SegmentScorer:
        if len(dataset.classes) < 2:
            raise UserError(f"{dataset.root}: has fewer than two classes")
        named = options.get("interface", manifest.preprocessing["interface"] if manifest else None)
        return SegmentScorer(Coding(**dataset.labels), interface_classes(dataset.classes, named))

    def source(self, sample: LabelledImage) -> Path | np.ndarray:
        return sample.image or sample.read_image()

    def simulate(self, out: Path, count: int, seed: int, **options: Any) -> None:
        simulator.write_dataset(out, count, seed)
