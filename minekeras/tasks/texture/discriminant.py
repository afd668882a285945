"""Linear discriminant analysis (LDA) from running sums, so that features are computed once and never stored."""

from keras import KerasTensor, ops

SHRINKAGE = 10.0  # Added to each within-class variance, as a multiple of the features' mean variance.
MARGIN = 5.0  # By how much a class's mean scores higher in its own class than in the others, on average.


def moments(features: KerasTensor, labels: KerasTensor, classes: int) -> KerasTensor:
    """The sums of products of (N, D) features and their one-hot labels, as a symmetric matrix of side D + classes."""
    rows = ops.concatenate([ops.cast(features, "float32"), ops.one_hot(ops.cast(labels, "int32"), classes)], axis=1)
    return ops.matmul(ops.transpose(rows), rows)


def discriminant(sums: KerasTensor, classes: int) -> tuple[KerasTensor, KerasTensor]:
    """The kernel (D, classes) and bias of the classifier for summed `moments`.

    All classes that have been seen are taken to be equally likely. One that has not is never chosen.
    """
    squares, totals = sums[:-classes, :-classes], sums[:-classes, -classes:]
    counts = ops.diagonal(sums[-classes:, -classes:])
    count, seen, size = ops.sum(counts), ops.minimum(counts, 1.0), squares.shape[0]
    means, centre = totals / ops.maximum(counts, 1.0), ops.sum(totals, axis=1, keepdims=True) / count
    within = (squares - ops.matmul(means, ops.transpose(totals))) / count
    variance = ops.mean(ops.diagonal(squares)) / count - ops.mean(centre**2)
    floor = SHRINKAGE * ops.maximum(variance, 0.0) + 1e-4 * ops.mean(centre**2) + 1e-12  # Above the rounding errors.
    centre = ops.sum(means, axis=1, keepdims=True) / ops.sum(seen)
    offsets = (means - centre) * seen
    kernel = ops.linalg.solve(within + floor * ops.eye(size), offsets)
    # Half the mean squared Mahalanobis distance between two classes is the mean margin.
    kernel *= MARGIN * (ops.sum(seen) - 1) / (ops.sum(kernel * offsets) + 1e-12)
    return kernel, -ops.sum(kernel * (centre + offsets / 2), axis=0) - 4 * MARGIN * (1 - seen)
