"""Short texts drawn on pictures."""

import textwrap
import threading
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np

from minekeras.imaging.palette import WHITE, ink_on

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
    text = text.encode(errors="replace").decode()
    return text, _font(not text.isascii())


def put_text(picture: np.ndarray, text: str, start: tuple[int, int], colour: Sequence[int], size: int) -> None:
    """Draw `text` into the picture, with the left of its baseline at `start`."""
    text, font = _drawable(text)
    with _lock:
        cv2.putText(picture, text, start, colour, font, size)


def text_width(text: str, size: int) -> int:
    """How many pixels wide `put_text` draws it."""
    text, font = _drawable(text)
    with _lock:
        return int(cv2.getTextSize((0, 0), text, (0, 0), font, size)[2])


@lru_cache(maxsize=512)
def _label(text: str, colour: tuple[int, ...], size: int) -> np.ndarray:
    """Text on a strip of colour. Drawing text is slow, and a video's frames repeat it."""
    strip = np.full((size + 4, text_width(text, size) + 4, 3), colour, np.uint8)
    put_text(strip, text, (2, size - size // 8), ink_on(colour), size)
    return strip


def tag(picture: np.ndarray, text: str, corner: tuple[int, int], colour: Iterable[float]) -> np.ndarray:
    """Draw `text` on a strip of `colour` into the picture, with its top left at `corner` if it fits there."""
    height, width = picture.shape[:2]
    strip = _label(text, tuple(map(int, colour)), max(11, max(height, width) // 60))[:height, :width]
    x, y = max(0, min(corner[0], width - strip.shape[1])), max(0, min(corner[1], height - len(strip)))
    picture[y : y + len(strip), x : x + strip.shape[1]] = strip
    return picture


@lru_cache(maxsize=16)
def _banner(reason: str, width: int, height: int, indent: int) -> np.ndarray:
    size = max(11, width // 45)
    lines = textwrap.wrap(f"NOT TRUSTED ({reason})", max(11, int(width / size * 1.8)))[: max(1, height // (5 * size))]
    banner = np.full((min(height, len(lines) * (size + 6) + 2), width, 3), _WARNING, np.uint8)
    for number, line in enumerate(lines, 1):
        put_text(banner, line, (indent, number * (size + 6) - 5), WHITE, size)
    return banner


def mark_untrusted(picture: np.ndarray, reason: str) -> np.ndarray:
    """A copy of the picture in a red frame, under a banner that gives as much of the reason as fits."""
    marked, border = picture.copy(), max(2, max(picture.shape[:2]) // 100)
    marked[:border] = marked[-border:] = marked[:, :border] = marked[:, -border:] = _WARNING
    banner = _banner(reason, picture.shape[1], picture.shape[0], border + 2)
    marked[: len(banner)] = banner
    return marked
