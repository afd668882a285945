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


def load_backbone(model: keras.Model, task: str) -> None:
    """Give a model the weights of its task's backbone."""
    with np.load(BACKBONES / f"{task}.npz") as stored:
        for name, variable in _shared(model).items():
            variable.assign(stored[name].astype(np.float32))
