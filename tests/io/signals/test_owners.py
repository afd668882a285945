"""Long tables, and logs of several devices."""

import datetime as dt

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from minekeras import UserError
from minekeras.io.signals import tables
from minekeras.io.signals.arriving import ArrivingTable
from minekeras.io.signals.recording import Reading, TrainedSensor, read_recording
from minekeras.io.signals.scans import Scans

TAGS = ["Drum current", "Haul speed 1", "OilTemp"]
VALUES = np.random.default_rng(0).normal(100, 20, (300, 3)).round(2)
START = dt.datetime(2025, 1, 31, 23, 58)
BY_TIME = [(i, tag) for i in range(300) for tag in range(3)]


def stamp(seconds, layout="%d.%m.%Y %H:%M:%S"):
    return (START + dt.timedelta(seconds=seconds)).strftime(layout)


def wincc(i, tag, validity=1):
    days = 45688 + (86280 + i) / 86400
    return f'"{TAGS[tag]}";"{stamp(i)}";{VALUES[i, tag]};{validity};{days * 1e6:.4f}'.replace(".", ",").replace(
        ",", ".", 2
    )


WINCC = '"VarName";"TimeString";"VarValue";"Validity";"Time_ms"'
LAYOUTS = {
    WINCC: wincc,
    "time [s],tag,value": lambda i, tag: f"{i}.0,{TAGS[tag]},{VALUES[i, tag]}",
    "Tag\tTimestamp\tValue\tQuality": lambda i, tag: (
        f"{TAGS[tag]}\t{stamp(i + tag / 9, '%F %T.%f')}\t{VALUES[i, tag]}\tGood"
    ),
    "TagName;Description;Unit;DateTime;Value": lambda i, tag: (
        f"{TAGS[tag]};of the shearer, no. {tag};A;{stamp(i)};{str(VALUES[i, tag]).replace('.', ',')}"
    ),
    "测点名称,时间,数值,质量": lambda i, tag: f"{TAGS[tag]},{stamp(i, '%Y/%m/%d %H:%M:%S')},{VALUES[i, tag]},192",
    "Date,Time,Millitm,Tagname,Value": lambda i, tag: f"{stamp(i, '%m/%d/%Y,%T')},{i % 7},{TAGS[tag]},{VALUES[i, tag]}",
}


def read(folder, header, rows, trained=(), **options):
    (folder / "a.csv").write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    how = Reading.from_options(options)
    return read_recording(folder / "a.csv", Reading(how.rates, how.rename, how.columns, trained=trained)).sensors


def assert_is_the_archive(sensors, values=VALUES, channels=TAGS):
    (sensor,) = sensors
    assert (sensor.channels, sensor.timeline.rate) == (channels, 1)
    np.testing.assert_allclose(sensor.values, values, rtol=1e-6)


@pytest.mark.parametrize("header", LAYOUTS)
@pytest.mark.parametrize(
    "order",
    [BY_TIME, sorted(BY_TIME, key=lambda row: -row[1]), BY_TIME[::-1], BY_TIME[600:] + BY_TIME[:600]],
    ids=["by time", "by tag", "newest first", "a ring buffer"],
)
def test_a_long_table_has_a_channel_for_each_tag(tmp_path, monkeypatch, header, order):
    monkeypatch.setattr(tables, "_BLOCK", 3000)
    assert_is_the_archive(read(tmp_path, header, (LAYOUTS[header](*row) for row in order)))


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("Validity", 1, 0),
        ("Quality", 192, 24),
        ("Quality", 0, 1),
        ("Quality", 100, 0),
        ("QualityCode", "0x80", "0x4C"),
        ("StatusCode", 0, 0x80310000),
        ("Quality", "Good", "Bad_NoCommunication"),
        ("Status", "", "Uncertain"),
    ],
)
def test_bad_samples_are_missing(tmp_path, column, good, bad):
    expected = VALUES.copy()
    expected[50:60, 1] = np.nan
    rows = (f"{TAGS[t]},{stamp(i)},{VALUES[i, t]},{bad if np.isnan(expected[i, t]) else good}" for i, t in BY_TIME)
    assert_is_the_archive(read(tmp_path, f"Tag,Time,Value,{column}", rows), expected)


