"""Telling a model's labels that nobody has touched from those that were corrected."""

import zlib
from collections.abc import Iterable

import numpy as np

from minekeras.io.annotations.shapes import Annotation, Shape
from minekeras.io.classes import name_key


def mark_of(shapes: Iterable[Shape]) -> str:
    """The flag that says a model drew just these shapes. Moving a point by a pixel gives another."""
    drawn = ((shape.label, shape.points if len(shape.points) else shape.bounds()) for shape in shapes)
    text = sorted(f"{name_key(label)} {np.round(points).astype(int).tolist()}" for label, points in drawn)
    return f"model-labelled {zlib.crc32(''.join(text).encode()):08x}"


def is_uncorrected(annotation: Annotation | None) -> bool:
    """Whether an annotation, in pixels, is still as the model made it. Unticking its flag says that it is right."""
    return bool(annotation and annotation.flags and annotation.flags.get(mark_of(annotation.shapes)))
