"""Live sensor samples must give the rows that their files give."""

import io
import json
import subprocess

import numpy as np
import pytest
from helpers import RATES, command, rows, signals
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import Broker, running, wait_for

import minekeras
from minekeras import UserError

ARRAYS = signals("rock", 12, 99)


@pytest.fixture(scope="module")
def model(listener):
    return minekeras.load(listener)


def samples(arrays=ARRAYS, clock=lambda seconds: seconds):
    """(time, sensor, values), in order of time."""
    found = [(n / RATES[name], name, row.tolist()) for name, values in arrays.items() for n, row in enumerate(values)]
    return [(clock(seconds), name, values) for seconds, name, values in sorted(found)]


def table(found, header="time,x,y,amps"):
    cells = {"fast": "{:.4f},{},{},", "slow": "{:.4f},,,{}"}
    return [header, *(cells[name].format(seconds, *values) for seconds, name, values in found)]


def flat(found):
    names = {"fast": ("x", "y"), "slow": ("amps",)}
    return [json.dumps({"time": t, "note": "ok", **dict(zip(names[name], v, strict=True))}) for t, name, v in found]


def chunks(timed):
    for start in range(0, 12, 2):
        for name, values in ARRAYS.items():
            part = values[round(start * RATES[name]) : round((start + 2) * RATES[name])]
            yield json.dumps({"sensor": name, "samples": part.tolist()} | ({"time": start} if timed else {}))


def heard(model, lines, size=200):
    listener, found = model.listener("stdin"), []
    for start in range(0, len(lines), size):
        found += listener.hear("\n".join(lines[start : start + size]), "")
    return [*found, *listener.close()], listener.skipped


def assert_as_file(found, model):
    expected = list(model.predict(ARRAYS).rows())
    assert [(row["start"], row.get("reason")) for row in found] == [(row["start"], None) for row in expected]
    for mine, theirs in zip(found, expected, strict=True):
        assert mine["probabilities"] == pytest.approx(theirs["probabilities"], abs=1e-4)


FORMS = {
    "table": table(samples()),
    "semicolons": ["Rig 3", *(line.replace(",", ";").replace(".", ",") for line in table(samples()))],
    "milliseconds": table(samples(clock=lambda seconds: 1000 * seconds), "t [ms],X,Y,Amps"),
    "flat": flat(samples()),
    "timed chunks": list(chunks(True)),
    "chunks": list(chunks(False)),
}


@settings(max_examples=3)
@given(size=st.integers(1, 400))
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_rows_of_the_file(model, form, size):
    found, skipped = heard(model, FORMS[form], size + 50 * (form in ("table", "semicolons", "milliseconds")))
    assert_as_file(found, model)
    assert not skipped


def test_topics_name_the_sensors_of_bare_numbers(model):
    listener, found = model.listener("broker"), []
    for start in range(0, 12, 2):
        found += listener.hear('{\n "door": "open"\n}', "rig/status")
        for name, values in ARRAYS.items():
            part = values[round(start * RATES[name]) : round((start + 2) * RATES[name])]
            found += listener.hear("\n".join(",".join(map(str, row)) for row in part), f"rig/{name}")
    assert_as_file([*found, *listener.close()], model)


@pytest.mark.parametrize(
    ("form", "junk"),
    [
        ("table", ["x,1,2,", "1,2,3,4,5,6,7", '"', "9" * 20_000]),
        ("flat", ["{", "[" * 9999, '{"x": "a", "y": 1}', '{"sensor": 3}', '{"time": "soon", "amps": 1}', '{"x": 1}']),
    ],
)
def test_bad_lines_are_counted_and_change_nothing(model, form, junk):
    lines = list(FORMS[form])
    for number, line in enumerate(junk):
        lines.insert(400 + 100 * number, line)
    found, skipped = heard(model, lines)
    assert_as_file(found, model)
    assert skipped == len(junk)


def test_a_wall_clock_that_jitters_and_drifts_loses_no_window(model):
    rng = np.random.default_rng(0)
    found = samples(signals("coal", 90, 1), lambda seconds: 1.8e9 + 1.005 * seconds + rng.uniform(0, 0.008))
    states, _ = heard(model, flat(found), 40)
    assert len(states) >= 68
    assert states[0]["start"] < 0.1
    assert not any("reason" in row for row in states)


