from pathlib import Path

import numpy as np
import pytest
from helpers import save, scene
from PIL import Image

import minekeras
from minekeras.imaging.scaling import at_working_size, resize
from minekeras.io.images import read_image
from minekeras.runs.graph import Wrapped

OLD_RUN = Path(__file__).parents[2] / "fixtures/format-1/detect/run"


@pytest.fixture
def photograph(tmp_path):
    return save(tmp_path / "large.jpg", Image.fromarray(resize(scene(0)[0], 3403, 1701)))


def test_a_run_that_was_trained_without_halving_is_given_every_pixel(photograph):
    model = minekeras.load(OLD_RUN)
    expected = at_working_size(read_image(photograph), model.preprocessing["size"])
    np.testing.assert_array_equal(model.feed(photograph)[0][0], expected)


def test_a_halved_photograph_gives_boxes_in_its_own_pixels_and_is_drawn_where_they_are(photograph):
    model = minekeras.load(OLD_RUN, trust_check=False)
    model.preprocessing["halve"] = True

    def right_half(batch):
        (height, width), row = batch.shape[1:3], np.full(model.network(batch)[0].shape[-1], -9, np.float32)
        row[:5] = width / 2, height / 4, width, height / 2, 9
        return [row[None, None]]

    fixed, drawn = model.with_network(Wrapped(model.network, right_half)), {}
    assert np.abs(model.feed(photograph)[0] - model.feed(read_image(photograph))[0]).mean() < 0.7
    (row,) = fixed.predict_file(photograph, lambda pictures: drawn.update(pictures) or {})
    assert row["boxes"][0]["xyxy"] == [1701.5, 425.25, 3403, 850.5]
    assert row["boxes"] == fixed.predict(read_image(photograph)).boxes
    whole = fixed.predict(photograph).draw(read_image(photograph))
    assert drawn["overlay"].shape == (425, 850, 3) and np.abs(drawn["overlay"] - whole.astype(int)).max() < 20
