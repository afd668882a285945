import datetime as dt

import numpy as np
import openpyxl
import pytest
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

import minekeras
from minekeras import UserError
from minekeras.io.signals import tables
from minekeras.io.signals.recording import Reading, read_recording
from minekeras.io.signals.spans import read_spans

TIMES = np.arange(500) / 50
VALUES = np.random.default_rng(0).normal(0, 900, (500, 2)).round(2)
BEFORE_MIDNIGHT = dt.datetime(2024, 1, 2, 23, 59, 55)


def table(header="time,ax,ay", time=lambda t: f"{t:.2f}", number=lambda v: f"{v:.2f}", sep=",", end=""):
    rows = (sep.join([time(t), *map(number, row)]) + end for t, row in zip(TIMES, VALUES, strict=True))
    return "\n".join([header, *rows]) + "\n"


def one_channel(header):
    return "\n".join([header, *(f"{t:.2f},{v:.2f}" for t, v in zip(TIMES, VALUES[:, 0], strict=True))])


def clock(layout):
    return lambda t: (BEFORE_MIDNIGHT + dt.timedelta(seconds=t)).strftime(layout)


def comma(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def read(path, text=None, encoding="utf-8", **options):
    if text is not None:
        path.write_bytes(text.encode(encoding))
    return read_recording(path, Reading.from_options(options)).sensors


def assert_is_the_table(sensors, channels=("ax", "ay")):
    (sensor,) = sensors
    assert (sensor.channels, sensor.timeline.rate, len(sensor.timeline.firsts)) == (list(channels), 50, 1)
    np.testing.assert_allclose(sensor.values, VALUES, rtol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table().replace("-", "\u2212"),
        table().replace("\n", "\r\n"),
        table().replace("\n", "\r"),
        table().replace("\n", "\n\n"),
        table("Rig 4, shift B\nDate:,2024-01-02\nGain,10\n,,\nTime,ax,ay\ns,g,g") + ",,\nEnd of data\n",
        table("time,ax,ay,", end=","),
        table("time,ax,ay,event", end=",").replace(",\n9.00", ",pick change\n9.00"),
        table("time,ax,ay,status", end=",ok"),
        table("time;ax;ay", comma, comma, ";"),
        table("time\tax\tay", comma, comma, "\t"),
        table(number=lambda v: f'"{v:,.2f}"'),
        *(table("time;ax;ay", comma, lambda v, gap=gap: comma(v).replace(".", gap), ";") for gap in " \xa0\u202f'"),
        table("# Time [s]   ax   ay", lambda t: f"{t:8.2f}", sep="   "),
        table("time, ax, ay", sep=", "),
        table("time_ms,ax,ay", lambda t: f"{t * 1000:.0f}"),
        table("t,ax,ay\n[ms],[g],[g]", lambda t: f"{t * 1000:.0f}"),
        table("timestamp,ax,ay", lambda t: f"{1.7e12 + t * 1000:.0f}"),
        table(",time,ax,ay", lambda t: f"{t * 50:.0f},{t:.2f}"),
        table("Sampling rate [Hz]:,50\nsample,ax,ay", lambda t: f"{t * 50:.0f}"),
        table(time=clock("%Y-%m-%dT%H:%M:%S.%fZ")),
        table(time=clock("%H:%M:%S.%f")),
        table(time=clock("%m/%d/%Y %I:%M:%S.%f %p")),
        table("date,time,ax,ay", clock("%d.%m.%Y,%H:%M:%S.%f")),
        table(time=clock("%Y-%m-%d %H:%M:%S")),
        table().replace("\n5.00,", "\ntime,ax,ay\n5.00,"),
    ],
    ids=lambda text: repr(text[:50]),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, monkeypatch, text):
    monkeypatch.setattr(tables, "_BLOCK", 300)  # Several blocks.
    assert_is_the_table(read(tmp_path / "a.csv", text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_encodings(tmp_path, encoding):
    text = table("采煤机截割试验记录,第一工作面\n时间,水平振动,垂直振动")
    assert_is_the_table(read(tmp_path / "a.csv", text, encoding), ["水平振动", "垂直振动"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("time,ax,ay\n", "no rows of numbers"),
        (table("count,ax,ay", lambda t: "7"), "Pass --rate"),
        (table(time=lambda t: f"{t * 1000:.0f}"), "no unit of time"),
        (table(time=lambda t: f"{45000 + t / 86400:.10f}"), "no unit of time"),
        (table().replace("\n0.00,", "\n,"), "line 2, column 1: '' is not a time"),
        (table(number=lambda v: f"({-v:.2f})" if v < 0 else f"{v:.2f}"), "is not a number"),
        (table(time=lambda t: f"{t % 6:.2f}"), "runs backwards at sample 301"),
        (table().replace(f"{VALUES[7, 1]:.2f}", "1O.5"), "line 9, column 3: '1O.5' is not a number"),
        (table().replace("\n9.00,", "\nnoon,"), "line 452, column 1: 'noon' is not a time"),
        (table().replace("\n9.00,", "\n9.00,1,"), "line 452"),
        (one_channel("time,ax").replace("\n0.00,", "\n#REF!,"), "line 2, column 1: '#REF!' is not a time"),
        (one_channel("time,ax\ns,g").replace("\n0.00,", "\n,"), "line 3, column 1: '' is not a time"),
        (one_channel("time,ax").replace("\n0.04,", "\nlost,"), "line 4, column 1: 'lost' is not a time"),
        (one_channel("").replace("\n0.00,", "\n0.0O,"), "line 2, column 1: '0.0O' is not a time"),
        (table("time,ax,AX"), "two columns of the same name"),
        ('ax,ay\n"1,234","2,345"\n"3,456","4,567"\n', "decimal comma or a thousands comma"),
    ],
    ids=lambda text: repr(text[:40]),
)
def test_an_unclear_table_gets_a_message(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path / "a.csv", text)


def test_the_file_s_rate_wins_unless_its_sensor_is_named(tmp_path):
    assert read(tmp_path / "a.csv", table(), rate=["7"])[0].timeline.rate == 50
    assert read(tmp_path / "a.csv", rate=["A=7"])[0].timeline.rate == 7
    (sensor,) = read(tmp_path / "b.csv", "load\n1,5\n2,25\n-3\n", rate=["7"])
    assert (sensor.values.ravel().tolist(), sensor.timeline.rate) == ([1.5, 2.25, -3], 7)


def test_columns_are_renamed_and_chosen(tmp_path):
    dirty = table().replace(f"{VALUES[7, 0]:.2f}", "overload")
    with pytest.raises(UserError, match="no column or sensor named az"):
        read(tmp_path / "a.csv", dirty, columns=["ay", "az"])
    (sensor,) = read(tmp_path / "a.csv", rename=["AY=up"], columns=["Up"])
    assert sensor.channels == ["up"]
    np.testing.assert_allclose(sensor.values[:, 0], VALUES[:, 1], rtol=1e-6)


def test_a_column_filled_every_few_rows_is_a_slower_sensor(tmp_path):
    text = "time,fast,slow\n" + "".join(f"{i / 100},{i % 7},{'' if i % 10 else i % 3}\n" for i in range(300))
    assert [(s.channels, s.timeline.rate, len(s.values)) for s in read(tmp_path / "a.csv", text)] == [
        (["fast"], 100, 300),
        (["slow"], 10, 30),
    ]


@pytest.mark.parametrize("filled", [lambda i: i % 10 == 3, lambda i: i % 3 > 0, lambda i: i == 250])
def test_the_first_column_may_be_mostly_empty(tmp_path, filled):
    text = "slow,time,fast\n" + "".join(f"{i % 3 if filled(i) else ''},{i / 100},{i % 7}\n" for i in range(300))
    (sensor,) = read(tmp_path / "a.csv", text, columns=["fast"])
    assert (sensor.values.ravel().tolist(), sensor.timeline.rate) == ([i % 7 for i in range(300)], 100)


@pytest.mark.parametrize("filling", ["", "\0" * 100])
def test_a_last_line_that_was_cut_off_is_left_out(tmp_path, filling):
    text = "\n".join(table().splitlines()[:31])
    assert len(read(tmp_path / "a.csv", text)[0].values) == 30
    for end in range(text.rindex("\n") + 1, len(text)):
        np.testing.assert_allclose(read(tmp_path / "a.csv", text[:end] + filling)[0].values, VALUES[:29], rtol=1e-6)


def test_a_header_may_be_half_numbers(tmp_path):
    (sensor,) = read(tmp_path / "a.csv", one_channel("Scope,DSO-X\nseconds,1"))
    assert (sensor.channels, len(sensor.values)) == (["1"], 500)


@pytest.mark.parametrize("row", ['0.5,"1,200",coal', "0,5;1.200;coal", "0,5;1\xa0200,0;coal"])
def test_spans_may_mark_their_thousands(tmp_path, row):
    (tmp_path / "a.csv").write_text(table())
    (tmp_path / "spans.csv").write_text(row[-5].join(["start", "end", "label\n"]) + row, encoding="utf-8")
    assert read_spans(tmp_path / "spans.csv")[0].seconds(read_recording(tmp_path / "a.csv")) == (0.5, 1200)


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    for row in [["A title"], [], ["Time (s)", "ax", "ay"], *np.c_[TIMES, VALUES].tolist()]:
        book.active.append(row)
    book.create_sheet("notes").append(["wet floor"])
    book.save(tmp_path / "a.xlsx")
    assert_is_the_table(read(tmp_path / "a.xlsx"))


@pytest.mark.parametrize(
    ("content", "channels"),
    [
        ({"t": TIMES, "ax": VALUES[:, 0], "ay": VALUES[:, 1]}, ["ax", "ay"]),
        ({"run": {"Fs": 50, "data": VALUES.T}}, ["ch1", "ch2"]),
        ({"imu": np.c_[TIMES, VALUES]}, ["ch1", "ch2"]),
    ],
)
def test_matlab_files(tmp_path, content, channels):
    savemat(tmp_path / "a.mat", content)
    assert_is_the_table(read(tmp_path / "a.mat"), channels)


def test_a_matlab_file_that_crashes_scipy_is_named_and_the_next_is_read(tmp_path):
    savemat(tmp_path / "good.mat", {"imu": np.c_[TIMES, VALUES]})
    content = (tmp_path / "good.mat").read_bytes()
    (tmp_path / "bad.mat").write_bytes(content.replace(b"imu\0\x09", b"imu\0\x00"))  # Its numbers are of no type.
    with pytest.raises(UserError, match=r"bad\.mat: cannot be read"):
        read(tmp_path / "bad.mat")
    assert_is_the_table(read(tmp_path / "good.mat"), ["ch1", "ch2"])


def test_tdms_files(tmp_path):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        timing = {"wf_increment": 0.02}
        writer.write_segment(
            [ChannelObject("g", n, v.copy(), timing) for n, v in zip(("ax", "ay"), VALUES.T, strict=True)]
        )
    assert_is_the_table(read(tmp_path / "a.tdms"))


def test_sensors_are_aligned_by_their_clocks(tmp_path):
    (tmp_path / "a.csv").write_text(table(time=clock("%Y-%m-%d %H:%M:%S.%f")))
    (tmp_path / "b.csv").write_text(table(time=lambda t: clock("%H:%M:%S.%f")(t + 6.5)))
    soundfile.write(tmp_path / "c.wav", np.zeros(8000), 800)
    assert [sensor.timeline.start for sensor in read(tmp_path)] == pytest.approx([0, 6.5, 0], abs=1e-6)
    (tmp_path / "b.csv").write_text(table(time=lambda t: clock("%H:%M:%S.%f")(t + 3600)))
    with pytest.raises(UserError, match="--no-clocks"):
        read(tmp_path)
    assert [sensor.timeline.start for sensor in read(tmp_path, clocks=False)] == [0, 0, 0]


@pytest.mark.parametrize("suffix", [".wav", ".mat", ".tdms", ".lvm", ".xlsx", ".csv", ".png", ".h5", ".parquet"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"broken{suffix}").write_bytes(bytes(range(256)))
    with pytest.raises(UserError, match=f"broken{suffix}"):
        read(tmp_path / f"broken{suffix}")


@pytest.mark.parametrize(
    ("name", "channels", "samples", "rate"),
    [
        ("lvm_short.lvm", 2, 10, 25_600),
        ("lvm_multi_time_column.lvm", 2, 3, 51_200),
        ("tdms_big_endian.tdms", 2, 3500, 1000),
        ("csv_kistler_dynoware.csv", 3, 75_001, 1000),
        ("csv_gbk_title_rows.csv", 23, 1497, 33),
        ("csv_comma_twin_quoted.csv", 13, 232, 100),
        ("csv_clock_time.csv", 18, 61, pytest.approx(9.3, abs=0.1)),
        ("txt_epoch_bursty.txt", 6, 1082, pytest.approx(108, abs=0.5)),
        ("mat_v5_matrix.mat", 6, 394, 50),
        ("wav_16bit_drilling.wav", 1, 96_000, 32_000),
    ],
)
def test_real_loggers(real_data, name, channels, samples, rate):
    (sensor,) = minekeras.check("cutting", real_data / "loggers" / name, rate=33)["sensors"]
    assert (len(sensor["channels"]), sensor["samples"], sensor["rate"], sensor["gaps"]) == (channels, samples, rate, 0)


def test_one_log_in_two_locales(real_data):
    names = ("csv_semicolon_decimal_comma_quoted.csv", "csv_comma_twin_quoted.csv")
    np.testing.assert_array_equal(*(read(real_data / "loggers" / name)[0].values for name in names))
