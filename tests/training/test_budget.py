import csv
import time

from hypothesis import given
from hypothesis import strategies as st

import minekeras
from minekeras.runs.manifest import Manifest, Settings
from minekeras.training import fit
from minekeras.training.schedule import Schedule


@given(st.integers(1, 500), st.integers(0, 600))
def test_a_budget_in_steps_ends_at_that_step_however_long_it_takes(steps, step):
    progress = Schedule(Settings(4, 0.1, steps=steps), examples=10).progress(step, seconds=1e6)
    assert progress == min(1, step / steps)


def test_the_first_budget_to_run_out_counts():
    schedule = Schedule(Settings(4, 0.1, epochs=2, steps=100), examples=40)
    assert schedule.progress(10, 0) == 0.5  # 40 of 80 examples, and only a tenth of the steps.


def test_steps_replace_the_recipe_s_budget_and_resuming_completes_a_bare_run(tmp_path):
    data, out = minekeras.simulate("texture", tmp_path / "data", 8), tmp_path / "run"
    minekeras.train("texture", data, out, steps=3, width=4, size=48, batch_size=2, bare=True)
    weights, settings = (out / "resume.npz").read_bytes(), Manifest.read(out / "manifest.json").settings
    assert (settings.steps, settings.minutes, (out / "model.onnx").exists()) == (3, None, False)
    assert "macro_f1" in minekeras.train("texture", data, out, resume=True).scores
    assert [row["step"] for row in csv.DictReader((out / "history.csv").read_text().splitlines())] == ["3"]
    assert (out / "resume.npz").read_bytes() == weights


def test_a_slow_validation_waits_for_the_end_of_a_short_budget(tmp_path, monkeypatch):
    data, out, tally_all = minekeras.simulate("texture", tmp_path / "data", 8), tmp_path / "run", fit.tally_all
    monkeypatch.setattr(fit, "tally_all", lambda *arguments: time.sleep(0.5) or tally_all(*arguments))
    minekeras.train("texture", data, out, minutes=0.1, width=4, size=48, batch_size=2, bare=True)
    (row,) = csv.DictReader((out / "history.csv").read_text().splitlines())
    assert float(row["seconds"]) >= 6
