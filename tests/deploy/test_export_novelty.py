"""`novelty` in exports."""

import numpy as np
import pytest

from minekeras.deploy.exports.novelty import refit
from minekeras.runs.graph import Engine


class Scored(Engine):
    def __init__(self, score):
        self.score, self.outputs = score, {"output_0": [None, 1], "novelty": [None, 1]}

    def __call__(self, batch):
        return [np.zeros((1, 1)), np.full((1, 1), self.score(batch))]


def test_the_threshold_follows_the_scores_unless_they_no_longer_tell():
    def distance(batch):  # Of a checkerboard's contrast from 1, in any light.
        return 0.5 + 100 * abs(batch.std() / batch.mean() - 1)

    images = [np.dstack([np.indices((16, 16)).sum(axis=0) % 2 * level] * 3).astype(np.float32) for level in (100, 200)]
    moved = refit(Scored(distance), Scored(lambda batch: 3 * distance(batch)), 1.0, images)
    assert (*moved, moved.holds) == (pytest.approx(3), 1, 1, True)
    clipped = refit(Scored(distance), Scored(lambda batch: min(distance(batch), 0.6)), 1.0, images)
    assert (*clipped, clipped.holds) == (pytest.approx(1), 1, 0, False)
