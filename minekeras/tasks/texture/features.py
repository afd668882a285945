"""CLBP histograms as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from minekeras.tasks.texture.clbp import LUMA, feature_count, histogram


def grey(image: np.ndarray) -> np.ndarray:
    """An RGB image's luma, unrounded; a grey image as it is."""
    return image[..., :3] @ LUMA if np.ndim(image) == 3 else image


class ClbpHistograms(TransformerMixin, BaseEstimator):
    """`clbp.histogram` of each image. It learns nothing, so it need not be fitted.

    `X` is a sequence of grey or RGB images of any sizes, with levels from 0 to 255; or, with `shape`, a table whose
    rows are flattened images. As in NumPy, one side of `shape` may be -1.
    """

    def __init__(
        self,
        kind: str = "improved-clbp",
        radius: float = 1,
        points: int = 8,
        shape: tuple[int, ...] | None = None,
        full: bool = False,
    ) -> None:
        self.kind, self.radius, self.points, self.shape, self.full = kind, radius, points, shape, full

    def _images(self, X: Any, reset: bool) -> Iterable[np.ndarray]:
        return X if self.shape is None else (row.reshape(self.shape) for row in validate_data(self, X, reset=reset))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the input."""
        self._images(X, reset=True)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """One row of shares for each image."""
        images = self._images(X, reset=False)
        rows = [histogram(grey(np.asarray(image)), self.kind, self.radius, self.points, self.full) for image in images]
        return np.array(rows).reshape(-1, feature_count(self.kind, self.points, self.full))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each bin."""
        count = feature_count(self.kind, self.points, self.full)
        return np.array([f"{self.kind}{index}" for index in range(count)], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = self.shape is not None, self.shape is None
        return tags
