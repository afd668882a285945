"""Short texts drawn on pictures."""

import cv2
import numpy as np


def tag(picture: np.ndarray, text: str, corner: tuple[int, int], colour: np.ndarray) -> np.ndarray:
    """Draw white `text` on a strip of `colour` into the picture, with its top left at `corner` if it fits there."""
    font, size = cv2.FontFace("sans"), max(11, max(picture.shape[:2]) // 60)
    width, height = cv2.getTextSize((0, 0), text, (0, 0), font, size)[2] + 4, size + 4
    x, y = max(0, min(corner[0], picture.shape[1] - width)), max(0, min(corner[1], picture.shape[0] - height))
    picture[y : y + height, x : x + width] = colour
    cv2.putText(picture, text, (x + 2, y + size), (255, 255, 255), font, size)
    return picture
