import json
import shutil

import cv2
import numpy as np
import pytest
from helpers import RELEASED, rows, save, scene, write_scenes
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO

import minekeras
from minekeras.contracts.scanning import scan
from minekeras.inference.proposals import Proposals
from minekeras.inference.sinks import Prediction
from minekeras.inference.sources import Source
from minekeras.runs.manifest import Manifest
from minekeras.tasks import task_spec
from minekeras.tasks.segment.coding import Coding
from minekeras.training.data import read_data

each_format = pytest.mark.parametrize("format", ["labelme", "coco", "yolo"])


def nested(seed):
    """A disc with a hole that holds an island, a disc of another class within it, and a band across the frame."""
    rng, mask = np.random.default_rng(seed), np.zeros((150, 200), np.uint8)
    x, y = rng.integers(60, 80, 2).tolist()
    for radius, index, shift in ((55, 1, 0), (24, 0, -18), (9, 1, -18), (12, 2, 30)):
        cv2.circle(mask, (x + shift, y), radius, index, -1)
    return cv2.line(mask, (int(rng.integers(150, 190)), -5), (int(rng.integers(150, 190)), 160), 2, 9)


def proposed(folder, mask, format, classes):
    image = save(folder / "a.png", np.dstack([mask * 80] * 3))
    sink, prediction = Proposals(folder / "new", format, classes), Prediction(Source("file", image, "a", "a"), [{}])
    prediction.pictures = {"mask": mask}
    sink.prepare(prediction)
    sink.write(prediction)
    sink.close()
    return folder / "new"


@each_format
@pytest.mark.parametrize("ground", ["background", "rock"])
@settings(max_examples=4)
@given(seed=st.integers(0, 1000))
def test_a_mask_with_holes_is_read_back(tmp_path_factory, format, ground, seed):
    mask, classes = nested(seed), [ground, "coal", "gangue"]
    dataset = scan(task_spec("segment").task(), proposed(tmp_path_factory.mktemp("p"), mask, format, classes), {})
    (sample,) = next(iter(dataset.splits.values()))
    found = np.array(dataset.classes)[sample.read_mask(Coding(**dataset.labels))]
    for index, name in enumerate(classes):
        assert ((found == name) & (mask == index)).sum() / ((found == name) | (mask == index)).sum() > 0.9
    assert sum(len(shape.points) for shape in sample.annotation.shapes) < 100  # The contours have over 900 pixels.
    assert (dataset.problems, dataset.uncorrected) == ([], [sample.name])


def test_pycocotools_draws_the_holes_too(tmp_path):
    coco = COCO(proposed(tmp_path, mask := nested(0), "coco", ["background", "coal", "gangue"]) / "annotations.json")
    coal = np.any([coco.annToMask(each) for each in coco.anns.values() if each["category_id"] == 2], axis=0)
    assert (coal & (mask == 1)).sum() / (coal | (mask == 1)).sum() > 0.95


@each_format
@pytest.mark.parametrize("task", ["segment", "laser", "detect"])
def test_check_reads_what_predict_proposes(tmp_path, task, format):
    images = shutil.copytree(RELEASED / task / "data/images", tmp_path / "in")
    save(images / "black.tif", np.zeros((64, 64, 3), np.uint8))
    model = "laser" if task == "laser" else RELEASED / task / "run"
    minekeras.predict(model, images, tmp_path / "new", labels=format)
    assert not next(row for row in rows(tmp_path / "new") if row["image"] == "images/black.png")["trusted"]
    found = minekeras.check(task, tmp_path / "new")
    assert (found["problems"], found["never_corrected"]) == ([], 7)
    assert found["warnings"] == ["it cannot be trained on: no label has been corrected, so none can validate"]


def test_only_corrected_labels_are_scored(trained, tmp_path):
    for seed in range(500, 504):
        save(tmp_path / f"in/{seed}.png", scene(seed)[0])
    minekeras.predict(trained, tmp_path / "in", tmp_path / "data/test", labels="labelme")
    files = sorted((tmp_path / "data/test/images").glob("*.json"))
    moved, accepted, saved_again = (json.loads(path.read_text()) for path in files[:3])
    moved["shapes"][0]["points"][0][0] += 1.5
    accepted["flags"] = dict.fromkeys(accepted["flags"], False)
    for shape in saved_again["shapes"]:
        shape["points"] = (np.array(shape["points"]) + 1e-9).tolist()
    for path, content in zip(files, (moved, accepted, saved_again), strict=False):
        path.write_text(json.dumps(content, indent=2))
    assert minekeras.check("segment", tmp_path / "data")["never_corrected"] == 2
    assert minekeras.evaluate(trained, tmp_path / "data")["n"] == 2
    shutil.move(tmp_path / "data/test", tmp_path / "whole")
    assert minekeras.evaluate(trained, tmp_path / "whole")["n"] == 2
    manifest = Manifest("segment", "lite", [], {}, task_spec("segment").model("lite").settings)
    validation = read_data(task_spec("segment"), tmp_path / "whole", manifest, None).validation
    assert [sample.name for sample in validation] in (["images/500.png"], ["images/501.png"])


def test_what_gives_no_labels_is_refused(tmp_path):
    image = save(tmp_path / "a.png", scene(0)[0])
    with pytest.raises(minekeras.UserError, match="no masks or boxes"):
        minekeras.predict("enhance", image, tmp_path / "out", labels="coco")
    with pytest.raises(minekeras.UserError, match="minekeras frames"):
        minekeras.predict("segment", "camera:0", tmp_path / "out", labels="coco")


def test_check_puts_a_wrong_label_first(trained, tmp_path):
    masks = write_scenes(tmp_path, range(300, 308))
    save(tmp_path / "masks/305.png", masks[5][::-1, ::-1].copy())
    worst = minekeras.check("segment", tmp_path, trained)["disagreements"]
    assert (len(worst), worst[0]["sample"], worst[0]["trained_on"]) == (8, "images/305.png", False)
