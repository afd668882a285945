"""The functions of `clbp.py` as layers, so that an export takes an image. A test holds the two to the same codes."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, ops

from minekeras.networks.layers import Shape, serializable
from minekeras.tasks.texture.clbp import LUMA, TIE, feature_count, margin, taps, upper_median


@serializable
class Luma(keras.layers.Layer):
    """RGB to one grey channel."""

    def call(self, x: KerasTensor) -> KerasTensor:
        return ops.conv(x, ops.cast(LUMA.reshape(1, 1, 3, 1), x.dtype))


class _Codes(keras.layers.Layer):
    """Computes in float32 whatever the model does, since the codes turn on small differences."""

    def __init__(self, kind: str = "improved-clbp", radius: float = 1, points: int = 8, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.kind, self.radius, self.points = kind, radius, points
        self.border = margin(kind, radius)

    def _kernel(self) -> np.ndarray:
        """Gives the differences, the second-order ones if they are wanted, and the centre."""

        def ring(radius: float) -> np.ndarray:
            kernel = np.zeros((2 * self.border + 1,) * 2 + (1, self.points))
            for k, pixels in enumerate(taps(radius, self.points)):
                for y, x, weight in pixels:
                    kernel[y + self.border, x + self.border, 0, k] = weight
            return kernel

        centre, near = ring(0), ring(self.radius)
        second = [centre + ring(2 * self.radius) - 2 * near] if self.kind == "improved-clbp" else []
        return np.concatenate([near - centre, *second, centre[..., :1]], axis=-1).astype("float32")

    def bits(self, grey: KerasTensor) -> list[KerasTensor]:
        """For each map, its bits as (N, bits, pixels). Pixels go last: a short last axis is slow."""
        kernel = self._kernel()
        planes = ops.transpose(ops.conv(grey, kernel), (0, 3, 1, 2))
        planes = ops.reshape(planes, (ops.shape(grey)[0], kernel.shape[-1], -1))
        first, *second, centre = ops.split(planes, list(range(self.points, kernel.shape[-1], self.points)), axis=1)

        def reaches(x: KerasTensor, threshold: KerasTensor | float) -> KerasTensor:
            return ops.cast(x > threshold - TIE, "float32")

        found = [reaches(first, 0.0)]
        if self.kind != "lbp":
            found.append(reaches(ops.abs(first), ops.mean(ops.abs(first), axis=(1, 2), keepdims=True)))
            found.append(reaches(centre, ops.reshape(ops.mean(grey, axis=(1, 2, 3)), (-1, 1, 1))))
        for each in second:
            median = upper_median(ops.split(ops.abs(each), self.points, axis=1), ops.minimum, ops.maximum)
            found += [reaches(each, 0.0), reaches(ops.abs(each), median)]
        return found

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kind": self.kind, "radius": self.radius, "points": self.points}


@serializable
class ClbpMaps(_Codes):
    """A grey batch (N, H, W, 1) to its one, three or five code maps as channels, each divided by its highest code."""

    def call(self, grey: KerasTensor) -> KerasTensor:
        maps = []
        for bits in self.bits(grey):
            weights = 2.0 ** np.arange(bits.shape[1])[None]
            maps.append(ops.matmul((weights / weights.sum()).astype("float32"), bits))
        height, width = (size - 2 * self.border for size in ops.shape(grey)[1:3])
        return ops.transpose(ops.reshape(ops.concatenate(maps, axis=1), (-1, len(maps), height, width)), (0, 2, 3, 1))

    def compute_output_shape(self, shape: Shape) -> Shape:
        sides = (size and size - 2 * self.border for size in shape[1:3])
        return (shape[0], *sides, {"lbp": 1, "clbp": 3}.get(self.kind, 5))


@serializable
class ClbpHistogram(_Codes):
    """A grey batch (N, H, W, 1) to `clbp.histogram` of each image."""

    def __init__(self, *args: Any, full: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.full = full

    @staticmethod
    def _every_code(bits: KerasTensor) -> KerasTensor:
        """The share of each code, counted as pairs of its two halves, which takes far less memory."""

        def one_hot(part: KerasTensor) -> KerasTensor:
            code = ops.matmul(2.0 ** np.arange(part.shape[1], dtype="float32")[None], part)
            return ops.cast(ops.equal(code, np.arange(2 ** part.shape[1], dtype="float32")[:, None]), "float32")

        if not (half := bits.shape[1] // 2):
            return ops.mean(one_hot(bits), axis=2)
        counts = ops.matmul(one_hot(bits[:, half:]), ops.transpose(one_hot(bits[:, :half]), (0, 2, 1)))
        return ops.reshape(counts, (-1, 2 ** bits.shape[1])) / ops.cast(ops.shape(bits)[2], "float32")

    def _one_hot(self, bits: KerasTensor) -> KerasTensor:
        """Of the uniform codes, as (N, points + 2, pixels)."""
        changes = ops.sum(ops.abs(bits - ops.concatenate([bits[:, 1:], bits[:, :1]], axis=1)), axis=1, keepdims=True)
        code = ops.where(changes < 3, ops.sum(bits, axis=1, keepdims=True), self.points + 1.0)
        return ops.cast(ops.equal(code, np.arange(self.points + 2, dtype="float32")[:, None]), "float32")

    def call(self, grey: KerasTensor) -> KerasTensor:
        sign, *rest = self.bits(grey)
        if self.full:
            return ops.concatenate([self._every_code(bits) for bits in (sign, *rest)], axis=1)
        signs = self._one_hot(sign)
        if not rest:
            return ops.mean(signs, axis=2)
        magnitude, centre, *second = rest
        pairs = [(ops.concatenate([signs * (1 - centre), signs * centre], axis=1), self._one_hot(magnitude))]
        pairs += [(self._one_hot(second[0]), self._one_hot(second[1]))] if second else []
        counts = ops.concatenate([ops.matmul(a, ops.transpose(b, (0, 2, 1))) for a, b in pairs], axis=1)
        return ops.reshape(counts, (-1, feature_count(self.kind, self.points))) / ops.cast(
            ops.shape(sign)[2], "float32"
        )

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], feature_count(self.kind, self.points, self.full))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "full": self.full}
