"""`lite`: the default for `cutting`. Each sensor keeps its own rate, and is heard as log spectra."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from minekeras.networks.blocks import conv_block, normalised
from minekeras.networks.layers import Shape, serializable
from minekeras.tasks.cutting.models.inputs import Window, standardised_input

RIG_INPUTS = (Window(2048, 1), Window(128, 3), Window(2048, 3))
STEPS = 8
_LONGEST_FRAME = 256
_FLOOR = 1e-6


def _step_means(count: int, steps: int) -> np.ndarray:
    """A (steps, count) matrix that averages `count` things in a row down to `steps`, or repeats them up to it."""
    edges = np.linspace(0, count, steps + 1)
    shares = np.minimum(edges[1:, None], np.arange(count) + 1) - np.maximum(edges[:-1, None], np.arange(count))
    return (np.maximum(shares, 0) * steps / count).astype(np.float32)


@serializable
class StepMeans(keras.layers.Layer):
    """Average (N, samples, C) over `steps` equal parts of time, giving (N, steps, 1, C)."""

    def __init__(self, steps: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.steps = steps

    def call(self, x: KerasTensor) -> KerasTensor:
        _, samples, channels = x.shape
        series = ops.reshape(ops.transpose(x, (0, 2, 1)), (-1, samples))
        means = ops.matmul(series, ops.cast(_step_means(samples, self.steps).T, x.dtype))
        return ops.transpose(ops.reshape(means, (-1, channels, 1, self.steps)), (0, 3, 2, 1))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "steps": self.steps}


@serializable
class LogSpectrum(keras.layers.Layer):
    """Welch's log power spectra of (N, samples, C), giving (N, steps, 1, C * frame / 2).

    Hann frames of `frame` samples overlap by three quarters and lose their mean; their powers are averaged within
    each of `steps` parts of time. White noise of variance v gives about log(v). The transform is a matrix product,
    since opset 13 has no FFT.
    """

    def __init__(self, frame: int, steps: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frame, self.steps = frame, steps

    def _transform(self) -> np.ndarray:
        taper = np.hanning(self.frame + 1)[:-1, None]
        waves = taper * np.exp(-2j * np.pi * np.outer(range(self.frame), range(1, self.frame // 2 + 1)) / self.frame)
        waves = (waves - waves.mean(axis=0)) / np.linalg.norm(taper)
        return np.hstack([waves.real, waves.imag]).astype(np.float32)

    def call(self, x: KerasTensor) -> KerasTensor:
        _, samples, channels = x.shape
        hop, bins = self.frame // 4, self.frame // 2
        count = samples // hop - 3
        blocks = ops.reshape(ops.transpose(x[:, samples % hop :], (0, 2, 1)), (-1, count + 3, hop))
        frames = ops.concatenate([blocks[:, shift : shift + count] for shift in range(4)], axis=-1)
        parts = ops.matmul(ops.reshape(frames, (-1, self.frame)), ops.cast(self._transform(), x.dtype))
        parts = ops.reshape(parts * parts, (-1, count, self.frame))
        parts = ops.matmul(ops.cast(_step_means(count, self.steps), x.dtype), parts)
        power = ops.reshape(parts[..., :bins] + parts[..., bins:], (-1, channels, self.steps, bins))
        return ops.log(ops.reshape(ops.transpose(power, (0, 2, 1, 3)), (-1, self.steps, 1, channels * bins)) + _FLOOR)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], self.steps, 1, shape[2] and shape[2] * self.frame // 2)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "frame": self.frame, "steps": self.steps}


def _spectra(x: KerasTensor, share: int, steps: int, name: str) -> list[KerasTensor]:
    """Spectra from frames of 1/`share` of the window. Where those would be too long, shorter frames cover the high
    frequencies, and an averaged-down copy of the signal the low ones."""
    found: list[KerasTensor] = []
    while (frame := x.shape[1] // share // 4 * 4) >= 4:
        found.append(LogSpectrum(min(frame, _LONGEST_FRAME), steps, name=f"{name}{len(found)}")(x))
        if frame <= _LONGEST_FRAME:
            break
        x = layers.AveragePooling1D(min(16, -(-frame // _LONGEST_FRAME)), name=f"{name}_slower{len(found)}")(x)
    return found


def _joined(parts: list[KerasTensor], name: str) -> KerasTensor:
    return layers.Concatenate(name=name)(parts) if len(parts) > 1 else parts[0]


def lite(classes: int = 4, inputs: Sequence[Window] = RIG_INPUTS, width: int = 32) -> keras.Model:
    """One input for each sensor. Short spectra and levels over time go through convolutions; one long, sharp
    spectrum of the whole window joins them before the head."""
    raws, over_time, overall = [], [], []
    for number, window in enumerate(inputs, 1):
        name = f"sensor{number}"
        raw, x = standardised_input(window, name)
        raws.append(raw)
        heard = _joined(
            [StepMeans(STEPS, name=f"{name}_level")(x), *_spectra(x, 8, STEPS, f"{name}_short")], f"{name}_join"
        )
        heard = normalised(heard, f"{name}_heard", relu=False)
        over_time.append(layers.Identity(name=f"features{number}")(conv_block(heard, 2 * width, 1, name=f"{name}_mix")))
        overall += _spectra(x, 2, 1, f"{name}_long")
    x = _joined(over_time, "join")
    for number in (1, 2):
        x = layers.Conv2D(3 * width, (3, 1), padding="same", use_bias=False, name=f"time{number}_conv")(x)
        x = normalised(x, f"time{number}")
    summary = [layers.GlobalAveragePooling2D(name="mean")(x), layers.GlobalMaxPooling2D(name="peak")(x)]
    if overall:
        long = layers.Dropout(0.2, name="long_dropout")(normalised(_joined(overall, "long_join"), "long", relu=False))
        summary.append(layers.Flatten(name="long_flat")(conv_block(long, 3 * width, 1, name="long_mix")))
    x = layers.Dropout(0.2, name="dropout")(layers.Concatenate(name="summary")(summary))
    return keras.Model(raws, layers.Dense(classes, name="head")(x), name="lite")
