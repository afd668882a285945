"""Label files as they are stored, before anything is known about which mark is which class."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minekeras.errors import UserError
from minekeras.io.annotations.painting import paint
from minekeras.io.annotations.shapes import Annotation
from minekeras.io.class_colours import is_mask_palette
from minekeras.io.classes import hex_colour
from minekeras.io.images import open_image
from minekeras.scores.overlap import histogram

IGNORE = 255
MAX_CLASSES = 255


class Mark(NamedTuple):
    """One of the things that a label file paints pixels with."""

    kind: str  # "grey", "palette", "colour" or "name"
    value: int | None = None  # A grey level or a palette index.
    text: str = ""  # A colour as "#rrggbb", or a shape's label ("" where nothing is drawn).


@dataclass(frozen=True)
class RawMask:
    """A `uint8` image whose values stand for marks."""

    pixels: np.ndarray
    marks: dict[int, Mark]  # For each value that occurs.

    def counts(self) -> dict[Mark, int]:
        """How many pixels each mark covers."""
        counts = histogram(self.pixels)
        return {mark: int(counts[value]) for value, mark in self.marks.items()}


def _present(pixels: np.ndarray) -> list[int]:
    return [int(value) for value in np.flatnonzero(histogram(pixels))]


def _grey(value: int) -> Mark:
    return Mark("grey", value, hex_colour(value, value, value))


def _indexed(pixels: np.ndarray, values: np.ndarray, path: Path) -> np.ndarray:
    if len(values) > MAX_CLASSES + 1:
        raise UserError(f"{path}: has too many colours for a mask. Was it smoothed, or is it a photograph?")
    return np.searchsorted(values, pixels).astype(np.uint8)


def read_mask(path: Path) -> RawMask:
    """A mask image of any mode. Palette indices are kept beside their colours."""
    with open_image(path) as image:
        if image.format in ("JPEG", "MPO"):
            raise UserError(f"{path}: is a JPEG, whose compression alters class values. Save masks as PNG")
        if image.mode == "P":
            pixels, palette = np.asarray(image), (image.getpalette() or []) + [0] * 768
            if is_mask_palette(palette):  # A predicted mask then fits in among labels of any other palette.
                return RawMask(pixels, {value: _grey(value) for value in _present(pixels)})
            marks = {i: Mark("palette", i, hex_colour(*palette[3 * i : 3 * i + 3])) for i in _present(pixels)}
            return RawMask(pixels, marks)
        if image.mode in ("1", "L", "LA"):
            pixels = np.asarray(image.convert("L"))
            return RawMask(pixels, {value: _grey(value) for value in _present(pixels)})
        if image.mode.startswith(("I", "F")):
            pixels = np.asarray(image)
            pixels = np.where((pixels == 65535) | (pixels == -1), IGNORE, pixels)
            values = np.unique(pixels)
            if (values % 1).any() or values[0] < 0:
                raise UserError(f"{path}: has values that are not whole class numbers")
            return RawMask(_indexed(pixels, values, path), {i: _grey(int(value)) for i, value in enumerate(values)})
        packed = np.asarray(image.convert("RGB").convert("RGBX")).view(">u4")[..., 0] >> 8
    # Only the first pixel of each run can be a new colour, which spares sorting them all.
    flat = packed.ravel()
    values = np.unique(np.append(flat[0], flat[1:][flat[1:] != flat[:-1]]))
    is_grey = (values == (values & 255) * 0x010101).all()
    marks = {i: _grey(int(v) & 255) if is_grey else Mark("colour", None, f"#{v:06x}") for i, v in enumerate(values)}
    return RawMask(_indexed(packed, values, path), marks)


def paint_mask(annotation: Annotation) -> RawMask:
    """The shapes of an annotation that is `on` its image."""
    pixels, labels = paint(annotation)
    return RawMask(pixels, {value: Mark("name", None, labels[value]) for value in _present(pixels)})
