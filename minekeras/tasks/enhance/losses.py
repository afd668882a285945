"""Equations 6 to 13 of "Downhole Coal-Rock Recognition Based on Joint Migration and Enhanced Multidimensional
Full-Scale Visual Features".

Arguments are (N, H, W, C) batches with levels from 0 to 1; illumination has one channel. Each norm is a mean over
its elements, so that the weights hold at any image size. A gradient is the forward difference, and the terms of its two
directions are added.
"""

import keras
from keras import KerasTensor as Tensor
from keras import ops

from minekeras.networks.layers import serializable
from minekeras.scores.fidelity import STABILISERS, WINDOW

SMOOTH = 0.15  # The weight of Eq. 7 in Eq. 10.


def gradients(x: Tensor) -> tuple[Tensor, Tensor]:
    """The differences between neighbouring columns, and between neighbouring rows."""
    return x[:, :, 1:] - x[:, :, :-1], x[:, 1:] - x[:, :-1]


def grey(x: Tensor) -> Tensor:
    """The mean of the channels."""
    return ops.mean(x, axis=-1, keepdims=True)


def ssim(x: Tensor, y: Tensor, stride: int = 1) -> Tensor:
    """`scores.fidelity.ssim` of a batch, with a gradient. A `stride` skips windows, to save time."""
    moments = ops.average_pool(ops.concatenate([x, y, x * y, x * x + y * y], axis=-1), WINDOW, stride)
    mean_x, mean_y, cross, power = ops.split(moments, 4, axis=-1)
    (first, second), unbias = STABILISERS, WINDOW**2 / (WINDOW**2 - 1)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    structure = (2 * unbias * (cross - product) + second) / (unbias * (power - squares) + second)
    return ops.mean((2 * product + first) / (squares + first) * structure)


def reflectance_consistency(low: Tensor, high: Tensor) -> Tensor:
    """Eq. 6: ||R_l - R_h||^2."""
    return ops.mean(ops.square(low - high))


def illumination_smoothness(illumination: Tensor, image: Tensor, epsilon: float = 0.01) -> Tensor:
    """One of the two terms of Eq. 7: ||grad L / max(|grad I|, epsilon)||_1, with I in grey."""
    pairs = zip(gradients(illumination), gradients(grey(image)), strict=True)
    return sum(ops.mean(ops.abs(light) / ops.maximum(ops.abs(edge), epsilon)) for light, edge in pairs)


def mutual_consistency(low: Tensor, high: Tensor, c: float = 10.0) -> Tensor:
    """Eq. 8: ||M exp(-c M)||_1, where M = |grad L_l| + |grad L_h|."""
    sums = (ops.abs(first) + ops.abs(second) for first, second in zip(gradients(low), gradients(high), strict=True))
    return sum(ops.mean(m * ops.exp(-c * m)) for m in sums)


def reconstruction(image: Tensor, reflectance: Tensor, illumination: Tensor) -> Tensor:
    """One of the two terms of Eq. 9: ||I - R L||_1."""
    return ops.mean(ops.abs(image - reflectance * illumination))


def decomposition_loss(
    low: tuple[Tensor, Tensor, Tensor], high: tuple[Tensor, Tensor, Tensor], smooth: Tensor | float = SMOOTH
) -> Tensor:
    """Eq. 10. `low` and `high` are each an image, its reflectance and its illumination; `smooth` weighs Eq. 7."""
    own = sum(reconstruction(*each) + smooth * illumination_smoothness(each[2], each[0]) for each in (low, high))
    return own + 0.02 * reflectance_consistency(low[1], high[1]) + 0.2 * mutual_consistency(low[2], high[2])


def brightness_loss(enhanced: Tensor, high: Tensor) -> Tensor:
    """Eq. 12: ||L' - L_h||^2 + ||grad L' - grad L_h||^2."""
    error = enhanced - high
    return sum(ops.mean(ops.square(term)) for term in (error, *gradients(error)))


def denoising_loss(denoised: Tensor, high: Tensor) -> Tensor:
    """Eq. 11: the two terms of Eq. 12 on reflectance, minus SSIM."""
    return brightness_loss(denoised, high) - ssim(denoised, high)


def total_loss(decomposition: Tensor, denoising: Tensor, brightness: Tensor) -> Tensor:
    """Eq. 13."""
    return 0.5 * decomposition + 0.3 * denoising + 0.2 * brightness


@serializable
class L1Ssim(keras.losses.Loss):
    """Not the paper's, but `lite`'s: 0.5 L1 + 0.4 (1 - SSIM), for images from 0 to 255."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        wanted, result = y_true / 255, y_pred / 255
        return 0.5 * ops.mean(ops.abs(result - wanted)) + 0.4 * (1 - ssim(result, wanted, stride=4))


@serializable
def psnr(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """A Keras metric: each image's decibels, for levels from 0 to 255."""
    return 10 * ops.log10(255**2 / (ops.mean(ops.square(y_true - y_pred), axis=(1, 2, 3)) + 1e-3))