def test_a_gap_a_dead_sensor_and_a_clock_set_back(model):
    first = [each for each in samples(signals("coal", 60, 1)) if each[1] == "fast" or not 10 < each[0] < 50]
    found, _ = heard(model, flat([*first, *samples()]))
    assert_as_file(found[-8:], model)
    for row in found[:-8]:
        absent = row["end"] > 10.3 and row["start"] < 49.8
        assert row["reason"].startswith("missing: samples are lacking from slow:") if absent else row["trusted"], row


def test_other_sensors_or_a_slower_rate_are_refused(model):
    with pytest.raises(UserError, match="has a, b, c, but the model needs"):
        heard(model, table(samples(), "time,a,b,c"))
    with pytest.raises(UserError, match="fast is sampled at 50 Hz"):
        heard(model, table(samples(clock=lambda seconds: 2 * seconds)))


def test_rows_come_while_the_pipe_is_open(model, tmp_path):
    lines = [f"{line}\r\n".encode() for line in FORMS["table"]]
    with subprocess.Popen(command("predict", model.run.path, "-", "--out", tmp_path), stdin=subprocess.PIPE) as process:
        process.stdin.write(b"".join([b"\xef\xbb\xbf", *lines[:330]]))
        process.stdin.flush()
        while not (tmp_path / "results.jsonl").exists() or not rows(tmp_path):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.communicate(b"".join(lines[330:]), timeout=30)
    assert process.returncode == 0
    assert_as_file(rows(tmp_path), model)


@pytest.mark.system
def test_samples_from_a_broker_give_rows_to_it(model, tmp_path):
    with Broker(tmp_path) as broker, broker.subscriber("plant/state") as received:
        arguments = (
            model.run.path,
            broker.url("rig/#"),
            "--out",
            tmp_path / "out",
            "--mqtt",
            broker.url("plant/state"),
        )
        broker.publish("rig/fast", ['{"time": 1000, "x": 0, "y": 0}'], "--retain")
        with running(command("predict", *arguments), stderr=subprocess.PIPE) as process:
            assert any(line.startswith(b"listening") for line in process.stderr)
            broker.publish("rig/all", FORMS["flat"])
            wait_for(lambda: len(received()) >= 7)
            process.terminate()
            assert process.wait(10) == 130
        wait_for(lambda: received() == rows(tmp_path / "out"))
        assert_as_file(received(), model)
        refused = minekeras.predict(model.run.path, broker.url("rig/#").replace("%40", ""), tmp_path / "refused")
    assert refused.errors == [f"mqtt://127.0.0.1:{broker.port} (stream 1): the broker refused: Not authorized"]


def test_a_message_over_the_limit_is_counted(model, tmp_path, monkeypatch):
    def subscribe(address, hand_over):
        hand_over("rig/camera", bytes(5 * 2**20))
        hand_over("rig/all", "\n".join(FORMS["flat"]).encode())
        return io.BytesIO()

    monkeypatch.setattr("minekeras.inference.live.mqtt.subscribe", subscribe)
    assert minekeras.predict(model.run.path, "mqtt://127.0.0.1/rig/#", tmp_path, seconds=0.01).skipped == 1
    assert_as_file(rows(tmp_path), model)


@pytest.mark.parametrize("form", ["table", "flat", "chunks"])
def test_two_machines_under_one_wildcard_are_refused_by_name(model, form):
    listener, text = model.listener("broker"), "\n".join(FORMS[form])
    assert len(list(listener.hear(text, "pit/shearer1"))) == 8
    with pytest.raises(UserError, match="topics pit/shearer1 and pit/shearer2 both send fast"):
        listener.hear(text, "pit/shearer2")


@pytest.mark.parametrize("size", [7, 500])
def test_a_long_table_gives_the_rows_of_its_file(model, tmp_path, size):
    lines = ["time,tag,value,quality"]
    for seconds, name, values in samples():
        tags = ("x", "y") if name == "fast" else ("amps", "unused")
        lines += [f"{seconds:.4f},{tag},{value},192" for tag, value in zip(tags, [*values, 1], strict=False)]
    found, skipped = heard(model, lines, size)
    assert_as_file(found, model)
    assert not skipped
    (tmp_path / "archive.log").write_text("\n".join(lines) + "\n")
    assert_as_file(list(model.predict(tmp_path / "archive.log").rows()), model)


def test_two_devices_rows_are_never_heard_as_one(model):
    rows = table(samples())[1:]
    lines = ["time,x,y,amps,device", *(f"{row},{device}" for row in rows for device in ("left", "right"))]
    assert not heard(model, lines)[0]
    with pytest.raises(UserError, match=r"has left\.x"):
        heard(model, lines[:40])
