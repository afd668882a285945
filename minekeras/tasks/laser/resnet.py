"""ResNet50's view of a frame, by which RCEAU-Net's paper finds similar frames (section 3.3)."""

from collections.abc import Callable, Mapping

import numpy as np

from minekeras.imaging.scaling import resize

import minekeras.networks  # noqa: F401  # isort: skip  (must come first, to keep TensorFlow quiet)
import keras  # isort: skip

from minekeras.networks.calls import KerasNetwork
from minekeras.networks.pretrained import load_conv_block
from minekeras.tasks.segment.models.dilated import resnet50

RESNET50 = "timm/resnet50.a1_in1k"
SIDE = 225  # An odd side is padded as PyTorch pads, at every halving.
_MEAN, _DEVIATION = np.array([123.7, 116.3, 103.5], np.float32), np.array([58.4, 57.1, 57.4], np.float32)


def resnet_signature(weights: Mapping[str, np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """A function from an RGB image to the unit vector of its pooled features, given weights under timm's names."""
    image = keras.Input((SIDE, SIDE, 3))
    model = keras.Model(image, resnet50(image, len(weights["bn1.bias"]), 32)[-1])
    load_conv_block(model, "stem", weights, "conv1", "bn1")
    for name in (
        layer.name for layer in model.layers if layer.name.startswith("stage") and layer.name.endswith("_conv")
    ):
        stage, block, part, _ = name.removeprefix("stage").split("_")
        pair = ("downsample.0", "downsample.1") if part == "shortcut" else (f"conv{part}", f"bn{part}")
        modules = (f"layer{stage}.{int(block) - 1}.{module}" for module in pair)
        load_conv_block(model, name.removesuffix("_conv"), weights, *modules)
    network = KerasNetwork(model)

    def signature(frame: np.ndarray) -> np.ndarray:
        features = network(((resize(frame, SIDE, SIDE) - _MEAN) / _DEVIATION)[None])[0].mean(axis=(0, 1, 2))
        return np.asarray(features / (np.linalg.norm(features) + 1e-6))

    return signature
