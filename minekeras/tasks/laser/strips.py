"""The pixels along a line."""

import cv2
import numpy as np

from minekeras.geometry.lines import Line


def strip(image: np.ndarray, line: Line, count: int, reach: int) -> np.ndarray:
    """`count` rows at even steps along a line, each of 2 `reach` + 1 pixels across it."""
    step = (line.ends[1] - line.ends[0]) / count
    matrix = np.column_stack([line.normal, step, line.ends[0] + step / 2 - reach * line.normal])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (2 * reach + 1, count), flags=flags, borderMode=cv2.BORDER_REPLICATE)
