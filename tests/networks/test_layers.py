import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minekeras.networks.layers import BinAverage, CropLike, MaxUnpool, PadToMultiple


@given(st.integers(1, 40), st.integers(1, 40))
def test_cropping_undoes_padding(height, width):
    x = np.random.default_rng(0).random((1, height, width, 2), np.float32)
    padded = PadToMultiple(16)(x)
    assert [side % 16 for side in padded.shape[1:3]] == [0, 0]
    np.testing.assert_array_equal(CropLike()([padded, x]), x)


@pytest.mark.parametrize(("height", "width", "bins"), [(6, 6, 3), (7, 11, 3), (2, 5, 6), (4, 9, 1)])
def test_bin_average_follows_its_definition(height, width, bins):
    x = np.random.default_rng(0).random((2, height, width, 3), np.float32)
    rows, columns = ([slice(i * n // bins, -(-(i + 1) * n // bins)) for i in range(bins)] for n in (height, width))
    expected = np.array([[x[:, row, column].mean(axis=(1, 2)) for column in columns] for row in rows])
    np.testing.assert_allclose(BinAverage(bins)(x), expected.transpose(2, 0, 1, 3), rtol=1e-5)


def test_unpooling_goes_to_the_first_maximum():
    reference = np.float32([[1, 2, 0, 0], [9, 3, 0, 0]])[None, ..., None]
    placed = MaxUnpool()([np.float32([[5, 7]])[None, ..., None], reference])
    assert np.squeeze(placed).tolist() == [[0, 0, 7, 0], [5, 0, 0, 0]]
