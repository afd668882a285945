import numpy as np
import pandas as pd
import pytest
from helpers import RATES, rows, signals, write_signals
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.signal import resample_poly

import minekeras
from minekeras import UserError


@pytest.fixture(scope="module")
def model(listener):
    return minekeras.load(listener)


def changing(seed=50):
    coal, rock = signals("coal", 20, seed), signals("rock", 20, seed + 1)
    return {name: np.concatenate([coal[name], rock[name]]) for name in RATES}


def test_lite_hears_what_only_the_fast_sensor_can(listener, recordings, tmp_path):
    scores = minekeras.evaluate(listener, recordings)
    assert (scores["n"], scores["windows"], scores["accuracy"]) == (2, 44, 1)
    minekeras.predict(listener, recordings / "test", tmp_path)
    assert minekeras.evaluate("cutting", recordings, predictions=tmp_path) == minekeras.evaluate(
        listener, recordings, trust_check=False
    )
    first = rows(tmp_path)[1]
    assert (first["start"], first["end"], first["label"]) == (1.28, 3.84, "coal")
    assert sum(first["probabilities"].values()) == pytest.approx(1)
    assert Image.open(tmp_path / first["timeline"]).width > 1000


def test_columns_are_matched_by_name(model, tmp_path):
    folder = write_signals(tmp_path, changing())
    expected = model.predict(folder)
    table = pd.read_csv(folder / "fast.csv")
    (folder / "fast.csv").unlink()
    table.assign(extra=1.5)[["y", "extra", "time", "x"]].rename(columns=str.upper).to_csv(
        folder / "IMU.csv", index=False
    )
    np.testing.assert_array_equal(model.predict(folder).probabilities, expected.probabilities)
    np.testing.assert_array_equal(model.predict(changing()).probabilities, expected.probabilities)


def test_a_faster_logger_is_resampled_and_a_slower_one_refused(listener, tmp_path):
    arrays = signals("rock", 10, 60)
    folder = write_signals(tmp_path, {**arrays, "fast": resample_poly(arrays["fast"], 3, 1)})
    assert set(minekeras.load(listener, rate={"fast": 300}).predict(folder).labels) == {"rock"}
    with pytest.raises(UserError, match="sampled at 20 Hz"):
        minekeras.load(listener, rate={"fast": 20}).predict(folder)


def test_windows_start_when_all_sensors_are_on(model, tmp_path):
    states = model.predict(write_signals(tmp_path, changing(), {"fast": 100, "slow": 104}))
    assert states.start[0] == 104
    assert set(np.array(states.labels)[states.end <= 120]) == {"coal"}
    assert set(np.array(states.labels)[(states.start >= 120) & (states.end <= 140)]) == {"rock"}


@pytest.mark.parametrize(
    ("sensor", "damage", "reason"),
    [
        ("fast", lambda x: x * 0, "dead: little or no signal from fast x, y:"),
        ("fast", lambda x: x * (1, 0.00001), "dead: little or no signal from fast y:"),
        ("fast", lambda x: np.clip(x * 3, -4, 4), "saturated"),
        ("fast", lambda x: x * 1e5, "range: values are far outside"),
        ("fast", lambda x: x * (1, np.nan), "missing: samples are lacking from fast y:"),
        ("slow", lambda x: x * 0 + 20, "dead: little or no signal from slow:"),
        ("slow", lambda x: x * np.nan, "missing: samples are lacking from slow:"),
    ],
)
def test_a_faulty_sensor_gives_unknown_while_it_lasts(model, tmp_path, sensor, damage, reason):
    arrays = signals("coal", 30, 70)
    part = slice(round(10 * RATES[sensor]), round(20 * RATES[sensor]))
    arrays[sensor][part] = damage(arrays[sensor][part])
    found = list(model.predict(write_signals(tmp_path, arrays)).rows())
    during = [row for row in found if row["start"] >= 10 and row["end"] <= 20]
    assert len(during) == 6
    assert all(row["label"] == "unknown" and reason in row["reason"] for row in during)
    assert {row["label"] for row in found if row["end"] <= 10 or row["start"] >= 20} == {"coal"}


def test_a_missing_file_gives_unknown_and_foreign_sensors_an_error(model, tmp_path):
    folder = write_signals(tmp_path, {"fast": signals("coal", 6, 0)["fast"]})
    assert (
        model.predict(folder).reasons == ["missing: samples are lacking from slow: check the cable and the logger"] * 3
    )
    (folder / "fast.csv").write_text("time,p\n0.0,1\n0.5,2\n1.0,3\n")
    with pytest.raises(UserError, match=r"the model needs fast \(x, y\); slow \(amps\)"):
        model.predict(folder)


def test_smoothing_uses_only_the_past(listener, model):
    arrays, smooth = changing(), minekeras.load(listener, smooth=3)
    whole, raw = smooth.predict(arrays).probabilities, model.predict(arrays).probabilities
    early = smooth.predict({name: values[: round(22 * RATES[name])] for name, values in arrays.items()}).probabilities
    np.testing.assert_allclose(whole[: len(early)], early, atol=1e-6)
    np.testing.assert_allclose(whole, pd.DataFrame(raw).ewm(alpha=1 - np.exp(-1.28 / 3), adjust=False).mean())


@given(st.integers(0, 10**6), st.sampled_from([0, 3]), st.sampled_from([0.0, 1.7]), st.booleans())
def test_a_stream_gives_what_the_file_gives(listener, tmp_path_factory, seed, smooth, delay, gap):
    rng, arrays, starts = np.random.default_rng(seed), changing(), {"fast": 0.0, "slow": delay}
    if gap:
        arrays["fast"][1000:1700], arrays["slow"][78:104] = np.nan, np.nan
    model = minekeras.load(listener, smooth=smooth)
    expected = model.predict(write_signals(tmp_path_factory.mktemp("file"), arrays, starts))

    chunks = []
    for name, values in arrays.items():
        kept = np.flatnonzero(~np.isnan(values[:, 0]))
        cuts = np.r_[rng.integers(len(kept), size=25), np.flatnonzero(np.diff(kept) > 1) + 1]
        for part in filter(len, np.split(kept, np.unique(cuts))):
            chunks.append((starts[name] + part[0] / RATES[name], name, values[part]))
    stream = model.stream()
    parts = [
        *(stream.push(name, values, time) for time, name, values in sorted(chunks, key=lambda c: c[0])),
        stream.close(),
    ]
    assert [reason for part in parts for reason in part.reasons] == expected.reasons
    np.testing.assert_allclose(np.concatenate([part.start for part in parts]), expected.start, atol=1e-6)
    np.testing.assert_allclose(
        np.concatenate([part.probabilities for part in parts]), expected.probabilities, atol=1e-5
    )


@pytest.mark.parametrize("silent_after", [0, 50])
def test_a_stream_stays_small_and_reports_a_silent_sensor(model, silent_after):
    stream, labels = model.stream(patience=5), []
    for second in range(0, 400, 2):
        for name, values in signals("coal", 2, second).items():
            if name == "fast" or second < silent_after:
                labels += stream.push(name, values).labels
        assert sum(len(buffer.values) for buffer in stream._buffers.values()) < 1300
    assert len(labels) > 300
    assert set(labels[40:]) == {"unknown"}


@pytest.mark.parametrize("source", [np.zeros((300, 2)), {"quick": np.zeros((300, 2))}, {"fast": np.zeros((2, 300))}])
def test_wrong_arrays_are_refused(model, source):
    with pytest.raises(UserError):
        model.predict(source)
