"""Calling a model the same way, however many inputs and outputs it has."""

from collections.abc import Sequence
from typing import Any

import keras


def call_model(model: keras.Model, inputs: Sequence[Any], training: bool = False) -> list[Any]:
    """The model's outputs as a list, for its inputs as a list."""
    packed = keras.tree.pack_sequence_as(model.input, [keras.ops.convert_to_tensor(batch) for batch in inputs])
    return list(keras.tree.flatten(model(packed, training=training)))
