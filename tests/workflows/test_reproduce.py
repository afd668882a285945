"""The workflow, on the quickest of the papers' tables."""

import json
import re
import shutil

import pandas as pd
import pytest
from helpers import snapshot

import minekeras
from minekeras.cli.main import main
from minekeras.workflows.reproduce import runner
from minekeras.workflows.reproduce.jobs import chosen, paper_jobs, with_data

PAPER, QUICK = "texture-clbp", {"table": "fig10", "scale": "smoke"}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """Two seeds on data with an awkward name. The first attempt is cut off at its third row."""
    root = tmp_path_factory.mktemp("reproduce")
    data, out, trained = root / "=煤 <b>", root / "out", []
    for seed, split in enumerate(("train", "test")):
        minekeras.simulate("texture", data / split, 12, seed)

    def train(task, data, out, **options):
        trained.append(out)
        if len(trained) == 3:
            raise KeyboardInterrupt
        return minekeras.train(task, data, out, **options)

    before = snapshot(data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "train", train)
        with pytest.raises(KeyboardInterrupt):
            minekeras.reproduce(PAPER, out, data=data, **QUICK)
        result = minekeras.reproduce(PAPER, out, data=data, seeds=2, **QUICK)
    assert snapshot(data) == before
    return data, out, result, trained


def test_a_reproduction_goes_on_where_it_stopped_and_trains_nothing_twice(done, monkeypatch, capsys):
    data, out, result, trained = done
    assert len(set(trained)) == 2 * 7 and len(trained) == 2 * 7 + 1 and trained[2] == trained[3]
    monkeypatch.setattr(runner, "train", None)
    flags = ["--table", "fig10", "--scale", "smoke", "--seeds", "2", "--resume", "--json"]
    assert main(["reproduce", PAPER, "--out", str(out), "--data", f"texture={data}", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["tables"]["fig10"]["rows"] == result.tables["fig10"].rows


def test_a_table_is_the_mean_and_deviation_of_its_seeds(done):
    _, out, result, _ = done
    table, every = pd.read_csv(out / "table-fig10.csv", index_col="row"), pd.read_csv(out / "results.csv")
    assert list(table.index) == ["lbp-svm", "clbp-svm", "improved-clbp-svm", "clbp-net"]
    for score in ("recall", "cpu_ms"):
        values = every[every.score == score].groupby("row", sort=False).value
        assert list(values.count()) == [2] * 4
        assert list(table[score]) == pytest.approx(list(values.mean()))
        assert list(table[f"{score}_sd"]) == pytest.approx(list(values.std()))
    assert table.paper_recall["clbp-net"] == 0.985
    assert result.tables["fig10"].samples == 12


def test_a_row_s_score_is_what_evaluate_gives_its_run(done, tmp_path):
    data, out, _, trained = done
    run = minekeras.train("texture", data, shutil.copytree(trained[7], tmp_path / "run"), resume=True)
    row = pd.read_csv(out / "results.csv").query("row == 'clbp-net' and seed == 0 and score == 'recall'")
    assert [minekeras.evaluate(run, data)["recall"]] == pytest.approx(list(row.value))


def test_a_claim_is_of_its_rows_and_an_svm_reads_what_validates_best(done):
    _, out, result, _ = done
    table, claims = pd.read_csv(out / "table-fig10.csv", index_col="row"), pd.read_csv(out / "claims.csv")
    assert claims.effect[0] == pytest.approx(
        table.recall["clbp-net"] - table.recall["improved-clbp-svm"] + 0.028, abs=1e-5
    )
    assert claims.low[1] < claims.effect[1] < claims.high[1] and list(claims.paper_effect) == [0.014, 0.97, 0.71]
    assert set(zip(claims.verdict, claims.seeds, claims.scale, claims.data, strict=True)) == {
        ("undecided", 2, "smoke", "./=煤 <b>")
    }
    assert (out / "claims.png").exists() and "The claims at a glance" in result._repr_html_()
    choices = re.findall(
        r"reads (\w+).*?is ([\d.]+) with uniform codes and ([\d.]+)", " ".join(result.tables["fig10"].notes)
    )
    assert len(choices) == 6 and all((read == "full") == (full > uniform) for read, uniform, full in choices)


def test_a_folder_of_other_experiments_is_refused(tmp_path):
    (tmp_path / "reproduction.json").write_text(
        '{"settings": {"paper": "texture-clbp", "scale": "smoke"}, "tables": {}}'
    )
    with pytest.raises(minekeras.UserError, match="a release with other experiments"):
        minekeras.reproduce(PAPER, tmp_path, **QUICK)


def test_the_data_s_name_stays_text(done):
    data, out, _, _ = done
    page = (out / "index.html").read_text(encoding="utf-8")
    assert "=煤 &lt;b&gt;" in page and "<b>" not in page and "simulated data" not in page
    assert page.index("0 supported, 3 undecided") < page.index("without --scale smoke") < page.index("<table")
    assert set(pd.read_csv(out / "results.csv").data) == {str(data.resolve())}


def test_other_settings_or_changed_data_are_refused(done, tmp_path):
    data, out, _, _ = done
    changed = shutil.copytree(data, tmp_path / "changed")
    next(changed.glob("test/coal/*")).rename(changed / "test/rock/moved.png")
    before = snapshot(out)
    for options, message in [
        ({"scale": "cpu"}, "begun with scale smoke"),
        ({"steps": 5}, "begun with steps at its default"),
        ({"data": None}, "not simulated data"),
        ({"data": changed}, "table fig10 was begun on"),
        ({"resume": False}, "holds a reproduction"),
    ]:
        with pytest.raises(minekeras.UserError, match=message):
            minekeras.reproduce(PAPER, out, **{**QUICK, "data": data, **options})
    assert snapshot(out) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nothing --out out", "The papers are: enhance-and-segment"),
        ("texture-clbp --out out --table 7", "has no table '7'"),
        ("texture-clbp --out out --seeds 0", "--seeds must be"),
        ("texture-clbp --out out --rate 50", "has no option --rate"),
        ("texture-clbp --out out --data gone", "no such file or folder"),
        ("texture-clbp --out out --data empty", "empty"),
        ("texture-clbp --out out --data laser=empty", "'laser' is none of texture, 1, fig10"),
        ("texture-clbp --out out --data empty mine", "two folders"),
        ("texture-clbp --out empty/out --data empty", "separate output folder"),
        ("texture-clbp --out mine", "not empty"),
        ("enhance-and-segment --out out --data empty", "--data enhance=DIR --data segment=DIR"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("empty", "mine"):
        (tmp_path / name).mkdir()
    (tmp_path / "mine/notes.txt").write_text("mine")
    assert main(["reproduce", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["empty", "mine", "notes.txt"]


def test_the_most_particular_data_wins(tmp_path):
    for name in "abc":
        (tmp_path / name).mkdir()
    every = paper_jobs("enhance-and-segment", "smoke")
    given = [tmp_path / "a", f"segment={tmp_path / 'b'}", f"4={tmp_path / 'c'}"]
    jobs = with_data(chosen(every, None), every, given)
    assert {job.name: job.data.name for job in jobs} == {"2": "a", "3": "a", "4": "c", "dark": "b", "fig12": "b"}
    assert [job.data for job in with_data(every[:2], every, {3: tmp_path})] == [None, tmp_path.resolve()]
