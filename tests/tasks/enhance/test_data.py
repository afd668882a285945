import numpy as np
import pytest
from helpers import save, scene
from hypothesis import given
from hypothesis import strategies as st

import minekeras
from minekeras import UserError
from minekeras.tasks.enhance.degrade import Lighting
from minekeras.tasks.enhance.views import THUMBNAIL, random_view, with_overviews


def write_pairs(root, low="low/{}.png", normal="normal/{}.png"):
    for seed in range(3):
        save(root / normal.format(seed), scene(seed)[0])
        save(root / low.format(seed), scene(seed)[0] // 8)
    return root


@pytest.mark.parametrize(
    "names",
    [
        ("low/{}.png", "high/{}.png"),
        ("Low/a{}.jpg", "NORMAL/A{}.png"),
        ("Train/Low/low0{}.png", "Train/Normal/normal0{}.png"),
        ("our485/low/{}.png", "our485/high/{}.png"),
    ],
)
def test_pairs_as_they_are_published(tmp_path, names):
    found = minekeras.check("enhance", write_pairs(tmp_path, *names))
    assert [split["pairs"] for split in found["splits"].values()] == [3]
    assert found["problems"] == []


def test_bad_pairs_are_named_and_left_out(tmp_path):
    write_pairs(tmp_path)
    save(tmp_path / "low/0.png", scene(0, size=(40, 40))[0])
    save(tmp_path / "low/alone.png", scene(0)[0])
    save(tmp_path / "well-lit/good.png", scene(7)[0])
    save(tmp_path / "well-lit/dim.png", scene(8)[0] // 8)
    found = minekeras.check("enhance", tmp_path)
    assert (found["splits"]["all"]["pairs"], found["splits"]["all"]["well_lit_alone"]) == (2, 1)
    assert all(any(word in text for text in found["problems"]) for word in ("40x40", "no partner", "too dark"))


def test_swapped_folders_and_dark_images_alone_are_refused(tmp_path):
    with pytest.raises(UserError, match="swapped"):
        minekeras.train("enhance", write_pairs(tmp_path / "a", "high/{}.png", "low/{}.png"), tmp_path / "run")
    with pytest.raises(UserError, match="no normal/"):
        minekeras.check("enhance", write_pairs(tmp_path / "b", normal="other/{}.png"))


def test_outputs_are_scored_as_they_are(tmp_path):
    save(tmp_path / "data/normal/a.png", np.full((9, 9), 100, np.uint8))
    save(tmp_path / "data/low/a.png", np.full((9, 9), 10, np.uint8))
    save(tmp_path / "theirs/a.png", np.full((9, 9), 90, np.uint8))
    scores = minekeras.evaluate("enhance", tmp_path / "data", predictions=tmp_path / "theirs")
    assert scores["psnr"] == pytest.approx(20 * np.log10(25.5))


@given(st.integers(0, 10**6))
def test_a_crop_is_lit_as_that_part_of_the_frame(seed):
    lighting, image = Lighting.random(np.random.default_rng(seed)), scene(seed, size=(80, 40))[0]
    part = lighting.expected(image[10:30, 20:40].copy(), (0.25, 0.25, 0.5, 0.75))
    np.testing.assert_allclose(part, lighting.expected(image)[10:30, 20:40], atol=0.05)


@given(st.integers(0, 10**6))
def test_a_crop_lies_where_its_box_says(seed):
    y, x = np.indices((200, 250)).astype(np.uint8)
    ramps = np.dstack([x, y, x])
    view = random_view(with_overviews([ramps, ramps], 48), 48, False, np.random.default_rng(seed))
    column, row = ((view.box[:2] + view.box[2:]) / 2 * THUMBNAIL).astype(int)
    np.testing.assert_allclose(view.low_thumbnail[row, column], view.low.mean(axis=(0, 1)), atol=4)
