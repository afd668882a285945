"""Published weights, read from Hugging Face or a folder without PyTorch. Nothing is fetched until a user asks."""

import os
from collections.abc import Mapping
from pathlib import Path

import keras
import numpy as np

from minekeras.errors import UserError
from minekeras.io.files import PathLike, reading


def cached_weights(repository: str) -> str | None:
    """The file of a model's weights in Hugging Face's local cache, if it is there."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read once, at import.
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repository, "model.safetensors")
    return path if isinstance(path, str) else None


def hub_weights(repository: str, offline: str) -> dict[str, np.ndarray]:
    """The weights of a model on Hugging Face, from the local cache if they are there.

    `offline` tells the user what to do without a network.
    """
    path = cached_weights(repository)
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    try:
        return load_file(path or hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the system's errors.
        raise UserError(f"cannot fetch {repository} from Hugging Face ({error}). Offline, {offline}") from error


def folder_weights(place: PathLike, repository: str) -> dict[str, np.ndarray]:
    """The same weights from the user's copy: a `model.safetensors`, or the folder that holds it."""
    from safetensors.numpy import load_file

    path = Path(place) / "model.safetensors" if Path(place).is_dir() else Path(place)
    with reading(path, f"the weights of {repository}"):
        return load_file(path)


def load_conv_block(model: keras.Model, block: str, weights: Mapping[str, np.ndarray], conv: str, norm: str) -> None:
    """Fill the `conv_block` or `depthwise_block` named `block` from the PyTorch modules named `conv` and `norm`."""
    layer = model.get_layer(f"{block}_conv")
    axes = (2, 3, 0, 1) if isinstance(layer, keras.layers.DepthwiseConv2D) else (2, 3, 1, 0)
    layer.set_weights([weights[f"{conv}.weight"].transpose(axes)])
    statistics = [weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")]
    model.get_layer(f"{block}_norm").set_weights(statistics)
