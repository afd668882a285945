"""The paper's all-channel interaction block, and its rival, coordinate attention."""

from typing import Any

import keras
from keras import KerasTensor, layers, ops

from minekeras.networks.blocks import normalised
from minekeras.networks.layers import Shape, serializable


@serializable
class AllChannelInteraction(keras.layers.Layer):
    """The ACI block (section 2.2, Eq. 1 to 4), on channels-last features of a fixed size.

    Each channel's flattened response is a node. Two dense layers with a bottleneck encode it; each node then takes
    the mean of all nodes, weighted by a softmax of minus the squared difference of their averages; two more dense
    layers decode it, and the result is added to the input. `coder` and `messages` are the switches of Table 7.

    With `norm`, the decoded values are batch-normalised by position and the sum is rectified, as in the block that
    this one follows ("Cross-channel Communication Networks"). Without it the block barely changes its input.
    """

    def __init__(
        self, reduction: int = 8, coder: bool = True, messages: bool = True, norm: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if not (coder or messages):
            raise ValueError("an ACI block needs its coder, its message passing, or both")
        self.reduction, self.coder, self.messages, self.norm = reduction, coder, messages, norm

    def build(self, shape: Shape) -> None:
        self.size = 1
        for side in shape[1:-1]:
            if side is None:
                raise ValueError("an ACI block needs features of a fixed size")
            self.size *= side
        self.encoder, self.decoder = self._bottleneck(), self._bottleneck()
        if self.norm:
            self.batch_norm = layers.BatchNormalization(momentum=0.9, epsilon=1e-5, dtype=self.dtype_policy)
            self.batch_norm.build((None, self.size))

    def _bottleneck(self) -> list[keras.Layer]:
        if not self.coder:
            return []
        narrow = max(1, self.size // self.reduction)
        pair = [layers.Dense(narrow, "relu", dtype=self.dtype_policy), layers.Dense(self.size, dtype=self.dtype_policy)]
        pair[0].build((None, self.size))
        pair[1].build((None, narrow))
        return pair

    def call(self, x: KerasTensor, training: bool = False) -> KerasTensor:
        channels = x.shape[-1]
        nodes = ops.reshape(ops.transpose(ops.reshape(x, (-1, self.size, channels)), (0, 2, 1)), (-1, self.size))
        for layer in self.encoder:
            nodes = layer(nodes)
        if self.messages:
            graph = ops.reshape(nodes, (-1, channels, self.size))
            average = ops.mean(graph, axis=2, keepdims=True)
            weights = ops.softmax(-ops.square(average - ops.transpose(average, (0, 2, 1))), axis=-1)
            nodes = ops.reshape(ops.matmul(weights, graph), (-1, self.size))
        for layer in self.decoder:
            nodes = layer(nodes)
        if self.norm:
            nodes = self.batch_norm(nodes, training=training)
        update = ops.transpose(ops.reshape(nodes, (-1, channels, self.size)), (0, 2, 1))
        x = x + ops.reshape(update, (-1, *x.shape[1:]))
        return ops.relu(x) if self.norm else x

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape

    def get_config(self) -> dict[str, Any]:
        own = {"reduction": self.reduction, "coder": self.coder, "messages": self.messages, "norm": self.norm}
        return {**super().get_config(), **own}


def coordinate_attention(x: KerasTensor, name: str, reduction: int = 32) -> KerasTensor:
    """Gate each row and each column ("Coordinate Attention for Efficient Mobile Network Design")."""
    _, height, width, channels = x.shape
    rows = layers.AveragePooling2D((1, width), name=f"{name}_rows")(x)
    columns = layers.Permute((2, 1, 3), name=f"{name}_turn")(
        layers.AveragePooling2D((height, 1), name=f"{name}_columns")(x)
    )
    joint = layers.Concatenate(axis=1, name=f"{name}_join")([rows, columns])
    joint = layers.Conv2D(max(8, channels // reduction), 1, use_bias=False, name=f"{name}_squeeze")(joint)
    joint = layers.Activation("hard_silu", name=f"{name}_swish")(normalised(joint, name, relu=False))
    gates = [
        layers.Conv2D(channels, 1, activation="sigmoid", name=f"{name}_gate{axis}")(
            layers.Cropping2D((cut, (0, 0)), name=f"{name}_part{axis}")(joint)
        )
        for axis, cut in enumerate([(0, width), (height, 0)])
    ]
    return layers.Multiply(name=f"{name}_scale")(
        [x, gates[0], layers.Permute((2, 1, 3), name=f"{name}_back")(gates[1])]
    )
