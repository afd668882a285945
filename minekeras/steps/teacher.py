"""DINOv2-small with its published weights: as the start of a model, or as a teacher."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import keras
import numpy as np

from minekeras.console import counted, say
from minekeras.networks import dinov2
from minekeras.networks.calls import KerasNetwork, traced
from minekeras.networks.layers import ANY_IMAGE
from minekeras.networks.pretrained import folder_weights, hub_weights


def fill_dinov2(model: keras.Model, options: Mapping[str, Any]) -> None:
    """Give a model's "vit_" layers the weights that the option `weights` names, or else Hugging Face's."""
    place = options.get("weights")
    if not place and model.get_layer("vit_patches").filters != dinov2.WIDTH:
        say(f"note: DINOv2's weights need the default --width of {dinov2.WIDTH}, so this model starts from random ones")
    elif place:
        dinov2.load_dinov2(model, folder_weights(place, dinov2.REPOSITORY))
    else:
        hint = "copy its model.safetensors here and name it with --weights"
        dinov2.load_dinov2(model, hub_weights(dinov2.REPOSITORY, hint))


class Teacher:
    """The frozen network. It is slow, so a pipeline asks it once for each image and keeps the answer."""

    def __init__(self, options: Mapping[str, Any], taps: tuple[int, ...]) -> None:
        image = keras.Input(ANY_IMAGE, name="image")
        patches, tokens = zip(*dinov2.vision_transformer(dinov2.standardised()(image), taps=taps), strict=True)
        model = keras.Model(image, [keras.ops.concatenate(list(each), axis=-1) for each in (patches, tokens)])
        fill_dinov2(model, options)
        # In two parts, so that only the convolution runs twice where a single image must run as a pair.
        grid = model.get_layer("vit_patches").output
        self._embed, self._attend = KerasNetwork(keras.Model(image, grid)), traced(keras.Model(grid, model.outputs))

    def __call__(self, images: np.ndarray) -> list[np.ndarray]:
        """Of RGB images (N, H, W, 3): the patch features (N, H // 14, W // 14, C) and the class tokens (N, C).

        C holds 384 channels for each tapped block, in the order of `taps`.
        """
        return [np.asarray(each) for each in self._attend(*self._embed(images.astype(np.float32)))]


def until[T](deadline: float, items: Sequence[T], label: str, least: int = 1) -> Iterator[T]:
    """The first `least` items, and more until `time.monotonic` reaches the deadline."""
    for number, item in enumerate(counted(items, label, len(items))):
        if number >= least and time.monotonic() >= deadline:
            return
        yield item
