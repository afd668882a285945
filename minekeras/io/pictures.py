"""How and where the pictures of a result are saved."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from minekeras.io.class_colours import mask_palette
from minekeras.io.images import encode_image
from minekeras.io.png import quick_png
from minekeras.io.writing import write_bytes

_FOR_THE_EYE = ("overlay", "before")  # Only these are saved with loss.


def encode_picture(key: str, picture: np.ndarray, classes: Sequence[str], compress: bool = True) -> tuple[bytes, str]:
    """A picture's file, and its suffix. A "mask" keeps its indices, and gets the colours of the `classes`."""
    if key in _FOR_THE_EYE:
        return encode_image(picture, ".jpg"), ".jpg"
    return quick_png(picture, compress, mask_palette(classes) if key == "mask" else b""), ".png"


def save_pictures(
    out: Path, stem: str, pictures: Mapping[str, np.ndarray], classes: Sequence[str], recorded: bool = True
) -> dict[str, str]:
    """Save each picture in a folder named after its key, and return the paths as a row states them."""
    files = {}
    for key, picture in pictures.items():
        content, suffix = encode_picture(key, picture, classes)
        files[key] = f"{key}s/{stem}{suffix}"
        write_bytes(out / files[key], content, recorded)
    return files
