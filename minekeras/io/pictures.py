"""How and where the pictures of a result are saved."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from minekeras.io.images import encode_image
from minekeras.io.png import quick_png
from minekeras.io.writing import write_bytes


def encode_picture(key: str, picture: np.ndarray, compress: bool = True) -> tuple[bytes, str]:
    """A picture's file, and its suffix. Only the "overlay" is saved with loss."""
    return (encode_image(picture, ".jpg"), ".jpg") if key == "overlay" else (quick_png(picture, compress), ".png")


def save_pictures(out: Path, stem: str, pictures: Mapping[str, np.ndarray], recorded: bool = True) -> dict[str, str]:
    """Save each picture in a folder named after its key, and return the paths as a row states them."""
    files = {}
    for key, picture in pictures.items():
        content, suffix = encode_picture(key, picture)
        files[key] = f"{key}s/{stem}{suffix}"
        write_bytes(out / files[key], content, recorded)
    return files
