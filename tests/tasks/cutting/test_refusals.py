"""What a trained run does with a faulty window, by every way in."""

import json

import numpy as np
import pytest
from helpers import rows, signals, write_signals
from serving import serving_here

import minekeras
from minekeras import UserError

REASON = "swapped: fast x, y seem to have changed places: check the cables and the columns"


@pytest.fixture(scope="module")
def arrays():
    """The cables are crossed from 12.8 s on, where the eleventh window starts."""
    found = signals("rock", 25.6, 31)
    found["fast"][1280:] = found["fast"][1280:, ::-1]
    return found


def assert_refused_from_the_swap(found):
    assert [(row["label"], row["trusted"]) for row in found[:9]] == [("rock", True)] * 9
    assert [(row["label"], row["trusted"], row["reason"]) for row in found[10:18]] == [("unknown", False, REASON)] * 8
    assert all(row["guess"]["label"] in ("coal", "rock") for row in found[10:18])


def test_files_streams_and_live_text_refuse_alike(listener, arrays, tmp_path):
    minekeras.predict(listener, write_signals(tmp_path / "in", arrays), tmp_path / "out")
    assert_refused_from_the_swap(rows(tmp_path / "out"))
    stream, live = minekeras.load(listener).stream(), minekeras.load(listener).listener("stdin")
    assert_refused_from_the_swap([row for name, values in arrays.items() for row in stream.push(name, values).rows()])
    text = "\n".join(json.dumps({"sensor": name, "samples": values.tolist()}) for name, values in arrays.items())
    assert_refused_from_the_swap([*live.hear(text, ""), *live.close()])


def test_the_server_refuses_too(listener, arrays, tmp_path):
    files = [("file", (path.name, path.read_bytes())) for path in write_signals(tmp_path, arrays).iterdir()]
    with serving_here(listener.path) as client:
        assert_refused_from_the_swap(client.post(f"/v1/models/{listener.path.name}:upload", files=files).json())


@pytest.mark.parametrize("smooth", [0, 3])
def test_the_guess_is_the_answer_without_the_check(listener, arrays, smooth):
    arrays = {**arrays, "slow": np.where(np.arange(166)[:, None] < 3, np.nan, arrays["slow"])}
    checked, bare = (minekeras.load(listener, smooth=smooth, trust_check=on).predict(arrays) for on in (True, False))
    np.testing.assert_array_equal(checked.guess.probabilities, bare.probabilities)
    assert [reason and reason.partition(":")[0] for reason in bare.reasons] == ["missing"] + [None] * (len(bare) - 1)
    assert next(checked.rows())["guess"] is None


def test_evaluate_counts_trusted_windows(listener, arrays, tmp_path):
    reasons = minekeras.load(listener).predict(write_signals(tmp_path / "rock/one", arrays)).reasons
    scores = minekeras.evaluate(listener, tmp_path)
    assert (scores["unknown_windows"], scores["trusted_accuracy"]) == (0, 1)
    assert scores["trusted_share"] == pytest.approx(reasons.count(None) / len(reasons))


def test_the_timeline_marks_only_untrusted_windows(listener, arrays):
    states = minekeras.load(listener).predict(arrays)
    marked, plain = (each.pictures(None)["timeline"] for each in (states, states.guess))
    red = (marked == (200, 0, 0)).all(axis=2)
    assert red[0].all()
    assert red[40:74, 700:1150].any(axis=0).all()
    assert not red[40:, :550].any()
    assert not (plain == (200, 0, 0)).all(axis=2).any()


@pytest.mark.parametrize("damage", [{"limits": "AAAA"}, {"mean": "?"}, {"shifts": ""}, {"floors": 1}, {"mean": ""}])
def test_damaged_statistics_are_named(listener, tmp_path, damage):
    fields = json.loads((listener.path / "manifest.json").read_text())
    fields["trust"]["sensors"] |= damage
    (tmp_path / "manifest.json").write_text(json.dumps(fields))
    (tmp_path / "model.onnx").write_bytes((listener.path / "model.onnx").read_bytes())
    with pytest.raises(UserError, match=r"trust\.sensors"):
        minekeras.load(tmp_path)
