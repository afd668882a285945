"""Layers that let a network take images of any size, and still export to ONNX. All are channels-last."""

from typing import Any

import keras
from keras import KerasTensor, ops

Shape = tuple[int | None, ...]
ANY_IMAGE = (None, None, 3)
serializable = keras.saving.register_keras_serializable(package="minekeras")


@serializable
class PadToMultiple(keras.layers.Layer):
    """Add zeros below and to the right, until height and width are multiples of `multiple`."""

    def __init__(self, multiple: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.multiple = multiple

    def _padded(self, size: Any) -> Any:
        return None if size is None else (size + self.multiple - 1) // self.multiple * self.multiple

    def call(self, x: KerasTensor) -> KerasTensor:
        _, height, width, _ = ops.shape(x)
        return ops.pad(x, [(0, 0), (0, self._padded(height) - height), (0, self._padded(width) - width), (0, 0)])

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], self._padded(shape[1]), self._padded(shape[2]), shape[3])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "multiple": self.multiple}


class _SizedLike(keras.layers.Layer):
    """Takes `[x, reference]`, and gives `x`'s channels at the reference's height and width."""

    def compute_output_shape(self, shapes: list[Shape]) -> Shape:
        return (*shapes[1][:3], shapes[0][3])


@serializable
class CropLike(_SizedLike):
    """Cut `x` to the reference's size, from the top left. It undoes `PadToMultiple`."""

    def call(self, inputs: list[KerasTensor]) -> KerasTensor:
        x, reference = inputs
        _, height, width, _ = ops.shape(reference)
        return x[:, :height, :width]


@serializable
class ResizeLike(_SizedLike):
    """Resize `x` bilinearly to the reference's size, divided by `stride`."""

    def __init__(self, stride: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stride = stride

    def call(self, inputs: list[KerasTensor]) -> KerasTensor:
        x, reference = inputs
        return ops.cast(ops.image.resize(x, [size // self.stride for size in ops.shape(reference)[1:3]]), x.dtype)

    def compute_output_shape(self, shapes: list[Shape]) -> Shape:
        batch, height, width, channels = super().compute_output_shape(shapes)
        return (batch, height and height // self.stride, width and width // self.stride, channels)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "stride": self.stride}


class _Scaling(keras.layers.Layer):
    """Trades resolution against channels."""

    def __init__(self, factor: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = factor

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "factor": self.factor}


@serializable
class PixelShuffle(_Scaling):
    """Spread each pixel's channels over a `factor` x `factor` block: (H, W, factor^2 C) to (factor H, factor W, C)."""

    def call(self, x: KerasTensor) -> KerasTensor:
        # Whole runs of channels are moved. ONNX Runtime's DepthToSpace moves single values, four times slower.
        _, height, width, channels = ops.shape(x)
        side = self.factor
        rows = ops.transpose(ops.reshape(x, (-1, width, side, channels // side)), (0, 2, 1, 3))
        return ops.reshape(rows, (-1, height * side, width * side, channels // side**2))

    def compute_output_shape(self, shape: Shape) -> Shape:
        batch, height, width, channels = shape
        factor = self.factor
        return (batch, height and height * factor, width and width * factor, channels and channels // factor**2)


@serializable
class PixelUnshuffle(_Scaling):
    """Gather each `factor` x `factor` block into one pixel's channels. It undoes `PixelShuffle`."""

    def call(self, x: KerasTensor) -> KerasTensor:
        _, height, width, channels = ops.shape(x)
        side = self.factor
        rows = ops.reshape(x, (-1, side, width // side, side * channels))
        return ops.reshape(ops.transpose(rows, (0, 2, 1, 3)), (-1, height // side, width // side, side**2 * channels))

    def compute_output_shape(self, shape: Shape) -> Shape:
        batch, height, width, channels = shape
        factor = self.factor
        return (batch, height and height // factor, width and width // factor, channels and channels * factor**2)


keras.saving.get_custom_objects()["minekeras>Cells"] = PixelUnshuffle  # Its name in runs of format 1.


@serializable
class BinAverage(keras.layers.Layer):
    """Average over a `bins` x `bins` grid, whatever the input's size (adaptive average pooling).

    Along an axis of n pixels, bin i covers floor(i n / bins) up to ceil((i + 1) n / bins). Keras's own adaptive
    pooling does not export to ONNX; two matrix products do.
    """

    def __init__(self, bins: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bins = bins

    def _pool_rows(self, x: KerasTensor) -> KerasTensor:
        """(N, H, W, C) to (N, W, bins, C)."""
        _, size, width, channels = ops.shape(x)
        pixel = ops.expand_dims(ops.arange(size, dtype="int32"), 0) * self.bins
        start = ops.expand_dims(ops.arange(self.bins, dtype="int32"), 1) * size
        inside = ops.cast(ops.logical_and(pixel + self.bins > start, pixel < start + size), x.dtype)
        pooled = ops.matmul(
            inside / ops.sum(inside, axis=1, keepdims=True), ops.reshape(x, (-1, size, width * channels))
        )
        return ops.transpose(ops.reshape(pooled, (-1, self.bins, width, channels)), (0, 2, 1, 3))

    def call(self, x: KerasTensor) -> KerasTensor:
        return self._pool_rows(self._pool_rows(x))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], self.bins, self.bins, shape[3])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "bins": self.bins}


@serializable
class MaxUnpool(_SizedLike):
    """Undo a 2x2 max pooling of the reference: each value of `x` goes where the maximum was, the rest is zero.

    Of equal maxima, the first in reading order wins.
    """

    def call(self, inputs: list[KerasTensor]) -> KerasTensor:
        x, reference = inputs
        corners = [reference[:, row::2, column::2] for row in (0, 1) for column in (0, 1)]
        peak = ops.maximum(ops.maximum(corners[0], corners[1]), ops.maximum(corners[2], corners[3]))
        placed = []
        for corner in corners:
            placed.append(x * ops.cast(corner >= peak, x.dtype))
            x = x - placed[-1]
        return ops.depth_to_space(ops.concatenate(placed, axis=-1), 2)


@serializable
class ChannelSlice(keras.layers.Layer):
    """Channels `start` up to `stop`."""

    def __init__(self, start: int, stop: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start, self.stop = start, stop

    def call(self, x: KerasTensor) -> KerasTensor:
        return x[..., self.start : self.stop]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "start": self.start, "stop": self.stop}
