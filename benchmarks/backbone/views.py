"""Random views of the tiles, made on the device that trains, as two cores of a GPU's host could not keep up."""

import keras
import numpy as np
from keras import KerasTensor, ops

STUDENT, TEACHER = 160, 280  # One of the teacher's patches covers 8 x 8 of the student's pixels.
DARK_SHARE = 0.3


class Views(keras.layers.Layer):
    """From tiles' numbers to one view three times: for the teacher, at the student's size, and degraded."""

    def __init__(self, tiles: np.ndarray) -> None:
        super().__init__(dtype="float32")
        self.side, self.seeds = tiles.shape[1], keras.random.SeedGenerator(0)
        self.pixels = self.add_weight((tiles.size // 3, 3), "zeros", "uint8", trainable=False)
        self.pixels.assign(tiles.reshape(-1, 3))

    def _draw(self, count: int, low: float = 0, high: float = 1, channels: int = 1) -> KerasTensor:
        return keras.random.uniform((count, 1, 1, channels), low, high, seed=self.seeds)

    def _chance(self, count: int, share: float) -> KerasTensor:
        return ops.cast(self._draw(count) < share, "float32")

    def _sample(self, numbers: KerasTensor, side: int, axes: list[KerasTensor], centre: KerasTensor) -> KerasTensor:
        """Bilinear, with mirrored edges."""
        steps, last = (np.arange(side, dtype="float32") + 0.5) / side - 0.5, self.side - 1.001
        places = centre + axes[0] * steps[:, None] + axes[1] * steps[:, None, None]
        places = last - ops.abs(last - ops.abs(places))
        corner = ops.floor(places)
        (x, y), (across, down) = ops.unstack(ops.cast(corner, "int32"), axis=-1), ops.split(places - corner, 2, -1)
        first = (ops.reshape(numbers, (-1, 1, 1)) * self.side + y) * self.side + x
        a, b, c, d = (
            ops.cast(ops.take(self.pixels, first + step, axis=0), "float32") / 255
            for step in (0, 1, self.side, self.side + 1)
        )
        return (a + (b - a) * across) * (1 - down) + (c + (d - c) * across) * down

    def _recoloured(self, views: list[KerasTensor], count: int) -> list[KerasTensor]:
        gain = ops.exp(self._draw(count, -0.35, 0.35) + self._draw(count, -0.1, 0.1, 3))
        gamma, swapped = ops.exp(self._draw(count, -0.4, 0.4)), self._chance(count, 0.15)
        saturation = self._draw(count, 0.5, 1.5) * self._chance(count, 0.85)

        def recoloured(x: KerasTensor) -> KerasTensor:
            x, grey = x + swapped * (ops.flip(x, -1) - x), ops.mean(x, -1, keepdims=True)
            return ops.minimum(ops.clip(grey + saturation * (x - grey), 1e-4, 1) ** gamma * gain, 1)

        return [recoloured(x) for x in views]

    def _degraded(self, x: KerasTensor, count: int) -> KerasTensor:
        """Another lens, and for some a dark frame's uneven light and noise, after the segmenter's exposure."""
        soft = ops.average_pool(x, 3, 1, "same")
        x += self._draw(count, -0.8, 0.8) * self._chance(count, 0.5) * (x - soft)
        dark, ramp = self._chance(count, DARK_SHARE), np.linspace(-1, 1, STUDENT, dtype="float32")
        slope = self._draw(count, -1, 1) * ramp[:, None] + self._draw(count, -1, 1) * ramp[:, None, None]
        x *= ops.exp(dark * (0.6 * slope + self._draw(count, -0.7, 0.1)))
        noise = keras.random.normal(x.shape, seed=self.seeds)
        noise += self._chance(count, 0.3) * (noise[..., :1] - noise)
        x += noise * ops.exp(self._draw(count, -6.5, -4) + 2.2 * dark)
        impulse = keras.random.uniform((*x.shape[:3], 1), seed=self.seeds) / self._draw(count, 1e-4, 0.04)
        struck = dark * self._chance(count, 0.3) * ops.cast(impulse < 1, "float32")
        return ops.clip(x + struck * (ops.round(impulse) - x), 0, 1)

    def call(self, numbers: KerasTensor) -> list[KerasTensor]:
        count = numbers.shape[0]
        angle = self._draw(count, -0.3, 0.3) + self._chance(count, 0.25) * self._draw(count, 0, 2 * np.pi)
        reach, stretch = STUDENT * ops.exp(self._draw(count, -0.25, 0.5)), ops.exp(self._draw(count, -0.15, 0.15))
        cos, sin, mirror = ops.cos(angle) * reach, ops.sin(angle) * reach, 2 * self._chance(count, 0.5) - 1
        axes = [ops.concatenate([cos, sin], -1) * mirror * stretch, ops.concatenate([-sin, cos], -1) / stretch]
        centre = reach / 2 + self._draw(count, channels=2) * (self.side - reach)
        large, small = self._recoloured([self._sample(numbers, n, axes, centre) for n in (TEACHER, STUDENT)], count)
        return [255 * large, 255 * small, 255 * self._degraded(small, count)]
