"""The anchor shapes of YOLOv5."""

import numpy as np

STRIDES = (8, 16, 32)
# The nine clusters of COCO's boxes in "YOLOv3: An Incremental Improvement".
COCO = ((10, 13), (16, 30), (33, 23), (30, 61), (62, 45), (59, 119), (116, 90), (156, 198), (373, 326))


def fit_anchors(sides: np.ndarray, rounds: int = 30) -> list[list[float]]:
    """Nine widths and heights by rising area: k-means of the logarithms of (n, 2) `sides`, as ratios matter."""
    points = np.log(np.maximum(sides, 2))
    by_area = points[np.argsort(points.sum(axis=1))]
    centres = by_area[((np.arange(len(COCO)) + 0.5) * len(points) / len(COCO)).astype(int)]
    for _ in range(rounds):
        nearest = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        for index in np.unique(nearest):
            centres[index] = points[nearest == index].mean(axis=0)
    anchors: list[list[float]] = np.exp(centres[np.argsort(centres.sum(axis=1))]).round(1).tolist()
    return anchors
