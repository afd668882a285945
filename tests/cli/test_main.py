import json
import subprocess
import sys

import pytest
from helpers import run_command

from minekeras.cli.main import main


@pytest.mark.parametrize("name", ["demo", "simulate", "check", "train", "evaluate", "predict", "benchmark"])
def test_help_imports_nothing_heavy(name):
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "minekeras", name, "--help"], capture_output=True)
    assert done.stdout.startswith(f"usage: minekeras {name}".encode())
    assert b"numpy" not in done.stderr


def test_json_is_all_that_stdout_holds(trained, scenes):
    scores = json.loads(run_command("evaluate", trained.path, scenes, "--json").stdout)
    assert scores.keys() >= {"miou", "mpa", "split", "n"}


def test_text_output(scenes, capsys):
    assert main(["check", "segment", str(scenes)]) == 0
    text = capsys.readouterr().out
    assert "\nclasses: background, coal, rock\n" in text
    assert "\nsplits:\n  train:\n    n: 16\n" in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required"),
        ("check mine {tmp}", "unknown task 'mine'"),
        ("check segment {tmp}", "no usable labelled samples"),
        ("check segment {tmp}/gone", "gone: no such file"),
        ("train segment {tmp} --out {tmp}/run --epochs many", "invalid int"),
        ("predict {tmp} x.png --out {tmp}/out", "not a run folder"),
        ("predict {run} {tmp} --out {tmp}/out", "holds no file"),
        ("predict {run} ftp://me:secret@127.0.0.1/1 --out {tmp}/out", "error: ftp://127.0.0.1/...: must start with"),
        ("simulate segment {run}", "not empty"),
        ("simulate segment {run}/model.onnx/inside", "model.onnx"),
    ],
)
def test_a_mistake_gets_one_message(trained, tmp_path, capsys, line, message):
    assert main([word.format(tmp=tmp_path, run=trained.path) for word in line.split()]) == 2
    out, err = capsys.readouterr()
    assert (out, len(err.splitlines())) == ("", 1)
    assert message in err


@pytest.mark.parametrize(
    "words",
    [
        ["evaluate", "rtsp://a:hunter2@127.0.0.1/hunter2", "x"],
        ["predict", "segment", "--out", "o", "--mqt=mqtt://a:my hunter2@127.0.0.1"],
        ["check", "segment", "https://127.0.0.1/data?jwt=hunter2"],
    ],
)
def test_a_url_in_the_wrong_place_keeps_its_secrets(words, capsys):
    assert main(words) == 2
    assert "hunter2" not in capsys.readouterr().err
