"""The pretrained weights that ship in the package, from which a default model starts. See `backbones/CARD.md`."""

from pathlib import Path

import keras
import numpy as np

BACKBONES = Path(__file__).parents[1] / "backbones"
HEAD = "head"  # Layers whose names start so hold one output for each class.


def _shared(model: keras.Model) -> dict[str, keras.Variable]:
    layers = (layer for layer in model.layers if not (layer.name.startswith(HEAD) or isinstance(layer, keras.Model)))
    return {f"{layer.name}/{variable.name}": variable for layer in layers for variable in layer.weights}


def save_backbone(model: keras.Model, path: Path) -> None:
    """Write all the weights but the head's. Kernels are stored in 16 bits."""
    arrays = {name: np.asarray(variable.numpy()) for name, variable in _shared(model).items()}
    np.savez(path, allow_pickle=False, **{name: a.astype("f2" if a.ndim > 1 else "f4") for name, a in arrays.items()})


def load_backbone(model: keras.Model, name: str) -> bool:
    """Give a model the weights of the backbone `name`, if its width and switches are the backbone's. Says whether."""
    variables = _shared(model)
    with np.load(BACKBONES / f"{name}.npz") as stored:
        arrays = dict(stored)
    if {key: tuple(each.shape) for key, each in variables.items()} != {key: a.shape for key, a in arrays.items()}:
        return False
    for key, variable in variables.items():
        variable.assign(arrays[key].astype(np.float32))
    return True
