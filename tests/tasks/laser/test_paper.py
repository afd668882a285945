import json

import cv2
import numpy as np
import pytest
from helpers import save, snapshot
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import label, uniform_filter

import minekeras
from minekeras.cli.main import main
from minekeras.geometry.lines import Line
from minekeras.tasks.laser.find import Track
from minekeras.tasks.laser.losses import BeamCrossEntropy, StructLoss
from minekeras.tasks.laser.paper import fit_skeleton, red_rule
from minekeras.tasks.laser.thinning import thin


def test_struct_loss_against_scipy():
    rng = np.random.default_rng(0)
    truth, logit = (rng.random((40, 50)) < 0.2).astype(float), rng.normal(size=(40, 50))
    weight, p = 1 + 5 * np.abs(uniform_filter(truth, 31, mode="constant") - truth), 1 / (1 + np.exp(-logit))
    entropy = -truth * np.log(p) - (1 - truth) * np.log(1 - p)
    iou = ((weight * p * truth).sum() + 1) / ((weight * (p + truth - p * truth)).sum() + 1)
    for logits in (logit[None, ..., None], np.dstack([logit * 0 + 3, logit + 3])[None]):
        assert float(StructLoss()(truth[None], logits)) == pytest.approx(
            np.average(entropy, weights=weight) + 1 - iou, rel=1e-5
        )
        assert float(BeamCrossEntropy()(truth[None], logits)) == pytest.approx(entropy.mean(), rel=1e-5)
    assert float(StructLoss()(np.full((1, 40, 50), 255), logits)) == 0


def test_the_channel_rule_keeps_red_and_a_white_core():
    image = np.uint8([[(90, 20, 30), (90, 90, 30), (20, 10, 80), (255, 255, 255)]])
    np.testing.assert_array_equal(red_rule(image), [[(90, 20, 30), (0, 0, 0), (0, 0, 0), (255, 255, 255)]])


@given(st.floats(0, np.pi), st.integers(2, 11))
def test_thinning_leaves_one_central_stroke(angle, thickness):
    ends = np.round(50 + np.outer((-35, 35), (np.cos(angle), np.sin(angle)))).astype(np.int32)
    skeleton = thin(cv2.polylines(np.zeros((100, 100), np.uint8), [ends], False, 1, thickness))
    points = np.argwhere(skeleton)[:, ::-1]
    assert label(skeleton, np.ones((3, 3)))[1] == 1
    assert 40 < len(points) < 130
    assert np.median(np.abs(Line(ends.astype(float)).offsets(points))) <= 1


def test_the_grey_maximum_corrects_a_mask_that_is_a_pixel_off():
    image, mask = np.zeros((40, 100, 3), np.uint8), np.zeros((40, 100), np.uint8)
    image[19:22], mask[19:24, 5:95] = np.uint8([100, 200, 100])[:, None, None], 1
    (line,) = fit_skeleton(image, mask, [Track(Line(np.array([[10, 22.0], [90, 20]])), np.ones(1, bool))], 1)
    assert (line.slope, line.intercept) == pytest.approx((0, 20), abs=1e-6)


def test_a_published_model_trains_on_labelme_shapes(draw, tmp_path):
    for index in range(4):
        ends = [[10 + 9 * index, 5], [80 - 9 * index, 60]]
        line = {"label": "Laser", "points": ends, "shape_type": "line"}
        polygon = {
            "label": "Laser",
            "points": [[x + dx, y] for (x, y), dx in zip(ends + ends[::-1], (-3, -3, 3, 3), strict=True)],
        }
        lamp = {"label": "lamp", "points": [[0, 40], [12, 63]], "shape_type": "rectangle"}
        save(tmp_path / f"data/{index}.png", draw([ends], (96, 64), seed=index))
        (tmp_path / f"data/{index}.json").write_text(json.dumps({"shapes": [line if index else polygon, lamp]}))
    found = minekeras.check("laser", tmp_path / "data")["splits"]["all"]
    assert (found["frames_with_known_lines"], found["lines"]) == (3, 3)
    assert 0.08 < found["beam_share"] < 0.14
    options = {"width": 4, "epochs": 40, "batch_size": 3, "learning_rate": 0.02, "precision": "float32"}
    run = minekeras.train(
        "laser", tmp_path / "data", tmp_path / "run", model="rceau-net", ema=False, cmsc=False, **options
    )
    assert minekeras.load(run).manifest.preprocessing["red"]
    assert run.scores["iou"] > 0.4


def test_scores_by_hand(tmp_path):
    truth, guess = np.zeros((2, 10, 10), np.uint8)
    truth[4:6], guess[5:8] = 255, 255
    save(tmp_path / "data/images/a.png", truth)
    save(tmp_path / "data/masks/a.png", truth)
    save(tmp_path / "theirs/masks/a.png", guess)
    (tmp_path / "data/lines").mkdir()
    (tmp_path / "data/lines/a.json").write_text("[[0, 4, 10, 4], [0, 90, 10, 99]]")
    lines = [{"point": [0, 4.5], "direction": [1, 0]}, {"ends": [[50, 0], [50, 9]]}]
    (tmp_path / "theirs/results.jsonl").write_text(json.dumps({"source": "a.png", "lines": lines}))
    scores = minekeras.evaluate("laser", tmp_path / "data", predictions=tmp_path / "theirs")
    expected = {"iou": 1 / 4, "precision": 1 / 3, "recall": 1 / 2, "accuracy": 0.7, "mean_recall": (1 / 2 + 6 / 8) / 2}
    expected |= {"beams_found": 0.5, "false_lines_per_frame": 1, "line_error_px": 0.5, "intercept_deviation_px": 0.5}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_the_tools_change_no_input(draw, tmp_path, capsys):
    beam, moved = [((50, 40), (550, 400))], [((50, 70), (550, 400))]
    frames = [draw(beams, (608, 512)) for beams in (beam, beam, moved, [], beam)]
    frames[1] = frames[1] // 8 * 8
    frames[4][:, 110:] = 20
    for index, image in enumerate(frames):
        save(tmp_path / f"in/{index}.png", image)
    before = snapshot(tmp_path / "in")
    assert main(["laser-filter", str(tmp_path / "in"), "--out", str(tmp_path / "kept"), "--json"]) == 0
    reasons = [entry["reason"][:7] for entry in json.loads(capsys.readouterr().out)["drop"]]
    assert reasons == ["near-co", "no beam", "blocked"]
    assert sorted(path.name for path in (tmp_path / "kept").glob("[!.]*")) == ["0.png", "2.png"]
    assert minekeras.tool("laser-enhance", tmp_path / "in", tmp_path / "red")["done"] == 5
    red = cv2.imread(str(tmp_path / "red/0.png"))[..., 2]
    assert red[220, 300] > 150 > 25 > np.median(red)
    assert snapshot(tmp_path / "in") == before
