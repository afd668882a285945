"""The manifest's types, its migration, and what becomes of a manifest that someone has edited."""

import copy
import json
import shutil
from functools import cache, reduce
from operator import getitem

import numpy as np
import pytest
from helpers import RELEASED, rows, snapshot

import minekeras
from minekeras import UserError
from minekeras.inference import exported
from minekeras.runs.manifest import Manifest
from minekeras.tasks import TASKS

GONE = object()
TRAINING_ONLY = ("settings", "versions", "scores")  # An edit in these is loaded only, unless it is of an option.


def places(value, path=()):
    """The path of every field. Of a list, and of the hashes of a split, one item stands for all."""
    yield path
    if isinstance(value, dict | list):
        keys = list(value) if isinstance(value, dict) else range(len(value))
        for key in keys if isinstance(value, dict) and "split" not in path[:-1] else keys[:1]:
            yield from places(value[key], (*path, key))


def wrong_values(value):
    yield from (GONE, None, "x", [], {}, True, -1, 0, 0.5)
    if isinstance(value, int | float):
        yield from (1, value + 1, 10**12, float("nan"))
    if isinstance(value, list):
        yield from (value[1:], value + value[:1])
    if isinstance(value, dict):
        yield value | {"x": 1}


def edited(fields, path, value):
    fields = copy.deepcopy(fields)
    parent = reduce(getitem, path[:-1], fields)
    if value is GONE:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return fields


def migrated(task, tmp_path):
    """A released run, as far as predicting needs it, with its manifest in today's format."""
    (run := tmp_path / "run").mkdir()
    shutil.copy(RELEASED / task / "run/model.onnx", run)
    Manifest.read(RELEASED / task / "run/manifest.json").write(run / "manifest.json")
    return run, json.loads((run / "manifest.json").read_text())


@pytest.mark.parametrize("task", [task for task in TASKS if task != "cutting"])
def test_no_single_edit_gives_a_raw_error(task, tmp_path, monkeypatch):
    monkeypatch.setattr(exported, "OnnxNetwork", cache(exported.OnnxNetwork))
    (run, fields), data, raw = migrated(task, tmp_path), RELEASED / task / "data", []
    source = rows(RELEASED / task / "predicted")[0]["source"]
    source, options = (0, {"inception": "none"}) if task == "generate" else (data.parent / "predicted" / source, {})
    for path in list(places(fields))[1:]:
        for value in wrong_values(reduce(getitem, path, fields)):
            (run / "manifest.json").write_text(json.dumps(edited(fields, path, value)))
            try:
                model = minekeras.load(run)
                if not (path[0] in TRAINING_ONLY and path[1:] and path[1] != "options"):
                    list(model.predict(source).rows())
                    minekeras.evaluate(run, data, **options)
            except UserError:
                pass
            except Exception as error:
                raw.append(f"{path} = {value!r:.40}: {error!r:.100}")
    assert not raw, "\n".join(raw)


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
