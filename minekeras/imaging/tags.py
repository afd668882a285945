"""Short texts drawn on pictures."""

import textwrap
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

# OpenCV's own font has no Chinese. These are Windows's, and those of the usual Linux packages.
WIDE_FONTS = (
    "C:/Windows/Fonts/msyh.ttc",
    "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc",
    "/usr/share/fonts/truetype/wqy/wqy-microhei.ttc",
)
_WARNING = (200, 20, 20)
_lock = threading.Lock()  # Drawing sets a font's size, so threads take turns.


def wide_font() -> str | None:
    """The file of an installed font that has Chinese."""
    return next((path for path in WIDE_FONTS if Path(path).is_file()), None)


@cache
def _font(wide: bool) -> cv2.FontFace:
    return cv2.FontFace((wide and wide_font()) or "sans")


def _drawable(text: str) -> tuple[str, cv2.FontFace]:
    """The text and its font. A file name's undecodable bytes would crash OpenCV."""
    return text.encode(errors="replace").decode(), _font(not text.isascii())


def put_text(picture: np.ndarray, text: str, start: tuple[int, int], colour: Sequence[int], size: int) -> None:
    """Draw `text` into the picture, with the left of its baseline at `start`."""
    text, font = _drawable(text)
    with _lock:
        cv2.putText(picture, text, start, colour, font, size)


def tag(picture: np.ndarray, text: str, corner: tuple[int, int], colour: np.ndarray) -> np.ndarray:
    """Draw white `text` on a strip of `colour` into the picture, with its top left at `corner` if it fits there."""
    (text, font), size = _drawable(text), max(11, max(picture.shape[:2]) // 60)
    with _lock:
        width, height = cv2.getTextSize((0, 0), text, (0, 0), font, size)[2] + 4, size + 4
    x, y = max(0, min(corner[0], picture.shape[1] - width)), max(0, min(corner[1], picture.shape[0] - height))
    picture[y : y + height, x : x + width] = colour
    put_text(picture, text, (x + 2, y + size), (255, 255, 255), size)
    return picture


def mark_untrusted(picture: np.ndarray, reason: str) -> np.ndarray:
    """A copy of the picture in a red frame, under a banner that gives as much of the reason as fits."""
    marked, border = picture.copy(), max(2, max(picture.shape[:2]) // 100)
    marked[:border] = marked[-border:] = marked[:, :border] = marked[:, -border:] = _WARNING
    size = max(11, picture.shape[1] // 45)
    lines = textwrap.wrap(f"NOT TRUSTED ({reason})", max(11, int(picture.shape[1] / size * 1.8)))
    for number, line in enumerate(lines[: max(1, len(picture) // (5 * size))]):
        marked[number * (size + 6) : (number + 1) * (size + 6) + 2] = _WARNING
        put_text(marked, line, (border + 2, (number + 1) * (size + 6) - 5), (255, 255, 255), size)
    return marked
