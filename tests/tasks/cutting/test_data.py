import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import RATES, rows, signals, write_signals
from hypothesis import given
from hypothesis import strategies as st

import minekeras
from minekeras import UserError
from minekeras.contracts.scanning import scan
from minekeras.tasks import task_spec
from minekeras.tasks.cutting.data import LabelledRecording, Span
from minekeras.tasks.cutting.splits import hold_out

LABELS = ["coal", "rock", "coal", "rock"]


def long_recording(folder, starts=None):
    parts = [signals(label, 30, seed) for seed, label in enumerate(LABELS)]
    return write_signals(folder, {name: np.concatenate([part[name] for part in parts]) for name in RATES}, starts)


@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from("abc"), st.integers(20, 90)), min_size=1, max_size=4), min_size=1, max_size=9
    )
)
def test_no_moment_is_on_both_sides(layout):
    samples = []
    for number, parts in enumerate(layout):
        edges = np.cumsum([0, *(seconds for _, seconds in parts)])
        spans = tuple(Span(edges[i], edges[i + 1], label) for i, (label, _) in enumerate(parts))
        samples.append(LabelledRecording(str(number), str(number), "", None, None, spans, [], None))
    training, validation = hold_out(samples, (), 2.56)
    for first, second in product(training, validation):
        for a, b in product(first.spans, second.spans) if first.digest == second.digest else ():
            assert max(a.start - b.end, b.start - a.end) >= 2.559
    shown = [{span.label for sample in side for span in sample.spans} for side in (samples, training, validation)]
    assert shown[0] == shown[1] == shown[2]


def test_whole_recordings_validate_where_there_are_enough(listener):
    split = minekeras.load(listener).manifest.split
    assert (len(split["train"]), len(split["val"])) == (6, 2)
    assert not set(split["train"].values()) & set(split["val"].values())


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("labels.csv", "recording,start,end,label\nshift,0,30.5,coal\nshift,31,60,rock\n"),
        ("Labels.CSV", "Shift log\n\nState;End (s);Start (s);File\nrock;60;31;SHIFT\n;;;\ncoal;30,5;0;shift\n"),
        ("shift/labels.csv", "start_ms\tend_ms\tclass\n0\t30500\tcoal\n31000\t60000\trock\n"),
        ("shift.labels.txt", "start,end,label\n0:00,0:30.5,coal\n00:00:31,00:01:00,rock\n"),
    ],
)
def test_tables_of_spans(tmp_path, table, text):
    long_recording(tmp_path / "shift")
    (tmp_path / table).write_text(text)
    dataset = scan(task_spec("cutting").task(), tmp_path, {})
    assert (dataset.layout, dataset.problems) == ("spans", [])
    assert dataset.splits["all"][0].spans == ((0, 30.5, "coal"), (31, 60, "rock"))


def test_spans_in_a_workbook_and_in_minutes(tmp_path):
    long_recording(tmp_path)
    pd.DataFrame({"Start [min]": [0.5], "End [min]": [1], "Label": ["rock"]}).to_excel(tmp_path / "labels.xlsx")
    assert scan(task_spec("cutting").task(), tmp_path, {}).splits["all"][0].spans == ((30, 60, "rock"),)


def test_spans_may_be_on_the_wall_clock(tmp_path):
    long_recording(tmp_path, dict.fromkeys(RATES, 1_700_000_000))  # 2023-11-14 22:13:20
    (tmp_path / "labels.csv").write_text(
        "start,end,label\n2023-11-14 22:13:25,22:13:50,coal\n1700000040,1700000050,rock"
    )
    assert scan(task_spec("cutting").task(), tmp_path, {}).splits["all"][0].spans == ((5, 30, "coal"), (40, 50, "rock"))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("0,30,coal\n29,60,rock", "line 3: overlaps"),
        ("30,0,coal", "not a span of time"),
        ("soon,9,coal", "not a span of time"),
        ("500,600,coal", "outside its recording"),
        ("0,30,", "line 2 does not have one value"),
        ("0,30,unknown", "kept for faulty sensors"),
    ],
)
def test_a_wrong_span_is_named(tmp_path, body, message):
    (long_recording(tmp_path) / "labels.csv").write_text(f"start,end,label\n{body}")
    with pytest.raises(UserError, match=message):
        minekeras.check("cutting", tmp_path)


