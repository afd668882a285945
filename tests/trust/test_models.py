import shutil

import cv2
import numpy as np
import pytest
from helpers import RELEASED, rows, save, scene

import minekeras
from minekeras.imaging.noise import add_gaussian, add_impulses
from minekeras.io.images import read_image
from minekeras.trust.faults import add_dust


def photographs(real_data, pattern, count=6):
    paths = sorted(real_data.glob(pattern))
    return [read_image(path) for path in paths[:: -(-len(paths) // count)]]


def codes(model, images):
    return {reason and reason.partition(":")[0] for reason in (model.predict(image).reason for image in images)}


def test_training_fits_the_check_and_evaluate_counts_by_it(trained, scenes, tmp_path):
    model = minekeras.load(trained)
    assert codes(model, [scene(seed)[0] for seed in range(500, 520)]) == {None}
    stripes = np.tile(np.uint8([[[255, 0, 0]] * 4 + [[0, 0, 255]] * 4]), (48, 8, 1))
    assert not model.predict(stripes).trusted
    assert minekeras.load(trained, trust_check=False).predict(stripes).trusted

    data = shutil.copytree(scenes / "test", tmp_path / "data")
    save(data / "images/100.png", np.zeros((48, 64), np.uint8))
    scores = minekeras.evaluate(trained, data)
    assert (scores["trusted_share"], scores["untrusted"]) == (0.75, {"black": 1})
    assert scores["miou"] == minekeras.evaluate(trained, data, trust_check=False)["miou"] < scores["trusted_miou"]


def test_an_untrusted_row_is_scored_as_its_guess(tmp_path):
    for name, level in (("coal", 0), ("gangue", 255)):
        save(tmp_path / "data" / name / f"{name}.png", np.full((48, 48), level, np.uint8))
    minekeras.predict("texture", tmp_path / "data", tmp_path / "out")
    assert [row["label"] for row in rows(tmp_path / "out")] == ["unknown"] * 2
    stored = minekeras.evaluate("texture", tmp_path / "data", predictions=tmp_path / "out")
    assert stored["confusion"] == minekeras.evaluate("texture", tmp_path / "data")["confusion"]


def test_a_run_of_format_1_has_the_checks_that_need_no_statistics():
    model = minekeras.load(RELEASED / "segment/run")
    assert codes(model, [scene(0)[0], cv2.GaussianBlur(scene(0)[0], (0, 0), 5)]) == {None}
    assert codes(model, [np.zeros((48, 64), np.uint8)]) == {"black"}


def test_the_segment_starter_answers_for_its_lumps_alone(real_data):
    model, rng = minekeras.load("segment"), np.random.default_rng(0)
    lumps = photographs(real_data, "coal-gangue/test/images/*", 4)
    dark = [add_impulses(add_gaussian(x * np.float32(0.15), 0.02, rng), 0.02, rng, whole=False) for x in lumps]
    assert codes(model, lumps + dark) == {None}
    assert None not in codes(model, photographs(real_data, "belt/*") + photographs(real_data, "lol/test/normal/*", 3))
    assert codes(model, [add_dust(x, 0.6, rng) for x in lumps]) == {"fogged"}
    assert codes(model, [cv2.GaussianBlur(x, (0, 0), 3) for x in lumps]) == {"blurred"}


def test_the_laser_starter_takes_real_beams_and_beams_in_the_dark(real_data):
    model, black = minekeras.load("laser"), np.zeros((507, 608, 3), np.uint8)
    beam = cv2.GaussianBlur(cv2.line(black.copy(), (100, 500), (300, 50), (255, 40, 40), 3, cv2.LINE_AA), (0, 0), 1)
    assert codes(model, [beam, *photographs(real_data, "beams/*")]) == {None}
    assert codes(model, [black]) == {"black"}


@pytest.mark.parametrize("pattern", ["lol/test/low/*", "belt/*", "cracks/train/images/*"])
def test_the_enhance_starter_takes_any_scene(real_data, pattern):
    assert codes(minekeras.load("enhance"), photographs(real_data, pattern, 3)) == {None}
