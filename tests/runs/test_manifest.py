"""The manifest's types, its migration, and what becomes of a manifest that someone has edited."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
from edits import GONE, edited, raw_errors
from helpers import RELEASED, rows, snapshot

import minekeras
from minekeras import UserError
from minekeras.inference import exported
from minekeras.runs.manifest import Manifest
from minekeras.tasks import TASKS

TRAINING_ONLY = ("settings", "versions", "scores")  # An edit in these is loaded only, unless it is of an option.


def migrated(task, tmp_path):
    """A released run, as far as predicting needs it, with its manifest in today's format."""
    (run := tmp_path / "run").mkdir()
    shutil.copy(RELEASED / task / "run/model.onnx", run)
    Manifest.read(RELEASED / task / "run/manifest.json").write(run / "manifest.json")
    return run, json.loads((run / "manifest.json").read_text())


@pytest.mark.parametrize("task", TASKS)
def test_no_single_edit_gives_a_raw_error(task, tmp_path, monkeypatch):
    monkeypatch.setattr(exported, "OnnxNetwork", cache(exported.OnnxNetwork))
    run, data = migrated(task, tmp_path)[0], RELEASED / task / "data"
    source = rows(RELEASED / task / "predicted")[0]["source"]
    source, options = (0, {"inception": "none"}) if task == "generate" else (data.parent / "predicted" / source, {})

    def use(path):
        model = minekeras.load(run)
        if not (path[0] in TRAINING_ONLY and path[1:] and path[1] != "options"):
            list(model.predict(source).rows())
            minekeras.evaluate(run, data, **options)

    assert not (raw := raw_errors(run / "manifest.json", use)), raw


@pytest.mark.parametrize(
    ("task", "path", "value", "message"),
    [
        ("segment", ("settings", "batch_size"), "8", "`settings.batch_size`: expected `int`, got `str`"),
        ("segment", ("preprocessing", "frame", 1), 0, "`preprocessing.frame[1]`: expected `int` >= 1"),
        ("segment", ("preprocessing", "size"), GONE, "`preprocessing`: object missing required field `size`"),
        ("segment", ("labels", "table", "1"), 7, "`labels.table`: must give class indices"),
        ("segment", ("classes", 0), "coal", "`classes`: names a class twice"),
        ("detect", ("preprocessing", "treshold"), 0.3, "`preprocessing.treshold`: is not a field"),
        ("detect", ("task",), "count", "`task`: must be one of"),
        ("texture", ("outputs", "cell_logits"), GONE, "`outputs`: does not describe the graph"),
        ("laser", ("trust",), {"limits": []}, "`trust.limits`: expected `object`"),
    ],
)
def test_the_error_names_the_file_and_the_field(task, path, value, message, tmp_path):
    run, fields = migrated(task, tmp_path)
    (run / "manifest.json").write_text(json.dumps(edited(fields, path, value)))
    with pytest.raises(UserError) as error:
        minekeras.load(run)
    assert str(run / "manifest.json") in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize("task", TASKS)
def test_migration_keeps_every_field_and_names_the_outputs(task, tmp_path):
    before = snapshot(folder := RELEASED / task / "run")
    old, new = json.loads(before[folder / "manifest.json"]), migrated(task, tmp_path)[1]
    assert {name: new[name] for name in old} == old | {
        "format_version": 2,
        "settings": old["settings"] | {"steps": None},
    }
    names = {"enhance": "image", "generate": "image", "detect": "candidates", "texture": "logits cell_logits"}
    model = minekeras.load(folder)
    outputs = model.manifest.by_name(model.network.outputs, model.network(*model.feed(model.example())))
    assert list(outputs) == names.get(task, "logits").split()
    if task == "texture":
        np.testing.assert_allclose(outputs["cell_logits"].mean(axis=(1, 2)), outputs["logits"], atol=1e-4)
    assert snapshot(folder) == before
