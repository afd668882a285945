"""The teacher's features of each tile. They are the cost, so they are computed once."""

import cv2
import numpy as np
from sklearn.decomposition import PCA

from minekeras.console import counted
from minekeras.networks.dinov2 import PATCH
from minekeras.steps.teacher import Teacher

GRID, CHANNELS = 16, 96
TAPS = (5, 11)  # The middle block knows texture and edges, and the last one things.


def teacher_features(tiles: np.ndarray) -> np.ndarray:
    """(N, GRID, GRID, CHANNELS): the main components of the standardised features, with a mean variance of one."""
    teacher, size = Teacher({}, TAPS), (GRID * PATCH,) * 2
    batches = np.array_split(tiles, -(-len(tiles) // 4))
    scaled = (np.stack([cv2.resize(tile, size, interpolation=cv2.INTER_AREA) for tile in batch]) for batch in batches)
    features = np.concatenate(
        [teacher(batch)[0].astype(np.float16) for batch in counted(scaled, "teacher", len(batches))]
    )
    sample = features.reshape(-1, features.shape[-1])[::17].astype(np.float32)
    deviation = sample.std(axis=0)
    pca = PCA(CHANNELS).fit(sample / deviation)
    scales = pca.explained_variance_**-0.25  # Half-whitened, or the first few would be all that is learned.
    matrix = pca.components_.T * scales / np.sqrt(np.mean(pca.explained_variance_ * scales**2))
    return np.stack([((each / deviation - pca.mean_) @ matrix).astype(np.float16) for each in features])
