"""The training half of `texture`, but for the SVMs."""

from typing import Any

import keras
import numpy as np

from minekeras.contracts.spec import CUSTOM
from minekeras.networks.calls import first_output
from minekeras.reports.pages import curves
from minekeras.runs.manifest import Manifest
from minekeras.scores.labels import temperature
from minekeras.steps.calibration import Calibration, Figures
from minekeras.steps.classifier import ClassifierStep
from minekeras.steps.training import Training, class_count
from minekeras.tasks.texture.data import Patch
from minekeras.tasks.texture.geometry import lite_geometry, lite_stages
from minekeras.tasks.texture.guessing import GuessingPipeline
from minekeras.tasks.texture.pipeline import class_indices, with_noise
from minekeras.tasks.texture.predictor import unenlarged
from minekeras.tasks.texture.sweep import noise_sweep, training_noise

LEAST = 32  # The shortest side that a user's network of any size is given.


class TextureCalibration(Calibration[Patch]):
    """Scales the head so that the probabilities fit validation, and sweeps noise for the report."""

    swept = 200  # Validation images, at most.

    def calibrate(self) -> None:
        predictor, head = self.predictor, self.model.get_layer("head")
        logits = np.vstack([predictor.network(*predictor.feed(patch.read()))[0] for patch in self.validation])
        scale = temperature(logits, class_indices(self.validation, self.manifest))
        head.set_weights([weights / scale for weights in head.get_weights()])

    def degrade(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return training_noise(image, rng) if with_noise(self.manifest) else image

    def figures(self, scores: dict[str, Any]) -> Figures:
        patches = self.validation[:: -(-len(self.validation) // self.swept)]
        images = [unenlarged(patch.read(), self.manifest) for patch in patches]
        how = "with noise" if with_noise(self.manifest) else "on clean images"
        sweeps = noise_sweep(lambda x: self.predictor.predict(x).label, images, [patch.label for patch in patches])
        for kind, found in sweeps.items():
            table = "; ".join(f"{level:g}: {accuracy:.3f}" for level, accuracy in found.items())
            caption = f"Trained {how}. Accuracy on {len(patches)} validation images by {kind}: {table}."
            yield curves(kind, list(found), {"accuracy": list(found.values())}), caption


def _builder_arguments(manifest: Manifest) -> dict[str, Any]:
    plan = manifest.preprocessing
    if plan["fixed"]:
        return {**class_count(manifest), "input_shape": (*plan["frame"][::-1], 3)}
    front = {"despeckle": True} if plan.get("despeckle") else {}
    return {**class_count(manifest), "patch": min(plan["patch"]), "grey": plan["grey"], **front}


def adapt(network: keras.Model, manifest: Manifest) -> None:
    """Images are resized to a fixed input, and otherwise padded to what the network needs."""
    plan, (_, height, width, _) = manifest.preprocessing, network.inputs[0].shape
    if manifest.model == "lite":
        first = network.get_layer("stage1_conv").kernel_size[0]
        if lite_stages(min(plan["patch"]))[0].size != first:  # It was built for patches of the other kind.
            plan["patch"] = next([side, side] for side in (48, 200) if lite_stages(side)[0].size == first)
        plan["stride"], plan["least"] = lite_geometry(min(plan["patch"]))
        plan["despeckle"] = any(layer.name == "despeckle" for layer in network.layers)
    elif manifest.model == CUSTOM:
        plan["least"] = LEAST
    frame = [width, height] if height and width else [max(side, plan["least"]) for side in plan["frame"]]
    plan.update(fixed=bool(height and width) or manifest.model == "dinov2", frame=frame)


def _assemble(network: keras.Model, manifest: Manifest) -> keras.Model:
    """`lite` also gives its cells' logits. A user's network gets a head that only calibration changes."""
    if manifest.model == CUSTOM:
        head = keras.layers.Dense(len(manifest.classes), use_bias=False, kernel_initializer="identity", name="head")
        image, head.trainable = keras.Input(network.inputs[0].shape[1:], name="image"), False
        return keras.Model(image, head(first_output(network, [image])), name=network.name)
    if not manifest.preprocessing["stride"]:
        return network
    return keras.Model(network.input, [network.output, network.get_layer("head").output], name=network.name)


TRAINING = Training(GuessingPipeline, ClassifierStep, TextureCalibration, _builder_arguments, adapt, _assemble)
