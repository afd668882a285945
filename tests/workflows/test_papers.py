"""Each paper's experiments, whole."""

import json
import math
import re

import pytest
from tiny import SMALL

import minekeras
from minekeras.runs.manifest import Manifest
from minekeras.workflows.reproduce.jobs import paper_jobs
from minekeras.workflows.reproduce.options import papers

pytestmark = pytest.mark.system
# How many rows each table has.
ROWS = {
    "enhance-and-segment": {"2": 5, "3": 6, "4": 5, "dark": 5, "fig12": 5},
    "laser-rceau-net": {"1": 6, "2": 12, "3": 6, "4": 2},
    "texture-clbp": {"1": 2 * 3 * (14 + 2), "fig10": 4},
    "cutting-aci-gnn": {"5": 13, "6": 17, "7": 4, "8": 3, "9": 12, "fig10": 6},
    "speckle-dcgan": {"6": 9, "fig10": 7, "fig12": 6, "few": 4},
}


def printed_numbers(text):
    """Every number in a paper, also read as percent, as millions and as seconds."""
    numbers = [float(each) for each in re.findall(r"\d+(?:\.\d+)?", text.replace("0. 6", "0.6"))]
    return {round(number * unit, 6) for number in numbers for unit in (1, 0.01, 1e6, 1000)}


@pytest.mark.parametrize("paper", papers())
def test_every_table_runs_and_quotes_its_paper(paper, tmp_path, request):
    result = minekeras.reproduce(paper, tmp_path, scale="smoke", table=list(ROWS[paper]))
    tables, jobs = result.tables, paper_jobs(paper, "smoke")
    claims = [claim for job in jobs for claim in job.experiment.claims if claim.score != "fid"]  # That needs weights.
    assert [row["claim"] for row in result.claims] == [claim.text for claim in claims]
    assert {(row["verdict"], row["why"], row["data"]) for row in result.claims} == {
        ("undecided", "smoke scale", "simulated data")
    }
    assert {name: len(table.rows) for name, table in tables.items()} == ROWS[paper]
    assert list(tables) == [job.name for job in jobs]
    for name, table in tables.items():
        assert table.data == "simulated data"
        assert (tmp_path / f"table-{name}.png").stat().st_size > 5000
        assert all(math.isfinite(value) for row in table.rows for value in row.values() if isinstance(value, float))

    runs = [Manifest.read(path) for path in tmp_path.glob("runs/*/*/*/manifest.json")]
    recipes = {json.dumps([run.model, vars(run.settings)], sort_keys=True) for run in runs}
    assert len(recipes) == len(runs)  # No two rows are the same run under different names.

    text = request.getfixturevalue("real_data").parent / "papers" / f"{paper}.txt"
    if text.exists():
        rows = [row for table in tables.values() for row in table.rows if "mean" not in row["row"]]
        quoted = {round(value, 6) for row in rows for key, value in row.items() if key.startswith("paper_") and value}
        assert quoted and quoted <= printed_numbers(text.read_text(encoding="utf-8"))


@pytest.mark.usefixtures("unoptimised_graphs")
@pytest.mark.parametrize(
    ("task", "model", "published"),
    [
        ("enhance", "retinex-transformer", (8, 1e-4)),
        ("segment", "fullscale-unet", (8, 1e-4)),
        ("laser", "rceau-net", (4, 1e-5)),
        ("texture", "clbp-net", (1, 1e-3)),
        ("cutting", "resnet", (128, 5e-4)),
        ("detect", "yolov5", (64, 1e-3)),
    ],
)
def test_a_paper_s_recipe_takes_a_step(task, model, published, tmp_path):
    data = minekeras.simulate(task, tmp_path / "data", 8, **SMALL[task])
    small = {"width": 4} | {"detect": {"size": 96}, "texture": {}, "cutting": {}}.get(task, {"crop": 64})
    run = minekeras.train(task, data, tmp_path / "run", model=model, recipe="paper", steps=1, bare=True, **small)
    header, row = (line.split(",") for line in (run.path / "history.csv").read_text().splitlines())
    step = dict(zip(header, map(float, row), strict=True))
    assert Manifest.read(run.path / "manifest.json").settings.batch_size == published[0]
    assert step["learning_rate"] == pytest.approx(published[1])
    assert step["step"] == 1 and step["loss"] > 0
