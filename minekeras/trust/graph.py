"""The novelty score as a part of the graph. This module alone in `trust` needs Keras."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from minekeras.errors import UserError
from minekeras.runs.trust import Trust
from minekeras.trust.novelty import unpacked_regions

CHANNELS = 32  # Of each tap, at most.
FLOOR = 3e-3  # Under the logarithm, for channels that are silent.
_ACTIVATIONS = (layers.ReLU, layers.LeakyReLU, layers.PReLU, layers.ELU, layers.Activation)


def _retraced(model: keras.Model) -> tuple[keras.Model, dict[keras.Layer, KerasTensor]]:
    """The model on the same layers, and each layer's output in it, in order. A layer's own may be of another call."""
    found: dict[keras.Layer, KerasTensor] = {}

    def call(layer: keras.Operation, *inputs: Any, **options: Any) -> Any:
        output = layer(*inputs, **options)
        if isinstance(layer, keras.Layer) and isinstance(output, KerasTensor):
            found.setdefault(layer, output)
        return output

    plain = keras.Model(model.inputs[0], model.outputs) if isinstance(model, keras.Sequential) else model
    return keras.models.clone_model(plain, clone_function=lambda layer: layer, call_function=call), found


def _activates(layer: keras.Layer) -> bool:
    linear = keras.activations.linear
    return isinstance(layer, _ACTIVATIONS) or getattr(layer, "activation", linear) is not linear


def choose_taps(model: keras.Model) -> list[str]:
    """The layers to watch: the first three, for grain and light, and one halfway to the widest, for what is shown.

    Activated feature maps are preferred to other maps, and those to vectors. The list is empty if there is none.
    """
    wide = {layer: x for layer, x in _retraced(model)[1].items() if (x.shape[-1] or 0) > 3 and "float" in x.dtype}
    maps = [layer for layer, x in wide.items() if x.ndim == 4]
    found = [*filter(_activates, maps)] or maps or [layer for layer, x in wide.items() if x.ndim == 2]
    if not found:
        return []
    widest = max(range(len(found)), key=lambda index: (wide[found[index]].shape[-1], index))
    return [found[index].name for index in sorted({0, 1, 2, (2 + widest) // 2}) if index < len(found)]


class _Pooled(keras.Layer):
    """The logarithms of the taps' mean activations, side by side."""

    def __init__(self, rectified: Sequence[bool]) -> None:
        super().__init__(name="novelty_features", dtype="float32")
        self.rectified = rectified

    def call(self, taps: list[KerasTensor]) -> KerasTensor:
        means = []
        for x, rectified in zip(taps, self.rectified, strict=True):
            x = x if rectified else ops.relu(x)
            x = ops.mean(x, axis=(1, 2), keepdims=True) if len(x.shape) == 4 else x
            means.append(x[..., :CHANNELS] if x.shape[-1] > CHANNELS else x)
        joined = ops.concatenate(means, axis=-1)
        return ops.log(ops.reshape(joined, (-1, joined.shape[-1])) + FLOOR)


class _Score(keras.Layer):
    """`novelty.score` of the features, in operators that TensorRT 8.2 and TFLite have."""

    def __init__(self, regions: np.ndarray) -> None:
        super().__init__(name="novelty", dtype="float32")
        count, rows, columns = regions.shape
        joined = np.hstack(list(regions))
        self.matrix, self.offset = joined[:-1], joined[-1]
        # Only the alarms, which follow the whitened features, are rectified. The bound also suits float16.
        self.least = np.tile(np.where(np.arange(columns) < rows - 1, -200, 0), count).astype("float32")
        self.sums = np.repeat(np.eye(count, dtype="float32"), columns, axis=0)

    def call(self, features: KerasTensor) -> KerasTensor:
        terms = ops.maximum(ops.matmul(features, self.matrix) + self.offset, self.least)
        return ops.sqrt(ops.min(ops.matmul(terms * terms, self.sums), axis=1, keepdims=True))


def _tapped(model: keras.Model, taps: Sequence[str]) -> tuple[keras.Model, KerasTensor]:
    clone, outputs = _retraced(model)
    named = {layer.name: layer for layer in outputs}
    if not taps or not named.keys() >= {*taps}:
        raise UserError(f"the manifest's trust.novelty.taps, {taps}, are not layers of the model")
    rectified = [isinstance(named[name], layers.ReLU) and not named[name].negative_slope for name in taps]
    return clone, _Pooled(rectified)([outputs[named[name]] for name in taps])


def feature_model(model: keras.Model, taps: Sequence[str]) -> keras.Model:
    """From the model's input to the features that `novelty` scores."""
    clone, features = _tapped(model, taps)
    return keras.Model(clone.input, features)


def with_novelty(model: keras.Model, trust: Trust) -> keras.Model:
    """The model with the last output `novelty`, of shape (batch, 1), if the manifest's `trust` has its statistics."""
    if "novelty" not in trust:
        return model
    clone, features = _tapped(model, trust["novelty"]["taps"])
    score = _Score(unpacked_regions(trust["novelty"]["regions"], features.shape[-1]))(features)
    return keras.Model(clone.input, [*clone.outputs, score], name=model.name)