def test_one_long_recording_trains_and_resumes_by_blocks(tmp_path):
    data = long_recording(tmp_path / "data")
    (data / "labels.csv").write_text(
        "start,end,label\n" + "".join(f"{30 * i},{30 * i + 30},{s}\n" for i, s in enumerate(LABELS))
    )
    minekeras.train("cutting", data, tmp_path / "run", epochs=2, width=8)
    run = minekeras.train("cutting", data, tmp_path / "run", epochs=60, resume=True)
    assert run.scores["accuracy"] == 1
    assert 8 <= run.scores["windows"] <= 12
    with pytest.raises(UserError, match="trained on every sample"):
        minekeras.evaluate(run, data)


def test_one_file_a_recording_without_times(tmp_path):
    for seed in range(6):
        label = LABELS[seed % 2]
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        np.savetxt(
            tmp_path / "data" / label / f"{seed}.csv", signals(label, 12, seed)["fast"], "%.4f", ",", header="x,y"
        )
    with pytest.raises(UserError, match="Pass --rate"):
        minekeras.check("cutting", tmp_path / "data")
    options = {"model": "cnn3", "width": 4, "block": "ca", "after": [1, 3], "window": 1, "resample": 80}
    run = minekeras.train("cutting", tmp_path / "data", tmp_path / "run", rate=100, epochs=40, **options)
    assert minekeras.predict(run, tmp_path / "data/rock", tmp_path / "out", rate=100).done == 3
    labels = [row["label"] for row in rows(tmp_path / "out")]
    assert len(labels) == 3 * 23
    assert labels.count("rock") > 60


def test_an_incomplete_recording_is_left_out_of_training(recordings, tmp_path):
    data = shutil.copytree(recordings / "train", tmp_path / "data")
    (data / "coal/run0/slow.csv").unlink()
    found = minekeras.check("cutting", data)
    assert found["splits"]["all"]["recordings"] == {"coal": 3, "rock": 4}
    assert "lacks slow (amps)" in found["problems"][0]


def test_the_report_has_the_paper_s_figures(listener):
    page = (listener.path / "report.html").read_text()
    assert all(
        text in page for text in ("Confusion", "-6 dB", "Correlation", "Grad-CAM: each", "Grad-CAM over", "weighted_f1")
    )


def test_real_recordings(real_data):
    found = minekeras.check("cutting", real_data / "borealtc/test")["splits"]["all"]
    assert found["n"] == 18
    assert {sensor["name"]: sensor["rate"] for sensor in found["sensors"]} == {"drive": 6.5, "imu": 100}


def test_check_shows_how_files_were_understood(tmp_path):
    rows = (f"{i / 10},{'' if 20 <= i < 23 else i % 7},{i % 3},ok" for i in range(200) if not 90 < i < 120)
    (run := tmp_path / "coal/run").mkdir(parents=True)
    (run / "rig.asc").write_text("\n".join(["time,force,speed (rpm),note", "s,kN,,", *rows]) + "\n")
    (run / "photo.jpg").write_bytes(bytes(range(256)))
    found = minekeras.check("cutting", run)
    assert [found["sensors"][0][key] for key in ("units", "rate", "gaps", "missing")] == [["kN", "rpm"], 10, 2, 3]
    assert found["unread"] == ["note", f"{run}: passed over 1 .jpg file: photo.jpg"]
    found = minekeras.check("cutting", tmp_path)
    assert found["problems"] == [f"{tmp_path}: passed over 1 .jpg file: coal/run/photo.jpg"]
    split = found["splits"]["all"]
    assert (split["units"], split["gaps"]) == ({"force": "kN", "speed (rpm)": "rpm"}, 2)
