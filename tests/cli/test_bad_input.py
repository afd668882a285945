"""Every command on poor input: a right result, or one message that names the place."""

import json
import shutil
from pathlib import Path

import pytest
from commands import TOOLS, briefly, copied, cut, each_task, inputs, offline, refused, released, run, samples, succeeds
from helpers import rows, snapshot
from PIL import Image

import minekeras
from minekeras.tasks import TASKS, task_spec

READERS = [task for task in TASKS if task_spec(task).task().suffixes]
OF_IMAGES = [task for task in READERS if ".png" in task_spec(task).task().suffixes]
CLASSIFIERS = [task for task in TASKS if task not in ("enhance", "laser")]


def without(data, keep):
    """Delete the files of all samples but those whose names `keep` accepts."""
    for path in sorted(data.rglob("simulated_*"), reverse=True):
        if not keep(path):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    return data


def model_commands(task, model, out):
    data = released(task)[1]
    yield "evaluate", model, data, *offline(task)
    yield "predict", model, *inputs(task), "--out", out
    yield "export", model, "--format", "onnx", "--out", out
    yield "serve", model, "--port", 0
    yield "benchmark", model


@pytest.fixture(autouse=True)
def never_serve(monkeypatch):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: pytest.fail("the server started"))


@each_task
@pytest.mark.parametrize("subfolders", [False, True])
def test_empty_folders(task, subfolders, tmp_path):
    (model, data), out = released(task), tmp_path / "out"
    empty = without(copied(data, tmp_path), lambda _: False) if subfolders else tmp_path
    refused("check", task, empty, naming=empty)
    refused("train", task, empty, "--out", out, naming=empty)
    refused("evaluate", model, empty, *offline(task), naming=empty)
    refused("evaluate", task, data, "--predictions", empty, *offline(task), naming=empty)
    refused("predict", model, empty, "--out", out, naming=empty if task in READERS else "takes no input")
    for name in (name for name in TOOLS if TOOLS[name] == task):
        refused(name, empty, "--out", out, naming=empty)
    for command in model_commands(task, empty, out):
        refused(*command, naming=empty)
    assert not out.exists()


@each_task
def test_one_sample(task, tmp_path):
    (model, data), name = released(task), Path(samples(task)[-1]).stem
    one = without(copied(data, tmp_path), lambda path: path.stem == name)
    assert json.loads(succeeds("check", task, one, "--json").out)["splits"]["all"]["n"] == 1
    assert json.loads(succeeds("evaluate", model, one, "--json", *offline(task)).out)["n"] == 1
    refused("train", task, one, "--out", tmp_path / "out", *briefly(task), naming="validate")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("task", ["segment", "laser", "texture", "cutting"])
def test_one_class_is_too_few_to_tell_apart(task, tmp_path):
    data = without(copied(released(task)[1], tmp_path), lambda path: path.parent.name != "rock")
    for mask in data.glob("masks/*"):
        Image.new("L", Image.open(mask).size).save(mask)
    succeeds("check", task, data)
    cause = "no beam" if task == "laser" else "two classes"
    refused("train", task, data, "--out", tmp_path / "out", *briefly(task), naming=cause)


@each_task
def test_a_cut_off_sample_is_named_and_the_others_are_used(task, tmp_path):
    source, name = released(task)[1], Path(samples(task)[0]).stem
    for number, path in enumerate(path for path in source.rglob("*.*") if name in (path.stem, path.parent.name)):
        data = copied(source, tmp_path / str(number))
        damaged = data / path.relative_to(source)
        damaged.write_bytes(path.read_bytes()[:9])
        found = json.loads(succeeds("check", task, data, "--json").out)
        assert found["splits"]["all"]["n"] == 5
        assert [str(damaged) in problem for problem in found["problems"]] == [True]


@pytest.mark.parametrize("task", READERS)
def test_a_cut_off_input_fails_alone(task, tmp_path):
    model, data = released(task)[0], copied(released(task)[1], tmp_path)
    source = data / samples(task)[0]
    (damaged := min(source.iterdir()) if source.is_dir() else source).write_bytes(damaged.read_bytes()[:9])
    tools = [[name] for name in TOOLS if TOOLS[name] == task]
    for number, command in enumerate([["predict", model], *tools]):
        done = run(*command, *inputs(task, data), "--out", tmp_path / str(number))
        assert (done.status, [str(damaged) in error for error in done.errors]) == (2, [True])
    failed = {row["source"]: "error" in row for row in rows(tmp_path / "0")}
    assert (len(failed), [name for name in failed if failed[name]]) == (6, [str(source)])
    refused("benchmark", model, "--input", source, naming=damaged)


