"""Files as instruments' programs export them."""

import sys

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from scipy.io import savemat

from minekeras import UserError
from minekeras.io.limits import Ceiling, TooLarge, limited
from minekeras.io.signals import cells, tables
from minekeras.io.signals.arriving import ArrivingTable
from minekeras.io.signals.dialect import sniff
from minekeras.io.signals.recording import Reading, TrainedSensor, read_recording, sensor_files

TIMES = np.arange(1000) / 200
VALUES = np.random.default_rng(0).normal(0, 90, (1000, 2)).round(3)


def rows(row):
    return [row(t, *pair) for t, pair in zip(TIMES, VALUES, strict=True)]


def write(path, lines, encoding="utf-8"):
    path.write_bytes("\r\n".join([*lines, ""]).encode(encoding))
    return path


def assert_is_the_rig(path, channels=("Force", "Torque"), units=None, how=None):
    (sensor,) = read_recording(path, how).sensors
    assert (sensor.channels, sensor.timeline.rate, len(sensor.timeline.firsts)) == (list(channels), 200, 1)
    np.testing.assert_allclose(sensor.values, VALUES, rtol=1e-6)
    assert units is None or [sensor.units[name] for name in channels] == units


def catman(order):
    header = [
        ("Time  1 - default sample rate", "Force", "Torque"),
        ("s", "kN", "Nm"),
        ("T0 =09.12.2025 08:00:00",) * 3,
        ("dt =5 ms",) * 3,
        ("-", "fg = 40 Hz ID=945", "fg = 20 Hz ID=945"),
        ("Not available", "Pick holder", "Drum shaft"),
        ("Zero-compensation: 0", "Zero-compensation: 1,5", "Zero-compensation: 2,5"),
    ]
    body = rows(lambda t, a, b: [f"{t:.2f}".replace(".", ","), *(str(v).replace(".", ",") for v in (a, b))])
    top, bottom = (["\t".join(row[i] for i in order) for row in part] for part in (header, body))
    return [
        "HBM_CATMAN_DATAFILE_40",
        "",
        "09.12.2025",
        "08:00",
        "CHANNELS: 3",
        "",
        *top,
        "",
        *(f"{b}\t" for b in bottom),
    ]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0), (1, 0, 2), (1, 2)])
@pytest.mark.parametrize("name", ["rig.ASC", "rig.xls", "rig"])
def test_catman(tmp_path, order, name):
    assert_is_the_rig(write(tmp_path / name, catman(order), "cp1252"), units=["kN", "Nm"])
    assert_is_the_rig(tmp_path)


def test_columns_at_two_rates_each_find_their_time(tmp_path):
    header = [
        "Force\tTorque\tTime 1\tOil\tTime 2",
        "kN\tNm\ts\t°C\ts",
        "\t".join(["dt =5 ms"] * 3 + ["dt =100 ms"] * 2),
    ]
    slow = iter([f"{40 + i % 3}\t{i / 10}" for i in range(50)])
    path = write(tmp_path / "a.asc", header + rows(lambda t, a, b: f"{a}\t{b}\t{t:.2f}\t{next(slow, '\t')}"))
    found = [(s.channels, s.timeline.rate, len(s.values)) for s in read_recording(path).sensors]
    assert found == [(["Force", "Torque"], 200, 1000), (["Oil"], 10, 50)]


EVENTS = ["Events", "Event Type\tEvent\tTime", "1\tstoring started\t0.0", "21\tnotice\t2.5", "2\tstoring stopped\t5.0"]


@pytest.mark.parametrize(
    ("header", "timed"),
    [
        (["Data info", "Sample rate: 200", "", *EVENTS, "", "Data1", "Time\tForce\tTorque", "s\tkN\tNm"], True),
        (["通道名称\tForce\tTorque", "单位\tkN\tNm", "采样频率(Hz)\t200\t200", "灵敏度\t1.5\t2"], True),
        (["Force\tTorque", "kN\tNm", "Sample interval: 0.005 s"], False),
        (["Time\tForce\tTorque", "Clock\tPick holder\tShaft", "s\tkN\tNm", "[DATA]"], True),
    ],
    ids=["events", "labelled rows", "an interval", "descriptions"],
)
def test_names_units_and_rate_in_rows_of_their_own(tmp_path, header, timed):
    body = rows(lambda t, a, b: f"{t}\t" * timed + f"{a}\t{b}")
    assert_is_the_rig(write(tmp_path / "a.txt", header + body), units=["kN", "Nm"])


def unpadded(t, date="2025-3-9", mark=":"):
    minutes, millis = divmod(round(t * 1000), 60_000)
    return f"{date} 11:{minutes}:{millis // 1000}{mark}{millis % 1000}"