def test_a_historian_s_own_notes_and_lost_rows_shift_nothing(tmp_path):
    rows, expected = [wincc(*row) for row in BY_TIME], VALUES.copy()
    rows[30], expected[10, 0] = f'"$RT_DIS$";"{stamp(10)}";0;2;45688999999,1', np.nan
    rows[61], expected[20, 1] = f'"{TAGS[1]}";"{stamp(20)}";I/O Timeout;1;45688999999,1', np.nan
    assert_is_the_archive(read(tmp_path, WINCC, [*rows, '"$RT_COUNT$";901;;;;']), expected)


def test_tags_go_by_their_rates_or_as_the_model_has_them(tmp_path):
    rows = [wincc(i, tag) for i, tag in BY_TIME if tag < 2 or not i % 5]
    found = read(tmp_path, WINCC, rows)
    assert [(s.name, s.channels, s.timeline.rate) for s in found] == [("a", TAGS[:2], 1), ("a-2", TAGS[2:], 0.2)]
    model = [TrainedSensor("drum", ["amps"]), TrainedSensor("haulage", TAGS[1:2])]
    found = read(tmp_path, WINCC, rows, model, rename=["Drum current=amps"])
    assert [s.channels for s in found] == [["amps"], TAGS[1:2]]


def test_a_rare_tag_is_not_taken_for_a_label(tmp_path):
    rows = [f"{i + t / 2},{TAGS[t]},{VALUES[i, t]}" for i in range(300) for t in range(1 + (i % 200 == 50))]
    assert [len(s.values) for s in read(tmp_path, "time [s],tag,value", rows)] == [300, 2]


def test_wincc_s_own_time_is_not_in_milliseconds(tmp_path):
    header, *rows = (";".join(line.split(";")[::-1]) for line in [WINCC, *(wincc(*row) for row in BY_TIME)])
    assert_is_the_archive(read(tmp_path, header, rows))


def test_a_miswritten_number_is_no_gap(tmp_path):
    rows = [f"{i}.5,{TAGS[t]},{'(1.5)' if i == 9 else VALUES[i, t]}" for i, t in BY_TIME]
    with pytest.raises(UserError, match="line 29, column 3"):
        read(tmp_path, "time,tag,value", rows)


def test_a_table_s_only_tag_answers_to_both_names(tmp_path):
    rows = [f"{i}.0,OilTemp,{value}" for i, value in enumerate(VALUES[:, 2])]
    assert_is_the_archive(read(tmp_path, "time [s],tag,value", rows), VALUES[:, 2:], ["value"])
    assert_is_the_archive(read(tmp_path, "time [s],tag,value", rows, columns=["OilTemp"]), VALUES[:, 2:], ["OilTemp"])
    rows = [wincc(i, 2) for i in range(300)]
    assert_is_the_archive(read(tmp_path, WINCC, rows), VALUES[:, 2:], ["OilTemp"])
    assert_is_the_archive(read(tmp_path, WINCC, rows, columns=["VarValue"]), VALUES[:, 2:], ["VarValue"])


def test_a_long_table_in_parquet(tmp_path):
    times, tags, values = zip(
        *((START + dt.timedelta(seconds=i), TAGS[t], VALUES[i, t]) for i, t in BY_TIME), strict=True
    )
    pq.write_table(pa.table({"tag": pa.array(tags).dictionary_encode(), "ts": times, "value": values}), tmp_path / "a")
    assert_is_the_archive(read_recording(tmp_path / "a").sensors)


