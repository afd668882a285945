"""The training half of `segment`."""

from pkgutil import resolve_name
from typing import Any

import keras
import numpy as np

from minekeras.contracts.spec import CUSTOM, NETWORK
from minekeras.networks.blocks import at_any_size
from minekeras.runs.manifest import Manifest
from minekeras.steps.calibration import Calibration
from minekeras.steps.training import Training
from minekeras.tasks.enhance.degrade import Lighting
from minekeras.tasks.enhance.spec import SPEC as ENHANCE
from minekeras.tasks.segment.crops import SegmenterStep, first_layer
from minekeras.tasks.segment.data import LabelledImage
from minekeras.tasks.segment.models import Exposure
from minekeras.tasks.segment.pipeline import SegmentPipeline


def _assemble(network: keras.Model, manifest: Manifest) -> keras.Model:
    """The segmenter behind its exposure or its enhancer. A user's network keeps its layers, and so its weights."""
    model, plan = at_any_size(network, "logits") if manifest.model == CUSTOM else network, manifest.preprocessing
    if stored := plan["enhancer"]:
        built = resolve_name(ENHANCE.model(stored["model"]).builder)(**stored["switches"])
        front = keras.Model(built.input, built.output, name="enhancer")
    elif plan["exposure"]:
        front = Exposure(name="exposure")
    else:
        return model
    first, keep = first_layer(model).name, (lambda layer: layer) if NETWORK in manifest.settings.options else None

    def call(layer: keras.Operation, *inputs: keras.KerasTensor, **options: Any) -> keras.KerasTensor:
        return layer(front(*inputs)) if layer.name == first else layer(*inputs, **options)

    return keras.models.clone_model(model, clone_function=keep, call_function=call)


def _borrowed(manifest: Manifest) -> dict[str, str]:
    return {"enhancer": manifest.settings.options["enhancer"]} if manifest.preprocessing["enhancer"] else {}


class SegmentStep(SegmenterStep):
    """An enhancer is not trained further."""

    def setup(self) -> None:
        if self.manifest.preprocessing.get("enhancer"):
            self.model.get_layer("enhancer").trainable = False
        super().setup()


class SegmentCalibration(Calibration[LabelledImage]):
    """Knows how the run was trained for the dark."""

    def degrade(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return Lighting.random(rng).darken(image, rng) if self.manifest.settings.options.get("dark", True) else image


TRAINING = Training(SegmentPipeline, SegmentStep, SegmentCalibration, assemble=_assemble, borrowed=_borrowed)
