"""Sites of files, whose rows can be worked out by hand, and sites with mistakes."""

import errno
import json

import numpy as np
import pytest
from commands import refused, released, succeeds
from helpers import save
from monitoring import level_model, logged, threshold_model, write_site
from PIL import Image

import minekeras
from minekeras.deploy.monitor.site import read_site
from minekeras.inference.sinks import RowFile
from minekeras.tasks.detect.predictor import DetectPredictor
from minekeras.tasks.detect.result import as_detections
from minekeras.tasks.segment.predictor import SegmentPredictor

PLANE = {"pixels": [[0, 95.5], [128, 95.5], [128, -0.5], [0, -0.5]], "mm": [[0, 0], [1280, 0], [1280, 960], [0, 960]]}
DOUBT = "blurred: check the lens"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return str(threshold_model(tmp_path_factory.mktemp("models") / "face"))


@pytest.fixture(autouse=True)
def doubts(monkeypatch):
    """A frame without any rock is untrusted."""
    predict = SegmentPredictor.predict

    def doubting(*given):
        return result.withheld(DOUBT) if (result := predict(*given)).mask.all() else result

    monkeypatch.setattr(SegmentPredictor, "predict", doubting)


def face(folder, model, rows, **more):
    """An input of one frame a second, each with so many rows of rock at its top."""
    for number, rock in enumerate(rows):
        save(folder / f"frames/{number}.png", np.where(np.indices((96, 128))[0] < rock, 200, 50).astype(np.uint8))
    given = {"source": "frames", "model": model, "rate": 1, "options": {"trust_check": False}}
    return given | {"measure": {"rock": {"share": "rock"}}} | more


def run(folder, inputs, **rest):
    done = minekeras.monitor(write_site(folder, inputs, **rest))
    return logged(folder)[-done["rows"] :]


def test_values_are_in_the_region_and_in_millimetres_and_null_if_untrusted(tmp_path, model):
    measure = {"rock": {"share": "Rock", "smooth_s": 1 / np.log(2).item()}, "roof": {"top_of": "coal", "profile": 2}}
    region = [[0, 0], [63, 0], [63, 47], [0, 47]]
    rows = run(tmp_path, {"face": face(tmp_path, model, [12, 36, 0, 24], plane=PLANE, region=region, measure=measure)})
    assert [row["values"]["rock"] for row in rows] == [0.25, 0.5, None, 0.5]  # Nothing is smoothed across the gap.
    roof = pytest.approx(840, abs=3)
    assert rows[0]["values"] == {"rock": 0.25, "roof": roof, "roof.at_320": roof, "roof.at_960": None}
    assert (rows[2]["trusted"], rows[2]["reason"], set(rows[2]["values"].values())) == (False, DOUBT, {None})
    (kept,) = (tmp_path / "log/to-label/face/images").iterdir()
    assert kept.name.endswith("Z-blurred.jpg") and np.asarray(Image.open(kept)).max() == 50


@pytest.mark.parametrize(
    ("alarm", "rows", "states"),
    [
        ({}, [10, 60, 0, 60, 10], "-+?+-"),
        ({"for_s": 2}, [60, 60, 10, 60, 60, 60, 10], "-----+-"),
        ({"for_s": 2}, [60, 60, 0, 60, 60, 0, 60], "--?-+?+"),  # Flicker neither stops it coming on nor shows it off.
        ({"hysteresis": 0.2}, [40, 60, 40, 20, 40], "-++--"),
        ({"clear_s": 1}, [60, 10, 60, 10, 10], "++++-"),
    ],
)
def test_alarms_hold_and_are_unknown_without_a_value(tmp_path, model, alarm, rows, states):
    alarms = {"rock": {"value": "face.rock", "above": 0.5, **alarm}}
    found = run(tmp_path, {"face": face(tmp_path, model, rows)}, alarms=alarms)
    assert "".join({True: "+", False: "-", None: "?"}[row["alarms"]["rock"]] for row in found) == states


