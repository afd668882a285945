import subprocess
import sys
from collections import Counter

import cv2
import numpy as np
import pytest
from helpers import rows, save, scene, snapshot
from PIL import Image

import minekeras
from minekeras import UserError
from minekeras.tasks.texture.predictor import TexturePredictor


def test_rows_and_masks_match_the_python_result(trained, tmp_path):
    path = save(tmp_path / "煤.png", scene(200, size=(101, 77))[0])
    minekeras.predict(trained, path, tmp_path / "out", interface="rock,background")
    (row,) = rows(tmp_path / "out")
    result = minekeras.load(trained, interface=["rock", "background"]).predict(path)
    np.testing.assert_array_equal(Image.open(tmp_path / "out" / row["mask"]), result.mask)
    assert Image.open(tmp_path / "out" / row["overlay"]).size == (384, 293)  # Enlarged, for its legend.
    assert (row["source"], row["fractions"]) == (str(path), result.fractions)
    np.testing.assert_allclose(row["interface"][0], result.interface[0], atol=0.01)


def test_equal_names_do_not_collide_and_a_bad_file_stops_nothing(trained, tmp_path):
    names = ["a/x.png", "a/x.jpg", "a/x-2.png", "a/deep/x.png", "b/X.png"]
    for index, name in enumerate(names):
        save(tmp_path / name, scene(index, size=(40 + index, 40))[0])
    (tmp_path / "a/broken.png").write_bytes(b"no")
    done = minekeras.predict(trained, [tmp_path / "a", tmp_path / "b"], tmp_path / "out")
    failed, *good = rows(tmp_path / "out")
    assert (done.done, done.errors) == (5, [failed["error"]])
    assert len({row["mask"].lower() for row in good}) == 5
    assert all(Image.open(tmp_path / "out" / row["mask"]).size == Image.open(row["source"]).size for row in good)


def test_a_folder_gives_what_its_files_give_alone(tmp_path):
    paths = [save(tmp_path / f"in/{index:02}.png", scene(index, size=(90 + index, 70))[0] // 8) for index in range(12)]
    model, threads = minekeras.load("enhance"), cv2.getNumThreads()
    minekeras.predict("enhance", tmp_path / "in", tmp_path / "out")
    assert cv2.getNumThreads() == threads
    for path, row in zip(paths, rows(tmp_path / "out"), strict=True):
        saved = np.array(Image.open(tmp_path / "out" / row["image"]), int)
        assert np.abs(saved - model.predict(path).image).max() <= 1


@pytest.mark.parametrize("force", [False, True])
def test_a_data_set_is_not_overwritten(trained, scenes, force):
    before = snapshot(scenes)
    with pytest.raises(UserError):
        minekeras.predict(trained, scenes / "test/images", scenes / "test", force=force)
    assert snapshot(scenes) == before


def test_prediction_needs_no_training_library(trained, scenes, tmp_path):
    code = """
import os, sys
for name in ("tensorflow", "keras", "tf2onnx", "onnx", "matplotlib", "huggingface_hub", "scipy", "sklearn"):
    sys.modules[name] = None
from minekeras.cli.main import main
from minekeras.runs.folder import starter_names
run, data, out = sys.argv[1:]
assert main(["predict", run, data + "/test/images", "--out", out]) == 0
for starter in starter_names():
    assert main(["predict", starter, data + "/test/images", "--out", f"{out}-{starter}"]) == 0
assert main(["evaluate", run, data]) == main(["check", "segment", data]) == 0
assert main(["train", "segment", data, "--out", out + "-run"]) == 2
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    done = subprocess.run([sys.executable, "-c", code, trained.path, scenes, tmp_path / "out"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(("codes", "advised"), [(["dark", None], False), (["dark", "blurred", "dark", None], True)])
def test_untrusted_rows_are_counted_and_advice_comes_if_they_are_most(codes, advised, tmp_path, monkeypatch, capsys):
    def predict(predictor, frame):
        code, result = codes[frame.pixels[0, 0, 0]], real(predictor, frame)
        return result.withheld(f"{code}: check it") if code else result

    real = TexturePredictor.predict_decoded
    monkeypatch.setattr(TexturePredictor, "predict_decoded", predict)
    for index in range(len(codes)):
        save(tmp_path / f"in/{index}.png", np.full((64, 64, 3), index, np.uint8))
    done = minekeras.predict("texture", tmp_path / "in", tmp_path / "out", trust_check=False)
    assert (done.rows, done.untrusted) == (len(codes), Counter(filter(None, codes)))
    assert ("train on your own frames" in capsys.readouterr().err) == advised
