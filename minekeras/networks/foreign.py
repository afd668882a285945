"""Layers that are a user's own code."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import keras


def is_foreign(layer: keras.Operation) -> bool:
    """Whether neither Keras nor minekeras can rebuild the layer from its config alone."""
    package = type(layer).__module__.partition(".")[0]
    return package not in ("keras", "minekeras") or isinstance(layer, keras.layers.Lambda)


def foreign_classes(model: keras.Model) -> dict[str, type]:
    """The classes of such layers anywhere in a model, as `custom_objects`."""
    return {type(layer).__name__: type(layer) for layer in model._flatten_layers() if is_foreign(layer)}


@contextmanager
def saveable(model: keras.Model) -> Iterator[None]:
    """Let a model be saved though a layer lacks `get_config`. Only its weights can then be loaded."""
    with ExitStack() as stack:
        for layer in filter(is_foreign, model._flatten_layers()):
            try:
                layer.get_config()
            except NotImplementedError:
                layer.get_config = lambda: {"lacks_get_config": True}
                stack.callback(object.__delattr__, layer, "get_config")
        yield
