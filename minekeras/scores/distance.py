"""Distance between two sets of pixels."""

import cv2
import numpy as np


def mean_distance(first: np.ndarray, second: np.ndarray) -> float:
    """The mean distance in pixels from each set to the nearest pixel of the other, averaged over both directions.

    The sets are boolean images of one shape, and neither is empty.
    """
    x, y, width, height = cv2.boundingRect((first | second).view(np.uint8))
    first, second = first[y : y + height, x : x + width], second[y : y + height, x : x + width]

    def towards(source: np.ndarray, target: np.ndarray) -> float:
        distances = cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return float(distances[source].mean())

    return (towards(first, second) + towards(second, first)) / 2
