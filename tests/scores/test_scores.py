import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import f1_score, jaccard_score, recall_score

from minekeras.scores.bootstrap import interval
from minekeras.scores.distance import mean_distance
from minekeras.scores.labels import confusion_matrix, label_scores
from minekeras.scores.overlap import histogram, overlap_counts, overlap_scores
from minekeras.scores.progress import rivals_the_best


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_overlap_agrees_with_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    truth, guess = rng.integers(classes, size=(2, 20, 30)).astype(np.uint8)
    truth[rng.random(truth.shape) < 0.2] = 255
    scores = overlap_scores(overlap_counts(truth, guess, classes), "abcdef"[:classes])
    scored = truth[truth != 255], guess[truth != 255]
    assert scores["miou"] == pytest.approx(jaccard_score(*scored, average="macro"))
    assert scores["mpa"] == pytest.approx(recall_score(*scored, average="macro"))


def test_an_absent_class_has_no_score():
    scores = overlap_scores(overlap_counts(np.uint8([[0, 0, 1, 1]]), np.uint8([[0, 1, 1, 1]]), 3), "abc")
    assert scores["class_iou"] == {"a": 1 / 2, "b": 2 / 3, "c": None}
    assert scores["miou"] == pytest.approx(7 / 12)


def test_counts_stay_exact_past_float32():
    assert histogram(np.zeros(2**24 + 3, np.uint8))[0] == 2**24 + 3


@given(st.integers(0, 10**6))
def test_distance_agrees_with_brute_force(seed):
    first, second = np.random.default_rng(seed).random((2, 20, 30)) < 0.04
    pairs = cdist(np.argwhere(first), np.argwhere(second))
    assert mean_distance(first, second) == pytest.approx((pairs.min(0).mean() + pairs.min(1).mean()) / 2, rel=1e-5)


def test_the_interval_of_a_mean_is_near_the_normal_one():
    values = np.random.default_rng(0).normal(size=400)
    margin = 1.96 * values.std() / 20
    assert interval(values, np.mean) == pytest.approx([values.mean() - margin, values.mean() + margin], abs=0.015)
    assert interval([1.0], np.mean) is None


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_label_scores_agree_with_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    truth, guess = rng.integers(classes, size=200), rng.integers(classes + 1, size=200)
    scores, labels = label_scores(confusion_matrix(truth, guess, classes), "abcde"[:classes]), range(classes)
    assert scores["accuracy"] == np.mean(truth == guess)
    assert scores["recall"] == pytest.approx(recall_score(truth, guess, labels=labels, average="macro"))
    for average in ("macro", "weighted"):
        assert scores[f"{average}_f1"] == pytest.approx(f1_score(truth, guess, labels=labels, average=average))


@pytest.mark.parametrize(
    ("score", "earlier", "higher_is_better", "leeway", "expected"),
    [
        (None, [None], True, 0, True),
        (None, [0.5], True, 0.1, False),
        (0.8, [0.8, None, 0.6], True, 0, True),
        (0.79, [0.8, 0.6], True, 0, False),
        (0.73, [0.8, 0.75], True, 0.1, True),
        (0.71, [0.8, 0.75], True, 0.1, False),  # Small falls do not add up.
        (2.1, [2.0], False, 0.1, True),
        (2.3, [2.0], False, 0.1, False),
    ],
)
def test_later_weights_are_kept_within_a_share_of_the_best(score, earlier, higher_is_better, leeway, expected):
    assert rivals_the_best(score, earlier, higher_is_better, leeway) is expected