@each_task
@pytest.mark.parametrize("name", ["manifest.json", "model.onnx"])
def test_a_cut_off_model(task, name, tmp_path):
    damaged = cut(copied(released(task)[0], tmp_path) / name)
    for command in model_commands(task, damaged.parent, tmp_path / "out"):
        refused(*command, naming=damaged)
    assert not (tmp_path / "out").exists()


@each_task
@pytest.mark.parametrize("name", ["manifest.json", "resume.npz"])
def test_a_cut_off_run_is_not_resumed_and_stays_as_it_is(task, name, tmp_path):
    damaged = cut(copied(released(task)[0], tmp_path) / name)
    before = snapshot(tmp_path)
    refused("train", task, released(task)[1], "--out", damaged.parent, "--resume", naming=damaged)
    assert snapshot(tmp_path) == before


@pytest.mark.system
@pytest.mark.parametrize("spoil", [cut, lambda path: shutil.copy(released("cutting")[0] / path.name, path)])
def test_a_cut_off_or_foreign_keras_model(spoil, tmp_path):
    damaged = spoil(copied(released("texture")[0], tmp_path) / "model.keras")
    refused("export", damaged.parent, "--format", "savedmodel", "--out", tmp_path / "out", naming=damaged)


@each_task
def test_the_graph_of_another_task(task, tmp_path):
    model = copied(released(task)[0], tmp_path)
    shutil.copy(released("detect" if task == "cutting" else "cutting")[0] / "model.onnx", model)
    for command in model_commands(task, model, tmp_path / "out"):
        refused(*command, naming="not the one that its manifest describes")


@pytest.mark.parametrize("task", CLASSIFIERS)
def test_a_manifest_with_a_class_too_many(task, tmp_path):
    path = copied(released(task)[0], tmp_path) / "manifest.json"
    path.write_text(path.read_text().replace('"classes": [', '"classes": ["mud",', 1))
    message = "`labels.classes`" if task == "segment" else "not the one that its manifest describes"
    refused("benchmark", path.parent, naming=message)


@each_task
def test_the_model_of_another_task(task, tmp_path):
    other, data = released("detect" if task == "cutting" else "cutting")[0], released(task)[1]
    refused("evaluate", other, data, naming=data)
    refused("train", task, data, "--init", other, "--out", tmp_path / "out", naming=other)
    refused("train", task, data, "--resume", "--out", copied(other, tmp_path), naming="the run began with")
    for name in (name for name, tool in task_spec(task).tools.items() if tool.starter):
        refused(name, *inputs(task), "--model", other, naming=other)


@pytest.mark.parametrize("task", CLASSIFIERS)
def test_data_of_other_classes(task, tmp_path):
    model, data = released(task)[0], copied(released(task)[1], tmp_path)
    if (data / "classes.txt").exists():
        (data / "classes.txt").write_text("mud\nsand\n")
    else:
        (data / "coal").rename(data / "mud")
    refused("evaluate", model, data, *offline(task), naming="coal")


def test_a_recording_of_other_sensors(tmp_path):
    (tmp_path / "drive.csv").write_text("time,torque\n" + "".join(f"{i / 50},{i % 7}\n" for i in range(100)))
    done = run("predict", released("cutting")[0], tmp_path / "drive.csv", "--out", tmp_path / "out")
    assert (done.status, ["vibration" in error for error in done.errors]) == (2, [True])


@pytest.mark.parametrize("task", OF_IMAGES)
@pytest.mark.parametrize("size", [(1, 1), (3000, 1), pytest.param((12_000, 8400), marks=pytest.mark.system)], ids=str)
def test_images_of_extreme_sizes(task, size, tmp_path):
    Image.new("L", size, 90).save(tmp_path / "frame.jpg")
    done = run("predict", released(task)[0], tmp_path / "frame.jpg", "--out", tmp_path / "out")
    (row,) = rows(tmp_path / "out")
    if task == "enhance" and size[1] > 1:
        assert (done.status, ["limit of 50 megapixels" in error for error in done.errors]) == (2, [True])
    else:
        assert done.status == 0
        assert all(Image.open(tmp_path / "out" / row[key]).size == size for key in row.keys() & {"mask", "image"})


def test_a_generator_takes_no_file(tmp_path):
    model, data = released("generate")
    refused("predict", model, data / samples("generate")[0], "--out", tmp_path / "out", naming="takes no input")
    assert not (tmp_path / "out").exists()


def test_labels_that_name_no_beam_get_a_warning():
    assert "all but rock counts as beam" in minekeras.check("laser", released("segment")[1])["problems"][0]
