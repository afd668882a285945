"""The runtime half of `generate`."""

from collections.abc import Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import Annotated, Any, TypedDict

import numpy as np
from msgspec import Meta

from minekeras.concurrency.parallel import survey
from minekeras.contracts.preprocessing import ImagePreprocessing
from minekeras.contracts.task import IMAGE
from minekeras.datasets.dataset import Dataset
from minekeras.errors import UserError
from minekeras.imaging.scaling import shrink, typical_size
from minekeras.io.images import is_grey, read_image
from minekeras.runs.fields import Side, require
from minekeras.runs.graph import Pattern
from minekeras.runs.manifest import Manifest, Settings
from minekeras.tasks.detect.data import BoxedImage
from minekeras.tasks.detect.task import BoxTask, choose_size
from minekeras.tasks.generate.conditions import tone_of
from minekeras.tasks.generate.features import inception
from minekeras.tasks.generate.predictor import GeneratePredictor
from minekeras.tasks.generate.scoring import GenerateScorer

SQUARES = (32, 64, 128, 256, 512)  # The sizes of the papers' models.
MAX_SCENES = 1000


def _scene(sample: BoxedImage, size: int) -> dict[str, Any]:
    image, shares = shrink(read_image(sample.image), size), sample.shares
    return {"boxes": shares.round(4).ravel().tolist(), "tone": tone_of(image).round(1).tolist(), "grey": is_grey(image)}


class Scene(TypedDict):
    """The layout and the tone of one training image."""

    boxes: list[Annotated[float, Meta(ge=0, le=2**16)]]  # Of each: its corners as shares of the image, and its class.
    tone: Annotated[list[Annotated[float, Meta(ge=0, le=255)]], Meta(min_length=4, max_length=4)]


class Preprocessing(ImagePreprocessing):
    """Of a `generate` manifest."""

    square: Side | None
    grey: bool
    scenes: Annotated[list[Scene], Meta(min_length=1)]


class GenerateTask(BoxTask):
    """Learns to paint images that fit a layout of boxes."""

    predictor = GeneratePredictor
    outputs = ("image",)
    preprocessing_type = Preprocessing
    suffixes = frozenset()

    def plan(
        self, samples: Sequence[BoxedImage], dataset: Dataset[BoxedImage], model: str, settings: Settings
    ) -> dict[str, Any]:
        self.require_boxes(samples, dataset)
        typical, square = typical_size([sample.size for sample in samples]), None
        size = settings.size or min(max(typical), choose_size(samples))
        if self.spec.model(model).paper:
            size = square = settings.size or min(SQUARES, key=lambda side: abs(np.log(side / max(typical))))
            if square not in SQUARES:
                raise UserError(f"--size of {model} must be one of {', '.join(map(str, SQUARES))}, not {square}")
        if (place := settings.options.get("inception", "none")) != "none" and not Path(place).exists():
            raise UserError(f"--inception {place}: no such folder")
        scenes = survey(lambda s: _scene(s, size), samples[:: -(-len(samples) // MAX_SCENES)], dataset.problems)
        greys = [scene.pop("grey") for scene in scenes]
        frame = [max(1, round(side * size / max(typical))) for side in typical]
        return {"frame": frame, "square": square, "grey": all(greys), "scenes": scenes}

    def check_manifest(self, manifest: Manifest) -> None:
        super().check_manifest(manifest)
        for index, scene in enumerate(manifest.preprocessing["scenes"]):
            field = f"preprocessing.scenes[{index}].boxes"
            require(len(scene["boxes"]) % 5 == 0, field, "must have five numbers for each box")
            for left, top, right, bottom, label in batched(scene["boxes"], 5, strict=True):
                require(left <= right <= 1 and top <= bottom <= 1, field, "has corners that make no box in the image")
                require(label in range(len(manifest.classes)), field, "has a class that is not among the `classes`")

    def signature(self, manifest: Manifest) -> tuple[list[Pattern], Pattern]:
        classes = len(manifest.classes)
        layout = ("batch", "height", "width", classes + 3)
        if manifest.preprocessing["square"]:
            return [("batch", "noise"), layout], IMAGE
        return [("batch", "height", "width", 1), layout, ("batch", classes + 12)], IMAGE

    def scorer(
        self, dataset: Dataset[BoxedImage], options: Mapping[str, Any], manifest: Manifest | None
    ) -> GenerateScorer:
        return GenerateScorer(dataset, inception(options.get("inception"), download=True))

    def validator(self, dataset: Dataset[BoxedImage], manifest: Manifest) -> GenerateScorer:
        return GenerateScorer(dataset, None, paired=True)

    def source(self, sample: BoxedImage) -> int:
        return int(sample.digest[:8], 16)
