import numpy as np
import tensorflow as tf
from scipy.special import softmax

from minekeras.networks.attention import PixelAttention
from minekeras.networks.layers import PixelShuffle, PixelUnshuffle
from minekeras.tasks.segment.models import EfficientMultiScaleAttention
from minekeras.tasks.segment.models.swin import WindowAttention


def attention(tokens):
    q, k, v = np.split(tokens, 3, axis=1)
    return softmax(q @ k.T / np.sqrt(q.shape[1]), axis=1) @ v


def test_cells_and_pixel_shuffle_agree_with_tensorflow():
    x = np.random.default_rng(0).random((2, 6, 9, 18), np.float32)
    np.testing.assert_array_equal(PixelUnshuffle(3)(x), tf.nn.space_to_depth(x, 3))
    np.testing.assert_array_equal(PixelShuffle(3)(x), tf.nn.depth_to_space(x, 3))


def test_each_head_attends_alone():
    x = np.random.default_rng(0).standard_normal((1, 3, 2, 12), np.float32)
    heads = [attention(x.reshape(6, 3, 2, 2)[:, :, head].reshape(6, 6)) for head in range(2)]
    np.testing.assert_allclose(np.reshape(PixelAttention(2)(x), (6, 4)), np.hstack(heads), atol=1e-5)


def test_shifted_windows_do_not_wrap_around():
    x = np.random.default_rng(0).standard_normal((2, 8, 12, 6), np.float32)
    layer = WindowAttention(1, 4, 2)
    layer.build(x.shape)
    layer.table.assign(np.zeros(layer.table.shape))
    found = np.array(layer(x))
    for rows in (np.s_[:2], np.s_[2:6], np.s_[6:]):
        for columns in (np.s_[:2], np.s_[2:6], np.s_[10:]):
            expected = attention(x[1, rows, columns].reshape(-1, 6))
            np.testing.assert_allclose(found[1, rows, columns].reshape(-1, 2), expected, atol=1e-5)


def test_ema_against_a_loop_over_groups():
    x = np.random.default_rng(0).standard_normal((2, 5, 4, 6), np.float32)
    layer = EfficientMultiScaleAttention(groups=2)
    found = np.array(layer(x))
    point, local = layer.point.numpy()[0, 0], layer.local.numpy()
    for channels in (np.s_[:3], np.s_[3:]):
        group = x[1, ..., channels]
        gated = group / (1 + np.exp(-group.mean(1) @ point))[:, None] / (1 + np.exp(-group.mean(0) @ point))
        first = (gated - gated.mean((0, 1))) / np.sqrt(gated.var((0, 1)) + 1e-5)
        padded = np.pad(group, [(1, 1), (1, 1), (0, 0)])
        second = sum(padded[i : i + 5, j : j + 4] @ local[i, j] for i in range(3) for j in range(3))
        weight = second @ softmax(first.mean((0, 1))) + first @ softmax(second.mean((0, 1)))
        np.testing.assert_allclose(found[1, ..., channels], group / (1 + np.exp(-weight[..., None])), atol=1e-4)
