import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minekeras.imaging import overlays
from minekeras.imaging.overlays import Key, add_legend, canvas
from minekeras.tasks.detect.result import as_detections
from minekeras.tasks.laser.result import Beams
from minekeras.tasks.segment.predictor import describe_mask
from minekeras.tasks.texture.result import Texture

SKY_BLUE, ORANGE = (86, 180, 233), (230, 159, 0)
NOTHING = np.zeros((480, 640), np.uint8)
RESULTS = {
    "segment": (describe_mask(NOTHING, ["background", "gangue", "coal"], (1, 2)), [SKY_BLUE, ORANGE]),
    "texture": (Texture("coal", {"coal": 1, "rock": 0}, NOTHING), [SKY_BLUE, ORANGE]),
    "detect": (as_detections(np.empty((0, 5)), ["coal", "gangue"]), [SKY_BLUE, ORANGE]),
    "laser": (Beams([], None, lambda: NOTHING), [SKY_BLUE]),
}


@pytest.mark.parametrize("task", RESULTS)
def test_each_overlay_has_a_legend_that_is_drawn_once(task, monkeypatch):
    (result, colours), frame = RESULTS[task], np.full((480, 640, 3), 90, np.uint8)
    for picture in (result.draw(frame), result.withheld("dark: no light").draw(frame)):
        assert all((picture[-30:] == colour).all(axis=2).sum() > 20 for colour in colours)
    assert (frame == 90).all()
    monkeypatch.setattr(overlays, "put_text", None)
    assert result.draw(frame).shape == frame.shape


def test_a_large_frame_is_tinted_where_its_mask_says():
    mask = np.ones((1500, 2560), np.uint8)
    mask[:, 1000:] = 2
    picture = describe_mask(mask, ["background", "coal", "rock"], (1, 2)).draw(np.zeros((1500, 2560, 3), np.uint8))
    assert picture.shape == (750, 1280, 3) and picture[300, 499:501].min() > 200
    np.testing.assert_allclose(picture[300, [495, 505]], 0.45 * np.array([SKY_BLUE, ORANGE]), atol=1)


@given(st.integers(1, 1500), st.integers(1, 900), st.lists(st.text(max_size=40), max_size=30))
def test_a_legend_fits_any_picture_and_leaves_most_of_it(width, height, names):
    picture = canvas(np.zeros((height, width, 3), np.uint8))
    add_legend(picture, tuple(Key(name, ORANGE) for name in names))
    assert picture.any() == bool(names)
    assert not picture[: -max(len(picture) // 4, 40)].any()
