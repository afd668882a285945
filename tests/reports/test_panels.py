import io

import numpy as np
from PIL import Image

from minekeras.reports.panels import panels


def test_panels_keep_their_order_and_maps_share_the_limits():
    red, ones = np.full((8, 8, 3), (255, 0, 0), np.uint8), np.ones((8, 8))
    picture = panels(r"$\not math$", {"image": red, "map": ones, "curve": np.arange(3)}, limits=(0, 1))
    shown = np.array(Image.open(io.BytesIO(picture._repr_jpeg_())))
    height, width = shown.shape[:2]
    viridis_top = (253, 231, 37)
    np.testing.assert_allclose(shown[height // 2, [width // 6, width // 2]], [(255, 0, 0), viridis_top], atol=4)
