"""A network's inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
from keras import KerasTensor, layers


class Window(NamedTuple):
    """One input's shape, and each channel's mean and spread in the training data."""

    samples: int
    channels: int
    mean: Sequence[float] | None = None
    spread: Sequence[float] | None = None


def standardised_input(window: Window, name: str) -> tuple[KerasTensor, KerasTensor]:
    """An input tensor, and its standard scores."""
    raw = keras.Input((window.samples, window.channels), name=name)
    mean, spread = window.mean or [0.0] * window.channels, window.spread or [1.0] * window.channels
    centred = layers.Rescaling(1.0, [-value for value in mean], name=f"{name}_centre")(raw)
    return raw, layers.Rescaling([1 / value for value in spread], name=f"{name}_scale")(centred)
