import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from minekeras.imaging.tiles import run_tiled


@given(st.integers(1, 90), st.integers(1, 90), st.integers(8, 40))
def test_tiles_of_a_pointwise_network_blend_into_its_whole_output(height, width, tile):
    def network(batch):
        assert max(batch.shape[1:3]) <= tile
        return [batch[..., :2] * 2]

    image = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    np.testing.assert_allclose(run_tiled(network, image, tile), image[..., :2] * 2.0, atol=1e-3)
