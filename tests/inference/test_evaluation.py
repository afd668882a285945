import shutil

import numpy as np
import pytest
from helpers import save, scene, write_scenes

import minekeras
from minekeras import UserError


def test_a_model_and_its_saved_predictions_score_alike(trained, scenes, tmp_path):
    direct = minekeras.evaluate(trained, scenes)
    minekeras.predict(trained, scenes / "test/images", tmp_path)
    assert (direct["split"], direct["n"]) == ("test", 4)
    assert direct["miou"] > 0.8
    unchecked = minekeras.evaluate(trained, scenes, trust_check=False)
    assert minekeras.evaluate("segment", scenes, predictions=tmp_path) == unchecked
    assert direct == unchecked | {"trusted_share": 1, "trusted_miou": direct["miou"], "untrusted": {}}


def test_training_files_are_left_out_under_any_name(trained, scenes, tmp_path):
    held = minekeras.load(trained).manifest.split["val"]
    data = shutil.copytree(scenes / "train", tmp_path / "copy")
    for path in list(data.glob("*/*.png")):
        path.rename(path.with_stem(f"renamed{path.stem}"))
    scores = minekeras.evaluate(trained, data)
    assert (scores["n"], scores["used_to_pick_checkpoint"]) == (len(held), len(held))
    assert scores["miou"] == trained.scores["miou"]
    for name in held:
        (data / "images" / f"renamed{name.rpartition('/')[2]}").unlink()
    with pytest.raises(UserError, match="trained on every sample"):
        minekeras.evaluate(trained, data)


def test_scores_by_hand(tmp_path):
    truth, guess = np.zeros((2, 20, 10), np.uint8)
    truth[10:], guess[13:] = 1, 255
    truth[:2], guess[:2] = 255, 255  # Ignored, whatever is predicted there.
    save(tmp_path / "data/images/a.png", scene(0, size=(10, 20))[0])
    save(tmp_path / "data/masks/a.png", truth)
    save(tmp_path / "theirs/a.png", guess)
    scores = minekeras.evaluate("segment", tmp_path / "data", predictions=tmp_path / "theirs")
    assert scores["class_iou"] == {"0": 8 / 11, "1": 7 / 10}
    assert (scores["mpa"], scores["interface_distance_px"]) == (0.85, 3)


def test_a_missing_prediction_is_an_error(tmp_path):
    masks = write_scenes(tmp_path / "data", range(2))
    save(tmp_path / "theirs/0.png", masks[0])
    with pytest.raises(UserError, match=r"no predicted mask 1\.png"):
        minekeras.evaluate("segment", tmp_path / "data", predictions=tmp_path / "theirs")


def test_data_of_other_classes_is_refused(trained, tmp_path):
    write_scenes(tmp_path, range(300, 303), ["background", "cat", "dog"])
    with pytest.raises(UserError, match="none of the classes background, coal, rock"):
        minekeras.evaluate(trained, tmp_path)
