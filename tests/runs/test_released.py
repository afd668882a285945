"""Run folders that a release wrote. Later versions must pass this unchanged."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import rows
from PIL import Image

import minekeras

RELEASED = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*/*"))
each_run = pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: f"{folder.parent.name}-{folder.name}")


def first_input(folder):
    """The path that was predicted; a generator has none."""
    source = rows(folder / "predicted")[0]["source"]
    return None if source == "generated" else folder / "predicted" / source


def assert_holds(found, stored):
    """`found` has all that `stored` has, up to rounding. Rows may gain keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value)
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_holds(*pair)
    else:
        assert found == (pytest.approx(stored, rel=0.005, abs=0.005) if isinstance(stored, float) else stored)


def test_format_1_has_the_seven_tasks():
    names = {folder.name for folder in RELEASED if folder.parent.name == "format-1"}
    assert names == {"segment", "enhance", "laser", "texture", "cutting", "detect", "generate"}


@each_run
def test_it_predicts_and_scores_as_it_did(folder, tmp_path):
    source, stored = first_input(folder), rows(folder / "predicted")
    minekeras.predict(folder / "run", [source] if source else [], tmp_path, **({} if source else {"count": 1}))
    assert_holds(rows(tmp_path), [{key: value for key, value in row.items() if key != "source"} for row in stored])
    for picture in (folder / "predicted").rglob("*.png"):
        now, then = (
            np.array(Image.open(path), int) for path in (tmp_path / picture.parent.name / picture.name, picture)
        )
        assert np.mean(np.abs(now - then) > (0 if picture.parent.name == "masks" else 1)) < 0.005

    model = minekeras.load(folder / "run")
    spec, manifest = model.task.spec, json.loads((folder / "run" / "manifest.json").read_text())
    offline = {"inception": "none"} if folder.name == "generate" else {}
    scores = minekeras.evaluate(folder / "run", folder / "data", **offline)
    assert scores["n"] == scores["used_to_pick_checkpoint"] == len(manifest["split"]["val"])
    assert_holds(scores[spec.score], manifest["scores"][spec.score])


@each_run
def test_its_graphs_and_its_resume_state_open(folder, tmp_path):
    from minekeras.networks.calls import call_model
    from minekeras.training.data import read_data
    from minekeras.training.models import build_model, load_model
    from minekeras.training.state import State

    model = minekeras.load(folder / "run")
    manifest, spec, saved = model.manifest, model.task.spec, load_model(model.run)
    feed = model.feed(first_input(folder) or 0)
    with np.load(folder / "outputs.npz") as stored:
        for outputs in (model.network(*feed), call_model(saved, feed)):
            for found, expected in zip(outputs, stored.values(), strict=True):
                np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())

    state = State.load(model.run.state)
    assert [array.shape for array in state.best_weights] == [array.shape for array in saved.get_weights()]
    assert len(read_data(spec, folder / "data", manifest, "{} has changed").training) == len(manifest.split["train"])
    step = spec.training_of(manifest.model).step(build_model(manifest), manifest)
    assert [tuple(each.shape) for each in step.variables] == [array.shape for array in state.variables]
    with model.run.history.open() as file:
        history = list(csv.DictReader(file))
    assert [int(row["step"]) for row in history] == [row["step"] for row in state.history]
    assert int(history[-1]["step"]) == state.step
