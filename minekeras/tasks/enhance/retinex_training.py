"""Training the two Retinex models. All parts train together; the later ones send no gradient into the decomposition."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from minekeras.imaging.scaling import shrink, side_by_side
from minekeras.io.images import as_rgb
from minekeras.networks.calls import call_model
from minekeras.steps.calibration import Calibration, Figures
from minekeras.steps.pipeline import Batch
from minekeras.steps.step import InternalLoss
from minekeras.steps.training import Training
from minekeras.tasks.enhance import losses
from minekeras.tasks.enhance.data import Pair
from minekeras.tasks.enhance.models.retinex import retinex_maps
from minekeras.tasks.enhance.pipeline import EnhancePipeline
from minekeras.tasks.enhance.training import EnhanceStep

RAMP_STEPS = 100
Layers = tuple[tf.Tensor, tf.Tensor, tf.Tensor]  # An image, its reflectance and its illumination.


class RetinexStep(EnhanceStep):
    """A loss of the maps that the model's parts give."""

    def default_loss(self) -> keras.Loss:
        return InternalLoss(name="retinex_loss")

    def part(self, name: str, inputs: Sequence[tf.Tensor], training: bool) -> list[tf.Tensor]:
        """The outputs of one of the model's parts."""
        outputs = call_model(self.model.get_layer(name), [tf.stop_gradient(x) for x in inputs], training)
        return [tf.cast(output, tf.float32) for output in outputs]

    def decompose(self, batch: Batch, training: bool) -> tuple[Layers, Layers]:
        """The dark crops and their references, each taken apart."""
        images = tf.concat(batch[:2], 0) / 255
        maps = self.part("decomposition", [images], training)
        low, high = zip(*(tf.split(x, 2) for x in (images, *maps)), strict=True)
        return low, high


class RetinexCalibration(Calibration[Pair]):
    """Shows the maps in the report."""

    def figures(self, scores: dict[str, Any]) -> Figures:
        probe = retinex_maps(self.model)
        for pair in self.validation[:: -(-len(self.validation) // 2)]:
            low = shrink(pair.read()[0], 384)
            maps = [np.array(each[0]) for each in call_model(probe, [low[None].astype(np.float32)])]
            panels = [as_rgb(np.round(255 * each[: low.shape[0], : low.shape[1]]).astype(np.uint8)) for each in maps]
            caption = "input; its reflectance and illumination; the two after enhancement."
            yield side_by_side(low, *panels), f"{pair.name}: {caption}"


class RetinexTransformerStep(RetinexStep):
    """Eq. 13. Eq. 7 comes in gradually, or it would flatten the illumination by killing units that both maps use."""

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        low, high = self.decompose(batch, training)
        (denoised,), (lit,) = (self.part(name, low[1:], training) for name in ("denoiser", "brightener"))
        self.update_metrics(batch[1], 255 * denoised * lit)
        denoising = losses.denoising_loss(denoised, tf.stop_gradient(high[1]))
        brightness = losses.brightness_loss(lit, tf.stop_gradient(high[2]))
        smooth = losses.SMOOTH * tf.minimum(tf.cast(self.optimizers[0].iterations, tf.float32) / RAMP_STEPS, 1)
        return losses.total_loss(losses.decomposition_loss(low, high, smooth), denoising, brightness)


def _structure_aware_smoothness(reflectance: tf.Tensor, illumination: tf.Tensor) -> tf.Tensor:
    pairs = zip(losses.gradients(illumination), losses.gradients(losses.grey(reflectance)), strict=True)
    return sum(tf.reduce_mean(tf.abs(light) * tf.exp(-10 * tf.abs(edge))) for light, edge in pairs)


class RetinexNetStep(RetinexStep):
    """Reconstruction from either reflectance, equal reflectances, and illumination that is smooth but for edges."""

    def compute_loss(self, batch: Batch, training: bool = True) -> tf.Tensor:
        low, high = self.decompose(batch, training)
        total = 0.001 * tf.reduce_mean(tf.abs(low[1] - high[1]))
        for own, other in ((low, high), (high, low)):
            total += losses.reconstruction(*own) + 0.001 * losses.reconstruction(own[0], other[1], own[2])
            total += 0.1 * _structure_aware_smoothness(*own[1:])
        relit = tf.stop_gradient(low[1]), self.part("brightener", low[1:], training)[0]
        self.update_metrics(batch[1], 255 * relit[0] * relit[1])
        return total + losses.reconstruction(high[0], *relit) + 0.1 * _structure_aware_smoothness(*relit)


RETINEX_TRANSFORMER = Training(EnhancePipeline, RetinexTransformerStep, RetinexCalibration)
RETINEXNET = Training(EnhancePipeline, RetinexNetStep, RetinexCalibration)
