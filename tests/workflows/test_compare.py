import json
import shutil

import numpy as np
import pytest
from helpers import write_scenes
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import minekeras
from minekeras.cli.main import main
from minekeras.scores.bootstrap import paired_interval


def test_the_paired_interval_is_scipys():
    rng = np.random.default_rng(1)
    first = rng.normal(0, 5, 60)
    second = first + rng.normal(0.3, 0.5, 60)
    expected = stats.bootstrap(
        (first, second), lambda a, b, axis: (b - a).mean(axis), paired=True, method="percentile", rng=rng
    ).confidence_interval
    assert paired_interval(first, second, np.mean, 4000) == pytest.approx(list(expected), abs=0.015)


@given(st.lists(st.floats(-100, 100), min_size=2, max_size=20), st.floats(-5, 5))
def test_a_constant_gain_has_no_spread_however_the_samples_vary(values, gain):
    found = paired_interval(values, [value + gain for value in values], np.mean, 20)
    assert found == pytest.approx([gain, gain], abs=1e-9)


@pytest.fixture(scope="module")
def runs(trained, scenes, tmp_path_factory):
    """The trained run, one that has hardly begun and knows some other images, and a copy of the first."""
    folder = tmp_path_factory.mktemp("compared")
    write_scenes(folder / "other", [100, *range(200, 208)])
    weak = minekeras.train("segment", folder / "other", folder / "weak", steps=1, width=4)
    return weak.path, trained.path, shutil.copytree(trained.path, folder / "copy")


def test_runs_are_scored_as_evaluate_does_on_what_none_has_seen(runs, scenes, tmp_path):
    found = minekeras.compare(runs, scenes, tmp_path / "page")
    alone = minekeras.evaluate(runs[0], scenes)
    assert found.n == alone["n"] == 3  # One of the four test images trained the weak run.
    weak, good, copy = found.models
    assert (weak["name"], weak["miou"], weak["interval"]) == ("weak", alone["miou"], alone["miou_interval"])
    assert 0 < weak["megabytes"] < good["megabytes"] == (runs[1] / "model.onnx").stat().st_size / 1e6
    assert [row["better"] for row in found.differences] == ["tiny", "copy", "undecided"]
    assert found.differences[0]["difference"] == pytest.approx(copy["miou"] - weak["miou"])
    assert found.differences[2]["interval"] == [0, 0]
    gaps = [row["tiny"] - row["weak"] for row in found.samples]
    assert gaps == sorted(gaps, reverse=True) and len(gaps) == 3
    page = (tmp_path / "page/index.html").read_text()
    assert page.count("<img") == 3 * 3 * 3 and "Too few samples to tell" in page and "The baseline, which" in page


def test_the_command_prints_tables_or_json(runs, scenes, capsys):
    words = ["compare", *map(str, runs[:2]), str(scenes)]
    assert main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["differences"][0]["better"] == "tiny"
    assert main(words) == 0
    assert ["name", "weak", "tiny"] in [line.split() for line in capsys.readouterr().out.splitlines()]


def test_what_cannot_be_compared_is_refused(trained, scenes):
    for models, message in (
        (trained, "from 2 to"),
        ([trained, trained], "named twice"),
        ([trained, "enhance"], "segment of background, coal, rock, and for enhance"),
        ([trained, "segment"], "cannot be compared"),
    ):
        with pytest.raises(minekeras.UserError, match=message):
            minekeras.compare(models, scenes)
