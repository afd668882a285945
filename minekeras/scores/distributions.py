"""Distances between two sets of feature vectors, each (samples, features). All arithmetic is float64."""

import numpy as np


def _covariance_factor(features: np.ndarray) -> np.ndarray:
    """F, with no more rows than columns, such that F^T F is the covariance."""
    return np.asarray(np.linalg.qr((features - features.mean(axis=0)) / np.sqrt(len(features) - 1), mode="r"))


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """|m1 - m2|^2 + tr(C1 + C2 - 2 sqrt(C1 C2)), between Gaussians fitted to the sets. On Inception's features, FID.

    The trace of the root is the sum of the singular values of F1 F2^T, which is real however few the samples are.
    """
    first, second = np.asarray(first, float), np.asarray(second, float)
    one, other = _covariance_factor(first), _covariance_factor(second)
    spread = np.square(one).sum() + np.square(other).sum() - 2 * np.linalg.norm(one @ other.T, "nuc")
    return max(0.0, float(np.square(first.mean(axis=0) - second.mean(axis=0)).sum() + spread))


def kernel_distance(first: np.ndarray, second: np.ndarray) -> float:
    """The unbiased squared MMD under the kernel (x.y / d + 1)^3 ("Demystifying MMD GANs"). On Inception's, KID."""
    first, second = np.asarray(first, float), np.asarray(second, float)

    def total(one: np.ndarray, other: np.ndarray) -> float:
        blocks = np.array_split(one, 1 + len(one) // 1024)
        return float(sum(np.sum((block @ other.T / one.shape[1] + 1) ** 3) for block in blocks))

    def within(one: np.ndarray) -> float:
        with_itself = np.sum((np.square(one).mean(axis=1) + 1) ** 3)
        return float(total(one, one) - with_itself) / (len(one) * (len(one) - 1))

    return within(first) + within(second) - 2 * total(first, second) / (len(first) * len(second))
