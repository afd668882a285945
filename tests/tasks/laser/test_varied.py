import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minekeras
from minekeras.geometry.lines import Line
from minekeras.io.images import is_grey, read_image
from minekeras.tasks.laser.simulator import Beam, Frame
from minekeras.tasks.laser.varied.camera import Sensor
from minekeras.tasks.laser.varied.frame import varied_frame
from minekeras.tasks.laser.varied.light import Laser, add_beam

SEEDS = st.integers(0, 2**31)


def shine(seed, ends, radius, contrast, wall=0.04):
    rng, frame = np.random.default_rng(seed), Frame(np.full((200, 200, 3), wall, "f4"), np.zeros((200, 200), "u1"), [])
    beam, sensor = Beam(Line(np.array(ends)), np.full(2, radius)), Sensor(None, 0.01, 1)
    add_beam(frame, rng, beam, frame.mask.copy(), Laser.random(rng), sensor, contrast, rough=False)
    return frame


@given(SEEDS, st.floats(90, 110), st.floats(0.2, 3))
def test_a_beams_light_is_centred_on_its_line(seed, x, radius):
    frame = shine(seed, [(x, -5), (x, 205)], radius, 0.5)
    added = np.sqrt(frame.image.max(axis=2)).mean(axis=0) - 0.2
    assert added @ np.arange(200) / added.sum() == pytest.approx(x, abs=0.15)
    assert frame.lines[0].ends[:, 0] == pytest.approx(x)


@pytest.mark.parametrize(("contrast", "wall"), [(0.004, 0.04), (0.5, 1.5)])
def test_a_beam_that_cannot_be_seen_is_not_labelled(contrast, wall):
    frame = shine(0, [(10, 10), (190, 150)], 1.5, contrast, wall)
    assert (frame.lines, frame.mask.any()) == ([], False)


@settings(max_examples=25, deadline=None)
@given(SEEDS, st.sampled_from([None, (1, 1, 3), (40, 300, 3)]))
def test_masks_lie_along_the_lines(seed, shape):
    image, mask, lines = varied_frame(np.random.default_rng(seed), 128, shape and np.full(shape, 90, np.uint8))
    along = np.zeros_like(mask)
    for line in lines:
        cv2.line(along, *line.ends.round().astype(int).tolist(), 1, 13)
    assert (image.shape, image.dtype, mask.any(), (mask > along).any()) == ((107, 128, 3), np.uint8, bool(lines), False)


def test_the_frames_are_a_data_set_in_every_colour(tmp_path):
    folder, colours = minekeras.simulate("laser", tmp_path / "data", 40, size=128, kind="varied"), set()
    for path in (folder / "images").iterdir():
        image, beam = read_image(path), cv2.imread(str(folder / f"masks/{path.stem}.png"), cv2.IMREAD_GRAYSCALE) > 0
        if beam.any():
            colours.add("grey" if is_grey(image) else "RGB"[image[beam].mean(axis=0).argmax()])
    assert colours == {"R", "G", "B", "grey"}
    assert not minekeras.check("laser", folder)["problems"]
