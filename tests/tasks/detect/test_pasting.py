"""Pasted objects, against the pixels that show them."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from minekeras.tasks.detect.pasting import paste


def scene(ground, level, box, label):
    image = np.full((90, 120, 3), ground, np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = level
    return image, np.array([[*box, label]], float)


@given(st.integers(0, 2**32 - 1))
def test_a_pasted_object_fills_its_box_in_the_scene_s_light(seed):
    own, donor = scene(80, 0, (4, 4, 20, 16), 0), scene(40, 100, (60, 40, 84, 56), 1)
    before = [array.copy() for array in (*own, *donor)]
    image, boxes = paste(own, donor, np.random.default_rng(seed))
    assert boxes[:, 4].tolist() == [0, 1]
    rows, columns = np.nonzero(image[..., 0] > 140)
    assert np.abs(boxes[1, :4] - [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]).max() <= 1
    assert 160 <= image.max() <= 220  # The donor's ground is half as bright, so its 100 is about doubled.
    assert all(map(np.array_equal, before, (*own, *donor), strict=True))


def test_nothing_is_pasted_over_an_object_or_from_an_empty_scene():
    crowded, donor = scene(80, 0, (50, 35, 70, 55), 0), scene(40, 100, (5, 5, 115, 85), 1)
    rng = np.random.default_rng(0)
    assert paste(crowded, donor, rng) is crowded
    assert paste(crowded, (donor[0], donor[1][:0]), rng) is crowded


def test_scenes_of_any_shape_keep_their_boxes_inside():
    rng = np.random.default_rng(0)

    def odd():
        size = rng.choice([1, 2, 7, 64], 2)
        corners = np.sort(rng.random((rng.integers(3), 2, 2)), axis=1).reshape(-1, 4) * np.tile(size, 2)
        return rng.integers(0, 256, (*size[::-1], 3), np.uint8), np.c_[corners, np.zeros(len(corners))]

    for _ in range(1000):
        image, boxes = paste(own := odd(), odd(), rng)
        assert image.shape == own[0].shape
        assert (boxes[:, :2] >= 0).all() and (boxes[:, 2:4] <= image.shape[1::-1]).all()
