"""Where the pictures of a result are saved."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from minekeras.io.images import write_image


def save_pictures(pictures: Mapping[str, np.ndarray], out: Path, stem: str) -> dict[str, str]:
    """Save each picture in a folder named after its key, and return the paths as a row states them."""
    files = {key: f"{key}s/{stem}{'.jpg' if key == 'overlay' else '.png'}" for key in pictures}
    for key, picture in pictures.items():
        write_image(out / files[key], picture)
    return files
