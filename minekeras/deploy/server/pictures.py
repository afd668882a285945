"""Pictures as data URLs."""

from collections.abc import Sequence

import numpy as np
import pybase64

from minekeras.io.pictures import encode_picture


def data_url(content: bytes, suffix: str) -> str:
    """A `.png` or `.jpg` file as a URL that holds it."""
    return f"data:image/{'jpeg' if suffix == '.jpg' else 'png'};base64,{pybase64.b64encode_as_string(content)}"


def data_urls(classes: Sequence[str], pictures: dict[str, np.ndarray], compress: bool = False) -> dict[str, str]:
    """The pictures of a result. Masks shrink well; a photograph would not, and is left uncompressed."""
    return {
        key: data_url(*encode_picture(key, each, classes, compress or each.ndim == 2)) for key, each in pictures.items()
    }
