"""The manifest's `trust` section: what training learned of sound input. A run of format 1 has none of it."""

from typing import Any, TypedDict

from minekeras.runs.fields import Finite


class Novelty(TypedDict):
    """What the graph's `novelty` output is built from, and judged by."""

    threshold: Finite  # An input that scores higher is unlike the training data.
    taps: list[str]  # The layers of the Keras model whose activations are scored.
    regions: list[str]  # Matrices of float32 in base64, as `trust/novelty.py` has them.


class Trust(TypedDict, total=False):
    """Each check that has been fitted."""

    limits: dict[str, Finite]  # On measures of an image's fitness.
    usual: dict[str, Finite]  # The same measures of most training images, which name the cause of a high novelty.
    novelty: Novelty
    sensors: dict[str, Any]  # The task checks these.
