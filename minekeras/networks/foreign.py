"""Layers that are a user's own code."""

import keras


def is_foreign(layer: keras.Operation) -> bool:
    """Whether neither Keras nor minekeras can rebuild the layer from its config alone."""
    package = type(layer).__module__.partition(".")[0]
    return package not in ("keras", "minekeras") or isinstance(layer, keras.layers.Lambda)


def foreign_classes(model: keras.Model) -> dict[str, type]:
    """The classes of such layers anywhere in a model, as `custom_objects`."""
    return {type(layer).__name__: type(layer) for layer in model._flatten_layers() if is_foreign(layer)}
