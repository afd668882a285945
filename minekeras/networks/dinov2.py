"""DINOv2-small ("DINOv2: Learning Robust Visual Features without Supervision"), for images of any size."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from minekeras.errors import UserError
from minekeras.networks.attention import Gelu, attend
from minekeras.networks.layers import ANY_IMAGE, Shape, serializable

REPOSITORY = "facebook/dinov2-small"
PATCH, WIDTH, DEPTH = 14, 384, 12
_HEAD_WIDTH, _POSITIONS = 64, 37
_MEAN, _DEVIATION = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])


def _bicubic(source: int, size: Any) -> KerasTensor:
    """The matrix (size, source) that resizes one axis as PyTorch's bicubic does: a = -0.75, and edges repeat."""
    taps = np.arange(-2, source + 2)
    places = (ops.cast(ops.arange(size, dtype="int32"), "float32") + 0.5) * source / ops.cast(size, "float32") - 0.5
    distance = ops.abs(ops.expand_dims(places, 1) - taps.astype("float32"))
    near, far = ops.minimum(distance, 1.0), ops.clip(distance, 1.0, 2.0)  # Each is zero outside its own range.
    weights = (1.25 * near - 2.25) * near * near + 1 - 0.75 * (((far - 5) * far + 8) * far - 4)
    return ops.matmul(weights, np.eye(source, dtype="float32")[taps.clip(0, source - 1)])


@serializable
class Tokens(layers.Layer):
    """A grid of patches (N, H, W, C) to a class token and H W others, each with its learned position."""

    def build(self, shape: Shape) -> None:
        start = keras.initializers.TruncatedNormal(stddev=0.02)
        self.first = self.add_weight((shape[-1],), start, name="class_token")
        self.positions = self.add_weight((_POSITIONS, _POSITIONS, shape[-1]), start, name="positions")

    def call(self, x: KerasTensor) -> KerasTensor:
        _, height, width, channels = ops.shape(x)
        positions = ops.reshape(ops.cast(self.positions, "float32"), (_POSITIONS, -1))
        rows = ops.reshape(ops.matmul(_bicubic(_POSITIONS, height), positions), (-1, _POSITIONS, channels))
        positions = ops.matmul(ops.expand_dims(_bicubic(_POSITIONS, width), 0), rows)
        patches = ops.reshape(x + ops.cast(positions, x.dtype), (-1, height * width, channels))
        return ops.concatenate([patches[:, :1] * 0 + self.first, patches], axis=1)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], shape[1] and shape[2] and shape[1] * shape[2] + 1, shape[3])


