import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minekeras import UserError
from minekeras.networks.dinov2 import REPOSITORY, _bicubic, dinov2, load_dinov2
from minekeras.networks.pretrained import hub_weights

# From `Dinov2Model` of Transformers on PyTorch: the class token and patches 0, 17 and 34, in every 64th channel.
REFERENCE = [
    [-0.977, -2.440, 4.810, -1.617, -1.194, 3.874],
    [2.145, -1.057, 3.649, 0.741, -0.580, 1.632],
    [-0.370, 0.315, 1.668, -0.168, -0.728, 2.363],
    [0.375, -2.016, 2.195, -0.434, -1.422, 2.631],
]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(1, 90))
def test_positions_are_resized_as_opencv_does(size):
    table = np.random.default_rng(size).normal(size=(37, 3)).astype(np.float32)
    expected = cv2.resize(table, (3, size), interpolation=cv2.INTER_CUBIC)
    np.testing.assert_allclose(np.asarray(_bicubic(37, size)) @ table, expected, atol=1e-4)


def test_other_weights_are_refused():
    with pytest.raises(UserError, match="not both facebook/dinov2-small"):
        load_dinov2(dinov2(width=8, depth=1), {"fc.weight": np.zeros(3)})


@pytest.mark.system
def test_it_agrees_with_the_reference():
    y, x = np.mgrid[:70, :98]
    planes = [127 + 120 * np.sin(x / 5) * np.cos(y / 9), x * y % 256, 255 * ((x - 60) ** 2 + (y - 30) ** 2 < 400)]
    model = dinov2()
    load_dinov2(model, hub_weights(REPOSITORY, "skip this test"))
    patches, first = (np.asarray(each)[0] for each in model(np.stack(planes, -1)[None].astype(np.float32)))
    assert patches.shape == (5, 7, 384)
    tokens = np.vstack([first, patches.reshape(35, 384)[[0, 17, 34]]])
    np.testing.assert_allclose(tokens[:, ::64], REFERENCE, atol=0.03)  # Our GELU is the tanh form, which exports.
