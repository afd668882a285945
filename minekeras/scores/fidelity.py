"""How close an image is to a reference. Both are `uint8` arrays of one shape."""

import cv2
import numpy as np

MAX_PSNR = 100.0  # Of equal images, whose true value is infinite and has no place in a mean or in JSON.
WINDOW = 7
STABILISERS = (0.01**2, 0.03**2)  # SSIM's C1 and C2, for levels from 0 to 1.


def psnr(reference: np.ndarray, image: np.ndarray) -> float:
    """10 log10(255^2 / MSE), in decibels."""
    error = cv2.norm(reference, image, cv2.NORM_L2SQR) / reference.size
    return min(MAX_PSNR, float(10 * np.log10(255**2 / error))) if error else MAX_PSNR


def ssim(reference: np.ndarray, image: np.ndarray) -> float:
    """Structural similarity with scikit-image's defaults: whole 7x7 windows, sample covariance, mean over channels.

    From "Image Quality Assessment: From Error Visibility to Structural Similarity".
    """
    edge, (first, second) = WINDOW // 2, STABILISERS
    unbias = WINDOW**2 / (WINDOW**2 - 1)

    def local(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (WINDOW, WINDOW))[edge:-edge, edge:-edge]

    means = []
    for planes in zip(cv2.split(reference), cv2.split(image), strict=True):
        x, y = (plane / np.float32(255) for plane in planes)
        mean_x, mean_y = local(x), local(y)
        product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
        covariance, variances = unbias * (local(x * y) - product), unbias * (local(x * x + y * y) - squares)
        index = (2 * product + first) * (2 * covariance + second) / ((squares + first) * (variances + second))
        means.append(index.mean(dtype=np.float64))
    return float(np.mean(means))