@serializable
class TokenAttention(layers.Layer):
    """Multi-head attention: (N, T, 3 C) queries, keys and values to (N, T, C)."""

    def call(self, x: KerasTensor) -> KerasTensor:
        return attend(x, max(1, x.shape[-1] // 3 // _HEAD_WIDTH))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (*shape[:2], shape[2] and shape[2] // 3)


@serializable
class ScaledAdd(layers.Layer):
    """`[x, branch]` to x + scale * branch, with a learned scale for each channel (LayerScale)."""

    def build(self, shapes: list[Shape]) -> None:
        self.scale = self.add_weight((shapes[0][-1],), "ones", name="scale")

    def call(self, inputs: list[KerasTensor]) -> KerasTensor:
        return inputs[0] + self.scale * inputs[1]

    def compute_output_shape(self, shapes: list[Shape]) -> Shape:
        return shapes[0]


@serializable
class SplitTokens(layers.Layer):
    """`[tokens, grid]` to the patch tokens in the grid's shape, and the class token."""

    def call(self, inputs: list[KerasTensor]) -> tuple[KerasTensor, KerasTensor]:
        tokens, grid = inputs
        return ops.reshape(tokens[:, 1:], (-1, *ops.shape(grid)[1:])), tokens[:, 0]

    def compute_output_shape(self, shapes: list[Shape]) -> tuple[Shape, Shape]:
        return shapes[1], (shapes[1][0], shapes[1][3])


def _block(x: KerasTensor, name: str) -> KerasTensor:
    width = x.shape[-1]
    y = layers.Dense(3 * width, name=f"{name}_qkv")(layers.LayerNormalization(epsilon=1e-6, name=f"{name}_norm1")(x))
    y = layers.Dense(width, name=f"{name}_project")(TokenAttention(name=f"{name}_attention")(y))
    x = ScaledAdd(name=f"{name}_add1")([x, y])
    y = layers.Dense(4 * width, name=f"{name}_expand")(layers.LayerNormalization(epsilon=1e-6, name=f"{name}_norm2")(x))
    return ScaledAdd(name=f"{name}_add2")([x, layers.Dense(width, name=f"{name}_reduce")(Gelu(name=f"{name}_gelu")(y))])


def vision_transformer(
    x: KerasTensor, width: int = WIDTH, depth: int = DEPTH, taps: tuple[int, ...] = (-1,)
) -> list[tuple[KerasTensor, KerasTensor]]:
    """The patch features (N, H // 14, W // 14, C) and the class token (N, C) after each block in `taps`.

    `x` is normalised by `standardised`. All the layers' names start with "vit_".
    """
    grid = layers.Conv2D(width, PATCH, PATCH, name="vit_patches")(x)
    states = [Tokens(name="vit_tokens")(grid)]
    for number in range(depth):
        states.append(_block(states[-1], f"vit_block{number}"))
    norm = layers.LayerNormalization(epsilon=1e-6, name="vit_norm")
    return [SplitTokens(name=f"vit_split{n}")([norm(states[1:][tap]), grid]) for n, tap in enumerate(taps)]


def standardised() -> layers.Layer:
    """From RGB in 0 to 255 to ImageNet's standard scores, as DINOv2 was trained."""
    return layers.Rescaling((1 / _DEVIATION).tolist(), (-_MEAN / _DEVIATION).tolist(), name="normalise")


def dinov2(input_shape: Shape = ANY_IMAGE, width: int = WIDTH, depth: int = DEPTH) -> keras.Model:
    """From RGB in 0 to 255 to the patch features and the class token, with random weights."""
    image = keras.Input(input_shape, name="image")
    return keras.Model(image, list(vision_transformer(standardised()(image), width, depth)[0]), name="dinov2")


def load_dinov2(model: keras.Model, weights: Mapping[str, np.ndarray]) -> None:
    """Fill a model's "vit_" layers from the weights that Hugging Face's `Dinov2Model` stores."""

    def pair(module: str) -> list[np.ndarray]:
        return [weights[f"{module}.weight"].T, weights[f"{module}.bias"]]

    def block(module: str) -> dict[str, list[np.ndarray]]:
        parts = [pair(f"{module}.attention.attention.{part}") for part in ("query", "key", "value")]
        return {
            "norm1": pair(f"{module}.norm1"),
            "qkv": [np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)],
            "project": pair(f"{module}.attention.output.dense"),
            "add1": [weights[f"{module}.layer_scale1.lambda1"]],
            "norm2": pair(f"{module}.norm2"),
            "expand": pair(f"{module}.mlp.fc1"),
            "reduce": pair(f"{module}.mlp.fc2"),
            "add2": [weights[f"{module}.layer_scale2.lambda1"]],
        }

    try:
        kernel, bias = pair("embeddings.patch_embeddings.projection")
        positions = weights["embeddings.position_embeddings"][0]
        first = weights["embeddings.cls_token"][0, 0] + positions[0]
        arrays = {
            "vit_patches": [kernel.swapaxes(0, 1), bias],
            "vit_tokens": [first, positions[1:].reshape(_POSITIONS, _POSITIONS, -1)],
            "vit_norm": pair("layernorm"),
        }
        for number in range(sum(isinstance(layer, TokenAttention) for layer in model.layers)):
            arrays |= {f"vit_block{number}_{name}": each for name, each in block(f"encoder.layer.{number}").items()}
        for name, each in arrays.items():
            model.get_layer(name).set_weights(each)
    except (KeyError, ValueError) as error:
        raise UserError(f"the weights and the model are not both {REPOSITORY}, at its full width: {error}") from error