@pytest.mark.parametrize("start", [5, 25.05, 57])
@pytest.mark.parametrize(("date", "mark"), [("2025-3-9", ":"), ("2025-11-19", "."), ("2000-00-00", ":")])
def test_unpadded_clocks(tmp_path, start, date, mark):
    lines = [
        "时间\t设备名称\tForce\tTorque",
        *rows(lambda t, a, b: f"{unpadded(t + 1200 + start, date, mark)}\tWT1\t{a}\t{b}"),
    ]
    assert_is_the_rig(write(tmp_path / "a.txt", lines))


def test_a_live_unpadded_clock_waits_for_its_longest_fraction():
    table = ArrivingTable("stdin", 3, pytest.fail, pytest.fail)
    lines = ["time,x", *rows(lambda t, a, b: f"{unpadded(t)},{a}")[:100]]
    times = np.concatenate([part.times for line in lines for part in table.read([line])])
    np.testing.assert_allclose(times, 11 * 3600 + TIMES[:100], rtol=0, atol=1e-6)


def test_padded_hundredths_after_a_colon_stay_hundredths(tmp_path):
    path = write(tmp_path / "a.csv", ["time,x", *(f"11:15:{i // 100:02}:{i % 100:02},{i % 7}" for i in range(300))])
    assert read_recording(path).sensors[0].timeline.rate == 100


@pytest.mark.parametrize("chip", [lambda t: "0-0-0 0:0:0:0", lambda t: f"2000-00-00 00:36:{t + 31:06.3f}"])
def test_a_sensor_s_unset_clock_gives_way_to_the_computer_s(tmp_path, chip):
    lines = ["Time,Chip Time(),Force,Torque", *rows(lambda t, a, b: f" 20:53:{t:06.3f}, {chip(t)}, {a}, {b},")]
    assert_is_the_rig(write(tmp_path / "a.csv", lines))
    assert read_recording(tmp_path / "a.csv").origin == 20 * 3600 + 53 * 60


def test_an_unset_clock_starts_with_the_other_sensors(tmp_path):
    for name, stamp in (("a", "2000-00-00 00:36"), ("b", "2025-03-09 11:15")):
        write(tmp_path / f"{name}.csv", ["time,x", *(f"{stamp}:{t + 20:06.3f},{t % 1}" for t in TIMES)])
    assert [sensor.timeline.start for sensor in read_recording(tmp_path).sensors] == [0, 0]


def test_a_name_with_time_in_it_may_be_a_signal(tmp_path):
    names, how = ["X097_DE_time", "X097_FE_time"], Reading({"": 200})
    savemat(tmp_path / "a.mat", {names[0]: VALUES[:, :1], names[1]: VALUES[:, 1:], "X097RPM": 1796})
    assert_is_the_rig(tmp_path / "a.mat", names, how=how)
    assert_is_the_rig(write(tmp_path / "a.csv", [",".join(names), *rows(lambda t, a, b: f"{a},{b}")]), names, how=how)


def test_a_late_time_column_that_jumps_back_is_an_error_and_no_channel(tmp_path):
    with pytest.raises(UserError, match="runs backwards at sample 601"):
        read_recording(write(tmp_path / "a.csv", ["x,time", *rows(lambda t, a, b: f"{a},{t % 3:.3f}")]))


def test_what_lies_beside_the_data_is_no_sensor(tmp_path):
    table = catman((0, 1, 2))
    for name in ("rig.asc", "rig.asc.bak", "rig.md"):
        write(tmp_path / name, table)
    for name in ("README", "README_en.txt", "数据说明.txt", "about.text"):
        write(tmp_path / name, ["Rig 4", "200 Hz, 2 channels", "1 2 3"])
    write(tmp_path / "daq.log", [f"2025-03-09 11:15:{i:02} INFO saved block {i}" for i in range(50)])
    (tmp_path / "photo.jpg").write_bytes(bytes(range(256)) * 9)
    assert sensor_files(tmp_path) == [tmp_path / "rig.asc"]
    write(tmp_path / "gains.cal", ["gain,offset", *(f"{i},2" for i in range(20))])  # A table, but of no use to a model.
    assert_is_the_rig(tmp_path, how=Reading(trained=[TrainedSensor("rig", ["Force", "Torque"])]))


def test_a_binary_format_is_known_by_its_first_bytes(tmp_path):
    soundfile.write(tmp_path / "a.dat", VALUES, 200, "FLOAT", format="WAV")
    assert_is_the_rig(tmp_path / "a.dat", ["ch1", "ch2"])


