"""The paper's measures of a trained model: channel correlation, noise robustness and Grad-CAM."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from minekeras.networks.calls import call_model


def channel_correlation(features: np.ndarray) -> np.ndarray:
    """Eq. 5 with its missing 1/HW: Pearson's r between the channels of (N, H, W, C), as a mean over N.

    A channel that is flat in a sample has no correlation there, and that sample does not count for it.
    """
    flat = np.asarray(features, float).reshape(len(features), -1, features.shape[-1])
    centred = flat - flat.mean(axis=1, keepdims=True)
    norm = np.linalg.norm(centred, axis=1, keepdims=True)
    alive = norm[:, 0] > 1e-9
    unit = (centred / np.maximum(norm, 1e-9) * alive[:, None]).reshape(-1, flat.shape[-1])
    return unit.T @ unit / np.maximum(alive.T.astype(float) @ alive, 1)


def add_noise(windows: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    """Add white noise to (N, samples, C). Signal power is each channel's variance, so gravity does not count."""
    deviation = windows.std(axis=1, keepdims=True) * 10 ** (-snr_db / 20)
    return (windows + deviation * rng.standard_normal(windows.shape)).astype(np.float32)


def grad_cam(
    model: keras.Model, inputs: Sequence[np.ndarray], classes: np.ndarray, layers: Sequence[str]
) -> list[np.ndarray]:
    """For each named layer, where its features speak for each window's class: (N, H, W), from 0 up.

    Each channel is weighted by the mean gradient of the class's logit ("Grad-CAM: Visual Explanations from Deep
    Networks via Gradient-based Localization").
    """
    probe = keras.Model(model.input, [*(model.get_layer(name).output for name in layers), model.output])
    with tf.GradientTape() as tape:
        tensors = [tf.constant(batch) for batch in inputs]
        tape.watch(tensors)
        *features, logits = call_model(probe, tensors)
        chosen = tf.gather(logits, classes, batch_dims=1)
    pairs = zip(features, tape.gradient(chosen, features), strict=True)
    return [
        np.maximum((np.mean(gradient, axis=(1, 2), keepdims=True) * np.array(maps)).sum(axis=-1), 0)
        for maps, gradient in pairs
    ]
