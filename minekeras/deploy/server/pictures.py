"""Pictures as data URLs, made for speed: OpenCV takes longer over a PNG than the rest of an upload's handling."""

import struct
import zlib

import numpy as np
import pybase64
from isal import isal_zlib

_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # By the number of channels.


def data_url(content: bytes, suffix: str) -> str:
    """A `.png` or `.jpg` file as a URL that holds it."""
    return f"data:image/{'jpeg' if suffix == '.jpg' else 'png'};base64,{pybase64.b64encode_as_string(content)}"


def quick_png(image: np.ndarray) -> bytes:
    """A grey, RGB or RGBA `uint8` array as an unfiltered PNG. Masks shrink well; colour would not, and is stored."""
    height, width, channels = np.atleast_3d(image).shape
    lines = np.empty((height, 1 + width * channels), np.uint8)
    lines[:, 0], lines[:, 1:] = 0, image.reshape(height, -1)  # Each line starts with its filter, and 0 is none.
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0),
        b"IDAT": isal_zlib.compress(lines.data, 1) if channels == 1 else zlib.compress(lines.data, 0),
        b"IEND": b"",
    }
    parts = [b"\x89PNG\r\n\x1a\n"]
    for kind, data in chunks.items():
        parts += [len(data).to_bytes(4), kind, data, isal_zlib.crc32(data, isal_zlib.crc32(kind)).to_bytes(4)]
    return b"".join(parts)
