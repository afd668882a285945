import json
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import save
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import minekeras
from minekeras.scores.boxes import iou
from minekeras.tasks.detect.scoring import DetectScorer, Tally, best_threshold
from minekeras.tasks.detect.selection import select

NAMES = ["coal", "gangue", "wood"]


def corners(bbox):
    return [*bbox[:2], bbox[0] + bbox[2], bbox[1] + bbox[3]]


def evaluate(folder, annotations, found, images, **options):
    listed = [{"id": i, "file_name": f"{i}.png"} for i in range(images)]
    categories = [{"id": i, "name": name} for i, name in enumerate(NAMES)]
    truth = folder / "data/annotations.json"
    rows = []
    for i in range(images):
        save(folder / f"data/images/{i}.png", np.full((100, 100), i, np.uint8))
        boxes = [
            {"label": NAMES[box["category_id"]], "score": box["score"], "xyxy": corners(box["bbox"])}
            for box in found
            if box["image_id"] == i
        ]
        rows.append(json.dumps({"source": f"{i}.png", "boxes": boxes}))
    truth.write_text(json.dumps({"info": {}, "images": listed, "annotations": annotations, "categories": categories}))
    (folder / "results.jsonl").write_text("\n".join(rows))
    return minekeras.evaluate("detect", folder / "data", predictions=folder, **options)


@pytest.mark.parametrize("seed", range(4))
def test_map_agrees_with_pycocotools(seed, tmp_path):
    rng, annotations, found = np.random.default_rng(seed), [], []
    for image in range(10):
        for _ in range(rng.integers(6)):
            bbox, kind = np.r_[rng.uniform(0, 55, 2), rng.uniform(10, 45, 2)], int(rng.integers(2))
            box = {"image_id": image, "category_id": kind, "bbox": bbox.tolist()}
            annotations.append({**box, "id": len(annotations) + 1, "area": 1, "iscrowd": int(rng.random() < 0.15)})
            for _ in range(120 if len(annotations) == 3 else rng.integers(4)):
                moved = {"bbox": np.abs(bbox + rng.normal(0, 2.5, 4)).tolist(), "score": round(rng.random(), 2)}
                found.append(box | moved | ({"category_id": int(rng.integers(3))} if rng.random() < 0.1 else {}))
    ours = evaluate(tmp_path, annotations, found, 10)
    truth = COCO(tmp_path / "data/annotations.json")
    theirs = COCOeval(truth, truth.loadRes(found), "bbox")
    for stage in (theirs.evaluate, theirs.accumulate, theirs.summarize):
        stage()
    assert 0.1 < ours["map50"] < 1
    assert [ours["map50_95"], ours["map50"]] == pytest.approx(theirs.stats[:2], abs=1e-9)


def test_precision_and_recall_by_hand(tmp_path):
    truth = [{"image_id": 0, "category_id": 0, "bbox": [20 * i, 0, 10, 10]} for i in range(4)]
    found = [truth[0] | {"score": 0.9}, truth[0] | {"score": 0.8}, truth[1] | {"score": 0.7}, truth[2] | {"score": 0.1}]
    scores = evaluate(tmp_path, truth, found, 1, threshold=0.5)
    assert (scores["precision"], scores["recall"]) == (2 / 3, 2 / 4)
    assert scores["map50"] == pytest.approx((26 * 1 + 50 * 3 / 4) / 101)


def test_the_threshold_is_where_f1_peaks():
    outcomes = np.array([[1], [1], [0], [0], [0], [1]])
    scores = np.array([0.9, 0.6, 0.4, 0.3, 0.2, 0.1])
    assert best_threshold(Tally(scores, np.zeros(6), outcomes, np.array([3]), outcomes[:, 0])) == 0.5


def test_boxes_are_scaled_clipped_and_merged_by_class():
    rows = np.array([[0, 0, 10, 10, 2, -9], [1, 0, 11, 10, 1, 0.5], [25, 5, 40, 9, -2, -9], [50, 0, 60, 5, 9, 9]], "f")
    found = select(rows, NAMES[:2], np.array([2, 3]), np.array([60, 60]), 0.25)
    shift = 2 * 0.7311 / (0.8808 + 0.7311)  # The second box's share of the vote, by the logits 1 and 2.
    assert found.labels == ["coal"]
    assert np.allclose(found.xyxy, [[shift, 0, 20 + shift, 30]], atol=1e-3)
    assert np.allclose(found.runners_up, [[2, 0, 22, 30, 1, 0.6225]], atol=1e-3)
    assert found.down_to(0.1).boxes[1] == {"label": "coal", "score": 0.1192, "xyxy": [50, 15, 60, 27]}
    assert found.down_to(0.95).counts == {"coal": 0, "gangue": 0}


def selected(rows, threshold=0.25):
    return select(np.array(rows, "f"), NAMES[:2], np.ones(2), np.array([99, 99]), threshold)


@pytest.mark.parametrize(
    ("second", "labels"),
    [
        ([0, 0, 40, 40], ["coal"]),
        ([2, 1, 41, 42], ["coal"]),
        ([10, 0, 50, 40], ["coal", "gangue"]),  # An IoU of 0.6.
        ([10, 10, 30, 30], ["coal", "gangue"]),  # It lies on the other.
    ],
)
def test_an_object_has_one_class_and_objects_that_overlap_stay(second, labels):
    assert selected([[0, 0, 40, 40, 2, -9], [*second, -9, 1]]).labels == labels


@given(st.integers(0, 10**6))
def test_no_two_boxes_nearly_coincide_and_a_lower_threshold_only_adds_boxes(seed):
    rng = np.random.default_rng(seed)
    found = selected(np.c_[rng.uniform(0, 25, (30, 2)), rng.uniform(40, 65, (30, 2)), rng.normal(-1, 2, (30, 2))], 0.5)
    assert np.triu(iou(found.xyxy, found.xyxy), 1).max(initial=0) <= 0.7 + 1e-6
    assert found.down_to(0.001).boxes[: len(found)] == found.boxes


def test_a_runner_up_counts_in_average_precision_but_not_in_recall():
    truth = SimpleNamespace(boxes=np.array([[0.0, 0, 40, 40, 1]]), difficult=(), crowds=np.empty((0, 5)))
    scorer = DetectScorer(NAMES[:2], lambda: 0.25)
    scores = scorer.summarise([scorer.tally(truth, selected([[0, 0, 40, 40, 2, 1]]))])
    assert (scores["map50"], scores["precision"], scores["recall"]) == (1, 0, 0)
