"""The training half of `segment`."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.contracts.spec import CUSTOM, NETWORK, RANDOM
from minekeras.networks.blocks import at_any_size
from minekeras.networks.layers import serializable
from minekeras.runs.manifest import Manifest
from minekeras.steps.calibration import Calibration
from minekeras.steps.pipeline import Batch
from minekeras.steps.teacher import fill_dinov2
from minekeras.steps.training import Training
from minekeras.tasks.enhance.degrade import Lighting
from minekeras.tasks.enhance.spec import SPEC as ENHANCE
from minekeras.tasks.segment.crops import SegmenterStep, first_layer
from minekeras.tasks.segment.data import LabelledImage
from minekeras.tasks.segment.distillation import STUDENT_LAYER, feature_loss
from minekeras.tasks.segment.models import Exposure
from minekeras.tasks.segment.spec import SPEC
from minekeras.tasks.segment.unlabelled import SemiSupervisedPipeline

FEATURE_WEIGHT = 1.0
ENCODER_RATE, DINOV2_RATE = 0.15, 0.03  # Of the learning rate, for layers that start pretrained.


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


@serializable
class FineTuningAdam(keras.optimizers.Adam):
    """Adam that moves a pretrained encoder slowly, so that it keeps what it has learned."""

    def update_step(self, gradient: tf.Tensor, variable: keras.Variable, learning_rate: tf.Tensor) -> None:
        path = self._trainable_variables[self._get_variable_index(variable)].path
        super().update_step(gradient, variable, learning_rate * self.share(path))

    def share(self, path: str) -> float:
        """Of the learning rate, for the variable with this path."""
        return 1 if "decoder" in path or "head" in path else ENCODER_RATE


@serializable
class Dinov2Adam(FineTuningAdam):
    """For `dinov2`, whose other layers are all new."""

    def share(self, path: str) -> float:
        return DINOV2_RATE if "vit_" in path else 1


class SegmentStep(SegmenterStep):
    """An enhancer is not trained further. A batch may end with a teacher's features, which are learned too."""

    def setup(self) -> None:
        if self.manifest.preprocessing.get("enhancer"):
            self.model.get_layer("enhancer").trainable = False
        super().setup()
        if SPEC.model(self.manifest.model).fits_backbone(self.settings) and self.settings.init != RANDOM:
            self.optimizer_class = FineTuningAdam
        if self.options.get("teacher"):
            layer = self.live.get_layer
            outputs = [layer("head_scale").input, layer(STUDENT_LAYER).output]
            self.student = keras.Model(first_layer(self.live).input, outputs)

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        if not isinstance(batch[-1], dict):
            return super().compute_loss(batch, training)
        logits, cells = self.student(tf.cast(batch[0], tf.float32), training=training)
        loss = self.apply_loss(batch[1], tf.cast(logits, tf.float32))
        return loss + FEATURE_WEIGHT * feature_loss(cells, batch[-1]["features"])


class FineTuningStep(SegmentStep):
    """Of `dinov2`."""

    optimizer_class = Dinov2Adam


class SegmentCalibration(Calibration[LabelledImage]):
    """Knows how the run was trained for the dark."""

    def degrade(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return Lighting.random(rng).darken(image, rng) if self.manifest.settings.options.get("dark", True) else image


TRAINING = Training(SemiSupervisedPipeline, SegmentStep, SegmentCalibration, assemble=_assemble, borrowed=_borrowed)
DINOV2 = replace(TRAINING, step=FineTuningStep, start=lambda model, run: fill_dinov2(model, run.settings.options))
