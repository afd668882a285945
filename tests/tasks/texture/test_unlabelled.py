import math

import numpy as np
import pytest
from helpers import save

import minekeras
from minekeras.tasks import task_spec
from minekeras.tasks.texture.guessing import GuessingPipeline
from minekeras.training.data import read_data
from minekeras.training.settings import new_manifest

SPEC = task_spec("texture")


def patch(seed):
    """Even seeds are rough coal, and odd ones smooth rock."""
    return np.random.default_rng(seed).normal(110, 6 if seed % 2 else 30, (32, 32)).clip(0, 255).astype(np.uint8)


def write(root, unlabelled="unlabelled"):
    for seed in range(12):
        save(root / "train" / ("rock" if seed % 2 else "coal") / f"{seed}.png", patch(seed))
    for seed in range(100, 130):
        save(root / unlabelled / f"{seed}.png", patch(seed))
    return root


def roughness(images):
    """Stands in for DINOv2."""
    tokens = np.repeat(images.std(axis=(1, 2)), 2, axis=1).astype(np.float32)
    return [tokens[:, None, None], tokens]


@pytest.mark.parametrize("folder", ["unlabelled", "train/unlabelled", "train/Unlabeled", "train/UNLABELLED/day1"])
def test_the_folder_is_no_class(tmp_path, folder):
    found = minekeras.check("texture", write(tmp_path, folder))
    assert (found["classes"], found["problems"]) == (["coal", "rock"], [])


@pytest.mark.parametrize(("deadline", "count"), [(math.inf, 30), (0, 8)])
def test_a_teacher_labels_as_many_images_as_it_has_time_for(tmp_path, deadline, count):
    manifest = new_manifest(SPEC, "lite", {"teacher": "dinov2", "augment": False, "noise": False})
    parts = read_data(SPEC, write(tmp_path), manifest, None, quiet=True)
    pipeline = GuessingPipeline(None, manifest, parts.training, tmp_path, unlabelled=parts.unlabelled)
    pipeline.consult(roughness, deadline)
    images, labels = pipeline.make_batch(np.zeros(200, int), np.random.default_rng(0))
    assert len(pipeline.guesses) == count and len(np.unique(images, axis=0)) == 1 + count
    assert np.mean(labels == (images.std(axis=(1, 2, 3)) < 15)) > 0.97


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"model": "clbp-svm", "teacher": "dinov2"}, "teaches only lite"), ({"weights": "here"}, "--weights is for")],
)
def test_options_that_would_do_nothing_are_refused(tmp_path, options, cause):
    with pytest.raises(minekeras.UserError, match=cause):
        minekeras.train("texture", write(tmp_path / "data"), tmp_path / "run", **options)


def test_a_model_keeps_only_the_answers_that_it_is_sure_of(tmp_path):
    save(write(tmp_path) / "unlabelled/frame.png", np.tile(patch(0), (3, 3)))
    manifest = new_manifest(SPEC, "lite", {})
    parts = read_data(SPEC, tmp_path, manifest, None, quiet=True)
    pipeline = GuessingPipeline(None, manifest, parts.training, tmp_path, unlabelled=parts.unlabelled)
    assert [pipeline.round_at(*when) for when in ((10, 0.5), (100, 0.1), (100, 0.5), (100, 0.9))] == [0, 0, 1, 2]
    pipeline.relabel(lambda images: [np.array([[images.std() / 10, 0]])], 1, math.inf)
    assert [each.tolist() for each in pipeline.guesses.values()] == [[1, 0]] * 15
    assert all(pipeline.read(index).std() > 20 for index in pipeline.guesses)