def test_a_camera_and_a_drum_are_replayed_together_and_a_failure_stops_neither(tmp_path, model):
    times = np.arange(200) / 50
    levels = np.where(times < 2, -3, 3) + np.random.default_rng(0).normal(0, 0.1, (3, 200))
    (tmp_path / "drum").mkdir()
    np.savetxt(tmp_path / "drum/current.csv", np.c_[times, levels.T], "%.3f", ",", header="time,a,b,c", comments="")
    (tmp_path / "private.mp4").write_text("no video")
    drum = {"source": "drum/current.csv", "model": str(level_model(tmp_path / "m")), "options": {"trust_check": False}}
    inputs = {
        "face": face(tmp_path, model, [60] * 7 + [10]),
        "drum": drum | {"measure": {"rock": {"probability": "rock"}}},
        "broken": face(tmp_path, model, [], source="private.mp4"),
    }
    both = [{"value": "face.rock", "above": 0.5}, {"value": "drum.rock", "above": 0.5}]
    done = minekeras.monitor(write_site(tmp_path, inputs, alarms={"both": {"all": both}, "either": {"any": both}}))
    alarms = [row["alarms"] for row in logged(tmp_path) if row["input"] == "face"]
    assert [each["both"] for each in alarms] == [None, False, False, True, True, True, True, None]
    assert [each["either"] for each in alarms] == [True] * 7 + [None]
    (failure,) = (row for row in logged(tmp_path) if row["input"] == "broken")
    assert failure["reason"].startswith("failed") and "private" not in json.dumps(logged(tmp_path))
    assert len(done["errors"]) == 1 and "private.mp4" in done["errors"][0]


def test_counts_and_the_log_go_on_after_a_restart(tmp_path, monkeypatch):
    def lump(_predictor, image):
        top = image[0, 0, 0] * 1.0
        return as_detections(np.array([(10, top, 40, top + 20, 1), (60, top, 80, top + 20, 0)]), ["coal", "gangue"])

    monkeypatch.setattr(DetectPredictor, "predict", lump)
    for top in range(10, 70, 10):
        save(tmp_path / f"belt/{top}.png", np.full((96, 128), top, np.uint8))
    measure = {"lumps": {"count": "gangue", "crossing": [[0, 45], [127, 45]]}}
    belt = {"source": "belt", "model": str(released("detect")[0]), "plane": PLANE, "measure": measure}
    run(tmp_path, {"belt": belt})
    run(tmp_path, {"belt": belt})
    rows = logged(tmp_path)
    assert [row["values"]["lumps"] for row in rows] == [0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2]
    assert rows[3]["crossed"] == [{"measure": "lumps", "label": "gangue", "length_mm": 300, "width_mm": 200}]
    assert rows[-1]["values"] == {"lumps": 2, "lumps.size_mm": 300, "lumps.largest_mm": 300}


def test_the_disk_is_bounded_across_restarts_but_labelled_frames_stay(tmp_path, model):
    inputs, folder = {"face": face(tmp_path, model, [0, 9] * 40, rate=0.1)}, tmp_path / "log/to-label/face/images"
    folder.mkdir(parents=True)
    own = [folder / name for name in ("20200101T000000000Z-dark.jpg", "20200101T000000000Z-dark.json", "mine.jpg")]
    for path in own:
        path.write_text("the user's")
    for _ in range(9):
        run(tmp_path, inputs, keep={"log_gb": 0.0001, "frames_gb": 0.00003})
    assert 50_000 < sum(path.stat().st_size for path in (tmp_path / "log").glob("*.jsonl")) <= 100_000
    assert 4 < len(list(folder.iterdir())) < 12 and all(path.exists() for path in own)


