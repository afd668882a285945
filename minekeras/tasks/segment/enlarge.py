"""From a network's small logits to a mask of the frame's size."""

from collections.abc import Iterable
from itertools import product

import cv2
import numpy as np

from minekeras.imaging.scaling import resize

_BLOCK = 96  # Pixels of the mask.
_LEAST_ZOOM = 2  # Below it, finding the blocks of one class costs more than scaling them.


def _winners(planes: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The best class of each pixel, given by how much each class from 1 on beats class 0."""
    mask, best, last = np.zeros(shape, np.uint8), 0.0, None
    for index, plane in enumerate(planes, 1):
        best, last = best if last is None else np.maximum(last, best), plane
        np.maximum(mask, (plane > best).view(np.uint8) * np.uint8(index), out=mask)
    return mask


def _blocks(size: int, source: int) -> list[tuple[slice, slice, float]]:
    """Along an axis: each block, the logits that it is made of, and where among those its first pixel lies."""
    blocks = []
    for start in range(0, size, _BLOCK):
        stop = min(start + _BLOCK, size)
        first, last = ((pixel + 0.5) * source / size - 0.5 for pixel in (start, stop - 1))
        blocks.append((slice(start, stop), slice(low := max(0, int(first)), int(last) + 2), first - low))
    return blocks


def mask_from_logits(logits: np.ndarray, width: int, height: int) -> np.ndarray:
    """The best class of each pixel, after scaling (h, w, classes) logits bilinearly to `width` x `height`.

    A class that wins at all the logits around a pixel wins there too, so most blocks of a large mask need no scaling.
    One class is scaled at a time, so memory does not grow with their number.
    """
    (rows, columns), planes = logits.shape[:2], [logits[..., i] - logits[..., 0] for i in range(1, logits.shape[-1])]
    if min(height / rows, width / columns) < _LEAST_ZOOM:
        return _winners((resize(plane, width, height) for plane in planes), (height, width))
    small, mask = _winners(planes, (rows, columns)), np.zeros((height, width), np.uint8)
    for (down, above, y), (across, beside, x) in product(_blocks(height, rows), _blocks(width, columns)):
        lowest, highest, *_ = cv2.minMaxLoc(small[above, beside])
        if not highest:
            continue
        block = mask[down, across]
        if lowest == highest:
            block[:] = lowest
        else:
            matrix = np.array([[columns / width, 0, x], [0, rows / height, y]])
            block[:] = _winners((_sampled(plane[above, beside], matrix, block.shape) for plane in planes), block.shape)
    return mask


def _sampled(plane: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, matrix, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