def test_matlab_7_3(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, value in {"run/Force": VALUES[None, :, 0], "run/Torque": VALUES[None, :, 1], "fs": [[200.0]]}.items():
            file.create_dataset(name, data=value).attrs["MATLAB_class"] = np.bytes_("double")
        file.create_dataset("note", data=np.uint16([[119], [101], [116]])).attrs["MATLAB_class"] = np.bytes_("char")
        file.create_dataset("unused", data=np.uint64([0, 0])).attrs["MATLAB_empty"] = 1
        file["#refs#/a"] = np.arange(9.0)
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert_is_the_rig(tmp_path / "a.mat")


def test_hdf5_groups_keep_their_own_rates_and_times(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("arm/x", data=VALUES[:, 0]).attrs.update(SampleRate=200, unit="g")
        file["drum/x"], file["drum/time"] = VALUES[:50, 1], np.arange(50) * 100
        file["drum/time"].attrs["units"] = "ms"
        file["log"] = np.rec.fromarrays([TIMES[::2], VALUES[::2, 0]], names="time,amps")
    found = [(s.units, s.timeline.rate) for s in read_recording(tmp_path / "a.h5").sensors]
    assert found == [({"arm.x": "g"}, 200), ({"drum.x": ""}, 10), ({"amps": ""}, 100)]


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_an_hdf5_file_reads_no_other_file(tmp_path, way):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["x"] = TIMES
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if way == "link":
            file["x"] = h5py.ExternalLink(other, "x")
        elif way == "storage":
            file.create_dataset("x", (100,), "u1", external=[(other, 0, 100)])
        else:
            (layout := h5py.VirtualLayout((1000,), float))[:] = h5py.VirtualSource(other, "x", (1000,))
            file.create_virtual_dataset("x", layout)
    with pytest.raises(UserError, match="keeps x in another file"):
        read_recording(tmp_path / "a.h5", Reading({"": 200}))


def test_a_small_file_that_claims_a_huge_array_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (2**40,), "f4", chunks=(1000,))
    with pytest.raises(UserError, match="more than the limit"):
        read_recording(tmp_path / "a.h5")
    pq.write_table(pa.table({"x": np.zeros(5000)}), tmp_path / "a.parquet")
    with limited(Ceiling(1, 100)), pytest.raises(TooLarge):
        tables.read_parquet(tmp_path / "a.parquet")


STAMPS = np.datetime64("2025-03-09T11:15", "ms") + np.arange(1000) * 5


@pytest.mark.parametrize(
    "times",
    [TIMES, STAMPS, pa.array(STAMPS, pa.timestamp("ms", "UTC")), STAMPS - STAMPS[0], STAMPS.astype(str)],
    ids=["seconds", "stamps", "zoned", "durations", "text"],
)
def test_parquet(tmp_path, times):
    columns = {"Force": VALUES[:, 0], "Torque": VALUES[:, 1], "time": times, "__index_level_0__": np.arange(1000) * 2}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", row_group_size=300)
    assert_is_the_rig(tmp_path / "a.parquet")


def test_an_install_without_arrow_reads_tables_and_names_what_parquet_needs(tmp_path, monkeypatch):
    pq.write_table(pa.table({"x": TIMES}), tmp_path / "a.parquet")
    for module in (cells, tables):
        monkeypatch.setattr(module, "HAS_ARROW", False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert_is_the_rig(write(tmp_path / "b.csv", catman((0, 1, 2))))
    plain = ["time;Force;Torque", *rows(lambda *row: ";".join(map(str, row)).replace(".", ","))]
    assert_is_the_rig(write(tmp_path / "c.csv", plain))
    with pytest.raises(UserError, match="needs the package pyarrow"):
        read_recording(tmp_path / "a.parquet")


@pytest.mark.parametrize("seed", range(20))
def test_arrow_and_the_csv_module_agree(seed):
    rng = np.random.default_rng(seed)
    separator, decimal = [(",", "."), (";", ","), ("\t", ","), ("|", ".")][seed % 4]
    forms = ["{:.3f}", "{:+.5e}", " {:.0f}", '"{:.2f}"', "{!s}", "", "NaN"]
    lines = [
        separator.join([f"{i}", *(rng.choice(forms).format(v).replace(".", decimal) for v in rng.normal(0, 50, 3))])
        for i in range(100)
    ]
    dialect, text = sniff(lines, "a"), "\n".join(lines) + "\n"
    quick, slow = (
        [cells.numbers(c, dialect) for c in way(text, dialect)] for way in (cells._regular, cells._irregular)
    )
    np.testing.assert_array_equal(quick, slow)
