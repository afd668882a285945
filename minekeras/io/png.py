"""PNG files of results, written about four times as fast as by OpenCV (benchmarks/png_writers.py).

The bytes may differ between processors, so data sets, whose files are known by their hashes, do not use this.
"""

import struct
import zlib

import numpy as np
from isal import isal_zlib

_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # By the number of channels.
_INDEXED = 3
_NONE, _UP = 0, 2  # Each line starts with its filter. "Up" takes from it the line above.


def quick_png(image: np.ndarray, compress: bool = True, palette: bytes = b"") -> bytes:
    """A grey, RGB or RGBA `uint8` array as the bytes of a PNG file. With a `palette` of RGB, grey is indices."""
    height, width, channels = np.atleast_3d(image).shape
    rows, lines = image.reshape(height, -1), np.empty((height, 1 + width * channels), np.uint8)
    if compress and channels > 1:
        lines[:, 0], lines[0, 1:] = _UP, rows[0]
        np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    else:  # A mask's long runs shrink best as they are.
        lines[:, 0], lines[:, 1:] = _NONE, rows
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, _INDEXED if palette else _COLOUR_TYPES[channels], 0, 0, 0),
        **({b"PLTE": palette} if palette else {}),
        b"IDAT": isal_zlib.compress(lines.data, 1) if compress else zlib.compress(lines.data, 0),
        b"IEND": b"",
    }
    parts = [b"\x89PNG\r\n\x1a\n"]
    for kind, data in chunks.items():
        parts += [len(data).to_bytes(4), kind, data, isal_zlib.crc32(data, isal_zlib.crc32(kind)).to_bytes(4)]
    return b"".join(parts)
