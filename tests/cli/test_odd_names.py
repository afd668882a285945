"""Files, folders, classes and columns whose names mean something to a shell, a page, a spreadsheet or a library."""

import csv
import json
import os
from html import escape
from urllib.parse import quote

import pytest
from commands import TOOLS, briefly, copied, each_task, flags, inputs, offline, released, samples, succeeds
from helpers import rows
from serving import serving
from tiny import SMALL

import minekeras
from minekeras.tasks import TASKS

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows forbids such file names")
ODD = "=煤 <img src=x>&' $a_$ %s {0}[1]*"
CLASSES = ("coal", "rock", "gangue")


def odd(name):
    return ODD + name if name in CLASSES or name.startswith("simulated") else name


def odd_data(task, root):
    """The released data, with odd names for its samples and classes."""
    source = released(task)[1]
    for path in source.rglob("*.*"):
        (target := root.joinpath(ODD, *map(odd, path.relative_to(source).parts))).parent.mkdir(0o777, True, True)
        listed = "\n".join(map(odd, path.read_text().split())) if path.name == "classes.txt" else None
        target.write_bytes(listed.encode() if listed else path.read_bytes())
    return root / ODD


def odd_run(task, root):
    run = copied(released(task)[0], root).rename(root / f"{ODD}{task}")
    text = (run / "manifest.json").read_text()
    for name in CLASSES:
        text = text.replace(f'"{name}"', json.dumps(odd(name)))
    (run / "manifest.json").write_text(text)
    return run


def plain(text):
    """The JSON without the odd part of its names, and without what depends on which class is called coal."""

    def kept(facts):
        return {key: value for key, value in facts.items() if not key.startswith("interface_")}

    return json.loads(text.replace(json.dumps(ODD)[1:-1], ""), object_hook=kept)


@each_task
def test_results_are_those_of_plain_names(task, tmp_path):
    def results(run, data, out):
        succeeds("simulate", task, out / "simulated", "--count", 1, *flags(SMALL[task]))
        succeeds("predict", run, *inputs(task, data), "--out", out / "predicted")
        for name in (name for name in TOOLS if TOOLS[name] == task):
            succeeds(name, *inputs(task, data), "--out", out / name)
        scores = [("evaluate", run, data), ("evaluate", task, data, "--predictions", out / "predicted")]
        said = [
            succeeds(*line, "--json").out for line in [("check", task, data), *([*s, *offline(task)] for s in scores)]
        ]
        made = json.dumps([row | {"source": None} for row in rows(out / "predicted")])
        files = json.dumps(sorted(str(path.relative_to(out)) for path in out.rglob("*")))
        return [*map(plain, said), plain(made), sorted(plain(files))]

    found = results(odd_run(task, tmp_path), odd_data(task, tmp_path), tmp_path / f"{ODD}out")
    assert found == results(*released(task), tmp_path / "out")


def test_a_generated_set_keeps_its_class_names(tmp_path):
    minekeras.predict(odd_run("generate", tmp_path), out=tmp_path / "out", count=1)
    assert minekeras.check("detect", tmp_path / "out")["classes"] == [odd("coal"), odd("gangue")]


def test_a_class_folder_that_is_not_utf_8_gives_a_name_that_is(tmp_path):
    data = copied(released("texture")[1], tmp_path)
    (data / "coal").rename(data / os.fsdecode("煤".encode("gbk") + b"\xff"))
    assert len({name.encode() for name in minekeras.check("texture", data)["classes"]}) == 2


@pytest.mark.system
def test_a_saved_model_is_written_and_read_there(tmp_path):
    model, data = released("texture")
    exported, image = minekeras.export(model, tmp_path / ODD, "savedmodel"), data / samples("texture")[0]
    expected = minekeras.load(model).predict(image).probabilities
    assert minekeras.load(exported).predict(image).probabilities == pytest.approx(expected, abs=1e-4)


@pytest.mark.system
def test_the_server_answers_under_such_names(tmp_path):
    runs = {task: odd_run(task, tmp_path) for task in TASKS}
    image = released("texture")[1] / samples("texture")[0]
    with serving(*runs.values()) as client:
        for run in runs.values():
            assert client.get(f"/v1/models/{quote(run.name)}/metadata").json()["model_spec"]["name"] == run.name
        url = f"/v1/models/{quote(runs['texture'].name)}:upload"
        row = client.post(url, data=image.read_bytes(), params={"name": f"{ODD}.png"}).json()
        assert (row["source"], list(row["probabilities"])) == (f"{ODD}.png", [odd("coal"), odd("rock")])
        assert "<img src=x>" not in client.get("/").text


@pytest.mark.system
@pytest.mark.parametrize("task", ["texture", "detect"])  # Class names reach tables, captions and plots.
def test_a_run_s_page_and_table_keep_them_as_text(task, tmp_path):
    data, run = odd_data(task, tmp_path), tmp_path / f"{ODD}run"
    for labels in data.glob("labels/*"):  # One class is enough for boxes.
        labels.write_text("".join(f"0{line[1:]}\n" for line in labels.read_text().splitlines()))
        (data / "classes.txt").write_text(odd("coal"), encoding="utf-8")
    succeeds("train", task, data, "--out", run, *briefly(task))
    page = (run / "report.html").read_text(encoding="utf-8")
    assert escape(ODD) in page and "<img src=x>" not in page
    with (run / "history.csv").open() as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
