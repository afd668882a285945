"""Rates and clocks that are wrong: what training was told of them, and following them in a stream."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import RATES, signals, write_signals

import minekeras
from minekeras import UserError
from minekeras.io.signals.recording import TrainedSensor

ARRAYS = signals("rock", 20, 77)


def logged(folder, stated=200, name="fast", starts=None):
    """A recording whose fast sensor, truly at 100 Hz, has time stamps at another rate."""
    table = pd.read_csv(write_signals(folder, ARRAYS, starts) / "fast.csv")
    (folder / "fast.csv").unlink()
    table.assign(time=table.time * 100 / stated).to_csv(folder / f"{name}.csv", index=False)
    return folder


def as_if_trained(listener, folder, labels=None, **options):
    """The shared run, with the manifest that these options would have given it."""
    shutil.copytree(listener, folder)
    fields = json.loads((folder / "manifest.json").read_text())
    fields["settings"]["options"] |= options
    fields["labels"] |= labels or {}
    (folder / "manifest.json").write_text(json.dumps(fields))
    return folder


@pytest.fixture(scope="module")
def overruled(listener, tmp_path_factory):
    root = tmp_path_factory.mktemp("overruled")
    logged(root / "data/rock/one")
    scanned = minekeras.load(listener).task.scan(root / "data", list, {"rate": ["fast=100"]})
    assert scanned.labels["overruled"] == {"fast": [[200, 100]]}
    return as_if_trained(listener, root / "run", scanned.labels, rate=["fast=100"])


def assert_true_to_the_arrays(run, folder, **options):
    model = minekeras.load(run, **options)
    np.testing.assert_allclose(model.predict(folder).raw.probabilities, model.predict(ARRAYS).raw.probabilities)


@pytest.mark.parametrize(("stated", "name"), [(200, "fast"), (200, "logger7"), (100, "fast")])
def test_a_rate_that_training_overruled_is_overruled_again(overruled, tmp_path, stated, name):
    assert_true_to_the_arrays(overruled, logged(tmp_path, stated, name))


def test_a_rate_that_training_never_saw_must_be_confirmed(overruled, tmp_path):
    with pytest.raises(UserError, match=r"400 Hz, but training overruled its clock with --rate fast=100\. Pass"):
        minekeras.load(overruled).predict(logged(tmp_path, 400, "logger7"))
    assert_true_to_the_arrays(overruled, tmp_path, rate="fast=100")


def test_a_run_that_does_not_say_what_its_files_stated_refuses(listener, tmp_path):
    run = as_if_trained(listener, tmp_path / "run", rate=["fast=100"])
    assert_true_to_the_arrays(run, logged(tmp_path / "right", 100))
    with pytest.raises(UserError, match="Pass --rate fast=HZ"):
        minekeras.load(run).predict(logged(tmp_path / "wrong"))


def test_a_rate_that_was_true_of_some_files_and_false_of_others_is_refused():
    with pytest.raises(UserError, match="Pass --rate"):
        TrainedSensor("imu", ["x"], [[200, 100], [200, 200]]).true_rate(200, "run.csv")


def test_live_times_that_training_overruled_are_refused(overruled):
    message = json.dumps({"time": [n / 200 for n in range(2000)], "sensor": "fast", "samples": ARRAYS["fast"].tolist()})
    slow = json.dumps({"time": 0, "sensor": "slow", "samples": ARRAYS["slow"].tolist()})
    with pytest.raises(UserError, match="Pass --rate fast=HZ"):
        list(minekeras.load(overruled).listener("stdin").hear(f"{message}\n{slow}", ""))
    rows = list(minekeras.load(overruled, rate="fast=100").listener("stdin").hear(f"{message}\n{slow}", ""))
    assert [row["label"] for row in rows] == ["rock"] * 14


def test_no_clocks_and_columns_carry_over(listener, tmp_path):
    run = as_if_trained(listener, tmp_path / "run", clocks=False, columns=["fast", "amps"])
    folder = logged(tmp_path / "in", 100, starts={"slow": 7})
    (folder / "door.csv").write_text("open\n0\n1\n0\n")  # It has no rate, and training left it out.
    assert_true_to_the_arrays(run, folder)
    assert minekeras.load(run, clocks=True).predict(folder).start[0] == 7


def test_a_rate_for_no_sensor_is_reported(listener, recordings):
    scanned = minekeras.load(listener).task.scan(recordings, lambda _: ["test"], {"rate": ["fsat=100"]})
    assert scanned.problems == [f"{recordings}: --rate names fsat, but no sensor is called so"]


class Clock:
    """A network whose answer is the first sample of each sensor's window."""

    def __init__(self):
        self.firsts = []

    def __call__(self, fast, slow):
        self.firsts.append(np.c_[fast[:, 0, 0], slow[:, 0, 0]])
        return [np.zeros((len(fast), 2))]


@pytest.mark.parametrize(
    ("drift", "jitter", "seconds", "chunk"), [(1e-4, 0, 8 * 3600, 30), (-1e-4, 0, 8 * 3600, 30), (9e-4, 0.02, 900, 2)]
)
def test_a_stream_follows_clocks_that_drift_apart(listener, drift, jitter, seconds, chunk):
    """Each sample's value is the time at which it was taken, so a window shows where it was cut."""
    rng, network = np.random.default_rng(0), Clock()
    stream, parts = minekeras.load(listener, trust_check=False).with_network(network).stream(patience=60), []
    for begin in range(0, seconds, chunk):
        for name, error, width in (("fast", drift, 2), ("slow", -drift, 1)):
            times = (begin + np.arange(round(chunk * RATES[name])) / RATES[name]) * (1 + error)
            parts.append(stream.push(name, np.tile(times[:, None], width), times[0] + jitter * rng.random()))
    starts = np.concatenate([part.start for part in parts])
    assert all(part.trusted for part in parts)
    np.testing.assert_allclose(np.diff(starts), 1.28)
    assert starts[-1] > seconds - 8
    assert (np.abs(np.concatenate(network.firsts) - starts[:, None]).max(axis=0) < (0.05, 0.2)).all()


def test_a_stream_still_notices_a_lost_or_a_repeated_chunk(listener):
    stream, reasons = minekeras.load(listener).stream(), []
    for begin in range(0, 2000, 20):
        if begin != 1000:
            reasons += stream.push("fast", ARRAYS["fast"][begin : begin + 20], begin / 100).reasons
    with pytest.raises(UserError, match="comes before the last one's end"):
        stream.push("fast", ARRAYS["fast"][-20:], 19.8)
    reasons += stream.push("slow", ARRAYS["slow"], 0).reasons
    assert [index for index, reason in enumerate(reasons) if reason] == [6, 7]
