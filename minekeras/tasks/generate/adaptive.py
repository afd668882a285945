"""The adaptive augmentation of "Training Generative Adversarial Networks with Limited Data".

Each transform is a matrix that is drawn on the host. In the graph it applies with the probability that training has
reached, so gradients pass through it. These are the paper's blitting, geometric and colour groups, without its wavelet
filters around the warp.
"""

import numpy as np
import tensorflow as tf
from scipy.spatial.transform import Rotation

TARGET = 0.6  # For the mean sign of the critic's scores of real images; above it, the critic is learning them by heart.
_GREY = np.full((3, 3), 1 / 3)  # The projection onto the grey axis.


def _affine(linear: np.ndarray, offset: np.ndarray | float = 0) -> np.ndarray:
    matrix = np.eye(len(linear) + 1, dtype=np.float32)
    matrix[:-1, :-1], matrix[:-1, -1] = linear, offset
    return matrix


def _turn(angle: float) -> np.ndarray:
    return _affine(np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]))


def draw_transforms(side: int, rng: np.random.Generator) -> list[np.ndarray]:
    """For one image: its geometric matrices, its colour matrices, and a throw from 0 to 1 for each of them."""
    zoom, stretch, flat, plain = *(2 ** rng.normal(0, 0.2, 2)), np.eye(2), np.eye(3)
    geometry = [
        _affine(np.diag([rng.choice((-1, 1)), 1])),
        _turn(rng.integers(4) * np.pi / 2),
        _affine(flat, np.round(rng.uniform(-0.125, 0.125, 2) * side)),
        _affine(zoom * flat),
        _turn(rng.uniform(-np.pi, np.pi)),
        _affine(np.diag([stretch, 1 / stretch])),
        _affine(flat, rng.normal(0, 0.125, 2) * side),
    ]
    colour = [
        _affine(plain, rng.normal(0, 0.2)),
        _affine(plain * 2 ** rng.normal(0, 0.5)),
        _affine(plain - 2 * _GREY * rng.integers(2)),
        _affine(Rotation.from_rotvec(np.full(3, rng.uniform(-np.pi, np.pi) / 3**0.5)).as_matrix()),
        _affine(_GREY + (plain - _GREY) * 2 ** rng.normal()),
    ]
    return [np.stack(geometry), np.stack(colour), rng.random(len(geometry) + len(colour), np.float32)]


def _product(matrices: tf.Tensor, applies: tf.Tensor) -> tf.Tensor:
    product, *rest = tf.unstack(tf.where(applies[..., None, None], matrices, tf.eye(matrices.shape[-1])), axis=1)
    for matrix in rest:
        product = matrix @ product
    return product


def _warped(images: tf.Tensor, matrix: tf.Tensor) -> tf.Tensor:
    """Bilinear samples at the matrix times each pixel's offset from the centre. The border is mirrored."""
    side = images.shape[1]
    last, flat = side - 1, tf.reshape(images, (-1, side * side, images.shape[-1]))
    y, x = np.mgrid[:side, :side].reshape(2, -1) - last / 2
    places = (matrix @ np.array([x, y, np.ones_like(x)], np.float32))[:, :2] + last / 2
    places = last - tf.abs(places % (2 * last) - last)
    corner = tf.minimum(tf.floor(places), last - 1)
    (across, down), first = tf.unstack((places - corner)[..., None], axis=1), corner[:, 1] * side + corner[:, 0]
    a, b, c, d = (tf.gather(flat, tf.cast(first, tf.int32) + step, batch_dims=1) for step in (0, 1, side, side + 1))
    return tf.reshape((a + (b - a) * across) * (1 - down) + (c + (d - c) * across) * down, (-1, *images.shape[1:]))


def augmented(
    images: tf.Tensor, layout: tf.Tensor, transforms: list[tf.Tensor], probability: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Square images from -1 to 1 under a batch of `draw_transforms`. The layout moves with its image."""
    geometry, colour, throws = transforms
    moves, tints = tf.split(throws < probability, [geometry.shape[1], colour.shape[1]], axis=1)
    both, tint = _warped(tf.concat([images, layout], 3), _product(geometry, moves)), _product(colour, tints)
    return tf.einsum("nij,nhwj->nhwi", tint[:, :3, :3], both[..., :3]) + tint[:, None, None, :3, 3], both[..., 3:]
