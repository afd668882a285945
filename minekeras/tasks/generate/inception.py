"""Inception v3 up to its 2,048 pooled features ("Rethinking the Inception Architecture for Computer Vision")."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from minekeras.imaging.scaling import resize

import minekeras.networks  # noqa: F401  # isort: skip  (must come first, to keep TensorFlow quiet)
import tensorflow as tf  # isort: skip

SIDE = 299
_Weights = Mapping[str, np.ndarray]


def _forward(weights: _Weights, x: tf.Tensor) -> tf.Tensor:
    def unit(x: tf.Tensor, name: str, stride: int = 1, padding: str = "SAME") -> tf.Tensor:
        scale = weights[f"{name}.bn.weight"] / np.sqrt(weights[f"{name}.bn.running_var"] + 1e-3)
        bias = weights[f"{name}.bn.bias"] - scale * weights[f"{name}.bn.running_mean"]
        x = tf.nn.conv2d(x, weights[f"{name}.conv.weight"].transpose(2, 3, 1, 0) * scale, stride, padding)
        return tf.nn.relu(tf.nn.bias_add(x, bias))

    def chain(x: tf.Tensor, name: str, length: int, halve: bool = False) -> tf.Tensor:
        for number in range(1, length + 1):
            x = unit(x, f"{name}_{number}", *((2, "VALID") if halve and number == length else ()))
        return x

    def shrunk(x: tf.Tensor) -> tf.Tensor:
        return tf.nn.max_pool2d(x, 3, 2, "VALID")

    def mixed(x: tf.Tensor, name: str, *branches: tf.Tensor) -> tf.Tensor:
        pooled = tf.nn.avg_pool2d(tf.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), 3, 1, "VALID")
        return tf.concat([unit(x, f"{name}.branch1x1"), *branches, unit(pooled, f"{name}.branch_pool")], 3)

    x = unit(unit(x / 127.5 - 1, "Conv2d_1a_3x3", 2, "VALID"), "Conv2d_2a_3x3", 1, "VALID")
    x = shrunk(unit(unit(shrunk(unit(x, "Conv2d_2b_3x3")), "Conv2d_3b_1x1"), "Conv2d_4a_3x3", 1, "VALID"))
    for name in ("Mixed_5b", "Mixed_5c", "Mixed_5d"):
        x = mixed(x, name, chain(x, f"{name}.branch5x5", 2), chain(x, f"{name}.branch3x3dbl", 3))
    x = tf.concat([unit(x, "Mixed_6a.branch3x3", 2, "VALID"), chain(x, "Mixed_6a.branch3x3dbl", 3, True), shrunk(x)], 3)
    for name in ("Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e"):
        x = mixed(x, name, chain(x, f"{name}.branch7x7", 3), chain(x, f"{name}.branch7x7dbl", 5))
    x = tf.concat([chain(x, "Mixed_7a.branch3x3", 2, True), chain(x, "Mixed_7a.branch7x7x3", 4, True), shrunk(x)], 3)
    for name in ("Mixed_7b", "Mixed_7c"):
        forks = {"3x3_2": chain(x, f"{name}.branch3x3", 1), "3x3dbl_3": chain(x, f"{name}.branch3x3dbl", 2)}
        x = mixed(x, name, *(unit(y, f"{name}.branch{fork}{end}") for fork, y in forks.items() for end in "ab"))
    return tf.reduce_mean(x, (1, 2))


def inception_features(weights: _Weights) -> Callable[[Sequence[np.ndarray]], np.ndarray]:
    """A function from RGB images of any size to their features, given weights under torchvision's names."""
    forward = tf.function(lambda x: _forward(weights, x), autograph=False)
    graph = forward.get_concrete_function(tf.TensorSpec((None, SIDE, SIDE, 3)))

    def features(images: Sequence[np.ndarray]) -> np.ndarray:
        batches = ([resize(image, SIDE, SIDE) for image in images[at : at + 8]] for at in range(0, len(images), 8))
        return np.vstack([graph(tf.constant(np.array(batch, np.float32))) for batch in batches])

    return features
