"""How far a vector of features lies from those of the training samples."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

FEWEST_GROUPS = 6  # With fewer, nothing can be said of how far a sound sample may lie.
FOLDS = 10


def packed(array: np.ndarray) -> str:
    """An array as text for the manifest: little-endian float32, row by row, in base64."""
    return base64.b64encode(array.astype("<f4").tobytes()).decode()


def unpacked(text: str) -> np.ndarray:
    """The numbers of a `packed` array, in one row."""
    return np.frombuffer(base64.b64decode(text, validate=True), "<f4")


def ledoit_wolf(centred: np.ndarray) -> np.ndarray:
    """The covariance of centred rows, shrunk as in "A well-conditioned estimator for large-dimensional covariance
    matrices"."""
    count, size = centred.shape
    covariance = centred.T @ centred / count
    target = np.trace(covariance) / size * np.eye(size)
    error = (np.mean(np.sum(centred**2, axis=1) ** 2) - np.sum(covariance**2)) / count
    shrinkage = np.clip(error / max(np.sum((covariance - target) ** 2), 1e-30), 0, 1)
    return np.asarray((1 - shrinkage) * covariance + shrinkage * target)


def folds(groups: np.ndarray) -> list[np.ndarray]:
    """Masks of the rows to hold out. Neighbouring groups go together, as neighbouring files are often alike."""
    names = np.unique(groups)
    return [np.isin(groups, part) for part in np.array_split(names, min(FOLDS, len(names)))]


def upper_limit(values: np.ndarray, groups: np.ndarray) -> float:
    """What about one new positive value in a hundred would pass. The fewer the groups, the more room is left."""
    return float(np.quantile(values, 0.99) * (1.05 + 6 / len(np.unique(groups))))


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A mean, and the matrix that whitens differences from it."""

    mean: np.ndarray
    whitening: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray) -> Self:
        """The Ledoit-Wolf fit of (samples, size) features. They should be of like scale, as logarithms are."""
        mean = features.mean(axis=0, dtype=float)
        variances, axes = np.linalg.eigh(ledoit_wolf(features - mean))
        return cls(mean, axes / np.sqrt(np.maximum(variances, 1e-6 * variances.mean() + 1e-12)))

    def distance(self, features: np.ndarray) -> np.ndarray:
        """The Mahalanobis distance of each row."""
        return np.asarray(np.linalg.norm((features - self.mean) @ self.whitening, axis=-1))

    def stored(self) -> dict[str, str]:
        """Plain data for the manifest."""
        return {"mean": packed(self.mean), "whitening": packed(self.whitening)}

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Self:
        """The fit that gave `stored`."""
        mean = unpacked(stored["mean"])
        return cls(mean, unpacked(stored["whitening"]).reshape(len(mean), -1))


def fit(features: np.ndarray, groups: np.ndarray) -> Gaussian | None:
    """A fit whose `distance` is over 1 for what is unlike the features. None if they are too few, or not finite.

    `groups` numbers each row's photograph or recording. The scale is cross-fitted: it comes from the distances of
    groups that were left out, since a fit lies too close to its own samples.
    """
    if len(np.unique(groups)) < FEWEST_GROUPS or not np.isfinite(features).all():
        return None
    distances = np.empty(len(features))
    for held in folds(groups):
        distances[held] = Gaussian.of(features[~held]).distance(features[held])
    whole, limit = Gaussian.of(features), upper_limit(distances, groups)
    return Gaussian(whole.mean, whole.whitening / limit) if limit > 0 else None
