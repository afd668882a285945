"""The runtime half of `texture`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NotRequired

import numpy as np
from msgspec import Meta

from minekeras.contracts.options import check_teacher
from minekeras.contracts.preprocessing import ImagePreprocessing
from minekeras.contracts.task import IMAGE, Task
from minekeras.datasets.dataset import Choice, Dataset
from minekeras.errors import UserError
from minekeras.imaging.scaling import typical_size
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.runs.fields import Side, Size, require
from minekeras.runs.folder import find_run
from minekeras.runs.graph import Pattern
from minekeras.runs.manifest import Manifest, Settings
from minekeras.tasks.texture import data, simulator, splits
from minekeras.tasks.texture.clbp import margin
from minekeras.tasks.texture.data import Patch
from minekeras.tasks.texture.geometry import LARGE_PATCH, dinov2_frame, lite_geometry
from minekeras.tasks.texture.predictor import TexturePredictor
from minekeras.tasks.texture.scoring import TextureScorer

SNAPSHOT, LARGEST = 256, 1024  # Images typically above the first size are scaled to it; patches only above the second.


class Preprocessing(ImagePreprocessing):
    """Of a `texture` manifest."""

    patch: Size
    grey: bool
    size: Side
    zoom: Annotated[float, Meta(gt=0, le=1)]
    fixed: bool
    least: Annotated[int, Meta(ge=1, le=4096)]
    stride: Annotated[int, Meta(ge=0, le=4096)]  # 0: the model gives no cells.
    despeckle: NotRequired[bool]


class TextureTask(Task[Patch]):
    """Classification of images by their texture."""

    predictor = TexturePredictor
    outputs = ("logits", "cell_logits")
    preprocessing_type = Preprocessing
    suffixes = IMAGE_SUFFIXES

    def scan(
        self, root: Path, choose: Choice, options: Mapping[str, Any], manifest: Manifest | None = None
    ) -> Dataset[Patch]:
        return data.scan(root, choose, options, manifest)

    def describe(self, samples: Sequence[Patch], dataset: Dataset[Patch]) -> dict[str, Any]:
        counts = Counter(patch.label for patch in samples)
        return {
            "groups": len({patch.scene or patch.name for patch in samples}),
            "class_shares": {name: counts[name] / max(1, len(samples)) for name in dataset.classes},
        }

    def hold_out(
        self, samples: Sequence[Patch], seen: Collection[str], settings: Settings
    ) -> tuple[list[Patch], list[Patch]]:
        return splits.hold_out(samples, seen)

    def plan(self, samples: Sequence[Patch], dataset: Dataset[Patch], model: str, settings: Settings) -> dict[str, Any]:
        if len({patch.label for patch in samples}) < 2:
            raise UserError(f"{dataset.root}: training needs images of two classes, each class in a folder of its own")
        check_teacher(model, settings.options)
        if settings.options.get("unlabelled") and self.spec.model(model).training:
            raise UserError(f"{model} cannot learn from unlabelled images")
        typical = np.array(typical_size([patch.size for patch in samples]))
        size = settings.size or (SNAPSHOT if typical.max() > SNAPSHOT else LARGEST)
        zoom = min(1.0, size / int(typical.max()))
        # These fix the network's shape, so a model that starts from another takes its.
        shape: dict[str, Any] = {
            "patch": np.round(typical * zoom).astype(int).tolist(),
            "grey": all(patch.grey for patch in samples),
        }
        if settings.init:
            shape = {name: Manifest.read(find_run(settings.init).manifest).preprocessing[name] for name in shape}
        stride, least = 0, 2 * margin("improved-clbp", settings.switches.get("radius", 1)) + 12
        if model == "lite":
            stride, least = lite_geometry(min(shape["patch"]))
            # The first stage for large patches is too coarse to tell impulses from their neighbours.
            shape["despeckle"] = min(shape["patch"]) >= LARGE_PATCH and settings.options.get("noise", True)
        frame = np.maximum(shape["patch"] if model == "clbp-net" else np.round(typical * zoom), least)
        if model == "dinov2":
            frame = np.array(dinov2_frame(shape["patch"], settings.size))
        return {
            **shape,
            "size": size,
            "zoom": zoom,
            "frame": frame.astype(int).tolist(),
            "fixed": model in ("clbp-net", "dinov2"),
            "least": least,
            "stride": stride,
        }

    def check_manifest(self, manifest: Manifest) -> None:
        super().check_manifest(manifest)
        if manifest.model == "lite":
            stride, least = lite_geometry(min(manifest.preprocessing["patch"]))
            for name, value in (("stride", stride), ("least", least)):
                require(manifest.preprocessing[name] == value, f"preprocessing.{name}", f"is {value} for this `patch`")

    def signature(self, manifest: Manifest) -> tuple[list[Pattern], Pattern]:
        return [IMAGE], ("batch", len(manifest.classes))

    def scorer(self, dataset: Dataset[Patch], options: Mapping[str, Any], manifest: Manifest | None) -> TextureScorer:
        return TextureScorer(dataset.classes)

    def source(self, sample: Patch) -> np.ndarray:
        return sample.read()

    def simulate(self, out: Path, count: int, seed: int, **options: Any) -> None:
        simulator.write_dataset(out, count, seed)