def test_a_full_disk_stops_no_measurement(tmp_path, model, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(RowFile, "write", full)
    done = minekeras.monitor(write_site(tmp_path, {"face": face(tmp_path, model, [9, 9])}))
    assert (done["rows"], done["errors"]) == (2, ["the log cannot be written (No space left on device)"])


def test_a_frame_of_another_size_is_not_measured_with_the_old_plane(tmp_path, model):
    given = face(tmp_path, model, [9], plane=PLANE)
    Image.open(tmp_path / "frames/0.png").resize((256, 192)).save(tmp_path / "frames/1.png")
    assert [row.get("reason") for row in run(tmp_path, {"face": given})] == [
        None,
        "size: the frames are 256x192, and not 128x96",
    ]


def test_a_probability_is_that_of_the_region(tmp_path):
    model, measure = released("texture")[0], {"rock": {"probability": "rock"}}
    given = face(tmp_path, str(model), [30], measure=measure, region=[[10, 20], [73, 20], [73, 83], [10, 83]])
    patch = np.asarray(Image.open(tmp_path / "frames/0.png"))[20:84, 10:74]
    rock = minekeras.load(model, trust_check=False).predict(patch).probabilities["rock"]
    assert run(tmp_path, {"face": given})[0]["values"]["rock"] == pytest.approx(rock, abs=1e-6)


def test_check_map_and_draw_write_no_log(tmp_path, model):
    given = face(tmp_path, model, [9], region=[[20, 20], [100, 20], [100, 80], [20, 80]])
    site = write_site(tmp_path, {"face": given}, alarms={"high": {"value": "face.rock", "above": 0.5}})
    assert "valid" in succeeds("monitor", site, "--check").out
    rows = json.loads(succeeds("monitor", site, "--map", "--json").out)["map"]
    assert [(row["register"], row["quality"]) for row in rows] == [(0, None), (1, 3), (4, 5)]
    succeeds("monitor", site, "--draw", tmp_path / "drawn")
    drawn = np.asarray(Image.open(tmp_path / "drawn/face.jpg"))[..., 1]
    assert drawn[80, 40:80].min() > 100 > drawn[70, 40:80].max() and not (tmp_path / "log").exists()


SITE = """out: log/
inputs:
  face:
    source: rtsp://admin:${SECRET}@127.0.0.1:9/main
    model: MODEL
    measure:
      rock: {share: rock, of: [coal, rock]}
alarms:
  high: {value: face.rock, above: .3}
outputs: {page: 8502}
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "fault"),
    [
        ("measure:", "meassure:", 6, "Did you mean `measure`?"),
        ("share: rock", "share: stone", 7, "classes: rock, coal"),
        ("share: rock, of: [coal, rock]", "top_of: coal", 7, "needs the input's `plane`"),
        ("share: rock, of: [coal, rock]", "probability: rock", 7, "you can measure: share, top_of, bottom_of"),
        ("face.rock", "face.roof", 9, "measured values: face.rock"),
        (".3", "30%", 9, "must be a number"),
        ("above: .3", "above: 0,3", 9, "not a known setting"),
        ("${SECRET}", "${UNSET}", 4, "UNSET is not set"),
        ("rtsp://", "rtps://", 4, "must start with"),
        ("rtsp://", "", 4, "no such file"),
        ("MODEL", "nothing", 5, "no such run folder"),
        ("    measure:", "    model: laser\n    measure:", 6, "twice, first on line 5"),
        ("    model", "\tmodel", 5, "not valid YAML"),
        ("page: 8502", "page: '0.0.0.0:8502'", 10, "needs --token"),
        ("page: 8502", "mqtt: 'mqtt://a:${SECRET}@127.0.0.1/x/#'", 10, "cannot hold #"),
        ("page: 8502", "mqtt: mqtt://a:hunter${SECRET}@127.0.0.1/x", 10, "single quotes"),
        ("{value: face.rock, above: .3}", "&a {all: [*a]}", 9, "nested over the limit"),
    ],
)
def test_a_mistake_is_named_by_its_line_without_the_password(tmp_path, model, monkeypatch, old, new, line, fault):
    monkeypatch.setenv("SECRET", "hunter/2@")
    (site := tmp_path / "site.yaml").write_text(SITE.replace(old, new).replace("MODEL", model))
    with pytest.raises(minekeras.UserError) as caught:
        minekeras.monitor(site, check=True)
    assert f"line {line}:" in str(caught.value) and fault in str(caught.value) and "hunter" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_site_from_windows_takes_any_password(tmp_path, model, monkeypatch, encoding):
    monkeypatch.setenv("SECRET", "a/b@c#%41")
    (path := tmp_path / "site.yaml").write_text(SITE.replace("MODEL", model), encoding, newline="\r\n")
    site = read_site(path)
    assert site.inputs["face"].sources[0].place.password == "a/b@c#%41"
    assert (site.out, str(site.listeners["page"])) == (tmp_path / "log", "127.0.0.1:8502")


def test_a_file_of_the_user_is_not_taken_for_the_log(tmp_path, model):
    (tmp_path / "log").mkdir()
    (tmp_path / "log/totals.json").write_text("{}")
    refused("monitor", write_site(tmp_path, {"face": face(tmp_path, model, [9])}), naming="totals.json")