@pytest.mark.parametrize(
    ("column", "names"),
    [("设备名称", ["WT1", "WT2"]), ("sensor_id", ["7", "16777217"]), ("node", ["1", "2"]), ("wo", ["left", "right"])],
)
@pytest.mark.parametrize("lag", [0, 0.004, -30], ids=["same stamps", "in turns", "own clocks"])
def test_each_device_is_a_sensor(tmp_path, column, names, lag):
    rows = [f"{40 + i / 100 + d * lag:.3f},{names[d]},{VALUES[i, d]},{i % 5}" for i in range(300) for d in (0, 1)]
    (tmp_path / "a.csv").write_text("\n".join([f"time,{column},ax,ay", *rows]) + "\n", encoding="utf-8")
    found = read_recording(tmp_path / "a.csv", Reading(clocks=False)).sensors
    assert [(s.channels, s.timeline.rate) for s in found] == [([f"{name}.ax", f"{name}.ay"], 100) for name in names]
    np.testing.assert_allclose(np.array([s.values[:, 0] for s in found]).T, VALUES[:, :2], rtol=1e-6)


def test_a_device_is_chosen_and_renamed_whole_and_may_be_the_only_one_left(tmp_path):
    rows = [f"{i / 100},WT{d},{VALUES[i, d]}" for i in range(300) for d in (0, 1)]
    (sensor,) = read(tmp_path, "time,device,ax", rows, rename=["WT1=arm"], columns=["arm"])
    assert (sensor.channels, sensor.values[0, 0]) == (["arm.ax"], np.float32(VALUES[0, 1]))
    assert read(tmp_path, "time,device,ax", rows[::2])[0].channels == ["ax"]
    assert read(tmp_path, "time,device,ax", rows[::2], [TrainedSensor("a", ["WT0.ax"])])[0].channels == ["WT0.ax"]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("tag", lambda i: "coal" if i % 100 < 60 else "rock"),
        ("ground", lambda i: "coal" if VALUES[i, 2] < 100 else "rock"),
        ("quality", lambda i: "bad"),
        ("state", lambda i: "ab"[i % 2]),
        ("sync", lambda i: "" if i % 10 else "pulse"),
        ("id", lambda i: i % 256),
        ("sensor", lambda i: int(VALUES[i, 2])),
    ],
)
@pytest.mark.parametrize("layout", ["%T", "%T.%f"])
def test_labels_and_counters_are_no_owners(tmp_path, column, cell, layout):
    rows = (f"{stamp(i / 50, layout)},{VALUES[i, 0]},{cell(i)}" for i in range(300))
    (sensor,) = read(tmp_path, f"time,value,{column}", rows)
    np.testing.assert_allclose(sensor.values[:, 0], VALUES[:, 0], rtol=1e-6)


def test_a_wide_table_with_a_name_and_a_value_keeps_its_other_channels(tmp_path):
    rows = (f"{i / 50},rig 4,{a},{b},{c},{i // 100}" for i, (a, b, c) in enumerate(VALUES))
    (sensor,) = read(tmp_path, "time,name,value,sensor,quality,label", rows)
    assert sensor.channels == ["value", "sensor", "quality", "label"]


def test_too_many_tags_are_refused(tmp_path):
    with pytest.raises(UserError, match="limit of 10,000 names"):
        read(tmp_path, "time,tagname,value", (f"{i}.5,T{i},1" for i in range(10_001)))


@pytest.mark.parametrize("seed", range(5))
def test_live_tags_give_the_file_s_rows_however_they_are_cut(seed):
    rng, expected = np.random.default_rng(seed), VALUES.copy()
    lost = set(rng.choice(np.arange(30, 870, 4), 20))
    expected.flat[list(lost)] = np.nan
    lines = [WINCC, *(wincc(*row) for number, row in enumerate(BY_TIME) if number not in lost)]
    table, scans, rows = ArrivingTable("stdin", 8, pytest.fail, pytest.fail), Scans(TAGS, 1), []
    for piece in np.split(np.array(lines), np.sort(rng.choice(len(lines), 300))):
        tags = {TAGS.index(part.owner.name): part for part in table.read(piece.tolist())}
        rows.append(scans.join(tags, last=False).values)
    np.testing.assert_allclose(np.concatenate(rows), expected, rtol=1e-6)
