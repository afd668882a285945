"""The enhancement networks. Each builder returns a functional `keras.Model` from RGB in 0 to 255 to the same."""

import minekeras.networks  # noqa: F401  (must come first, to keep TensorFlow quiet)
from minekeras.tasks.enhance.models.curve import gamma
from minekeras.tasks.enhance.models.retinex import hybrid_dilated, retinex_maps, retinex_transformer, retinexnet
from minekeras.tasks.enhance.models.rivals import enlightengan, rrdnet
from minekeras.tasks.enhance.models.small import lite

__all__ = [
    "enlightengan",
    "gamma",
    "hybrid_dilated",
    "lite",
    "retinex_maps",
    "retinex_transformer",
    "retinexnet",
    "rrdnet",
]
