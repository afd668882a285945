"""The networks of `cutting`. Each builder returns a functional `keras.Model` from windows to logits.

A window is float32 (samples, channels) in the sensors' own units; the model holds its standardisation.
"""

import minekeras.networks  # noqa: F401  (must come first, to keep TensorFlow quiet)
from minekeras.tasks.cutting.models.attention import AllChannelInteraction, coordinate_attention
from minekeras.tasks.cutting.models.inputs import Window
from minekeras.tasks.cutting.models.published import cnn3, cnn6, densenet, resnet
from minekeras.tasks.cutting.models.small import LogSpectrum, lite

__all__ = [
    "AllChannelInteraction",
    "LogSpectrum",
    "Window",
    "cnn3",
    "cnn6",
    "coordinate_attention",
    "densenet",
    "lite",
    "resnet",
]
