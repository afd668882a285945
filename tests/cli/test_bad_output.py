"""Every command that writes, on a disk that is full or read-only."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from commands import TOOLS, briefly, copied, each_task, flags, inputs, refused, released, succeeds
from helpers import rows, snapshot
from tiny import SMALL

from minekeras.tasks import TASKS

resource = pytest.importorskip("resource")
_EACH = "import json, sys; from minekeras.cli.main import main; print([main(each) for each in json.load(sys.stdin)])"


@contextmanager
def room_for(size):
    """No file can grow past `size` bytes. Python must write no bytecode meanwhile: it would keep the cut-off files."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def writers(task):
    """Commands that lack only their output folder."""
    yield "simulate", task, "--count", 1, *flags(SMALL[task])
    yield "predict", released(task)[0], *inputs(task), "--out"
    yield from ((name, *inputs(task), "--out") for name in TOOLS if TOOLS[name] == task)


def whole_files(folder):
    return {path.relative_to(folder): content for path, content in snapshot(folder).items()}


@each_task
def test_a_full_disk_is_named_and_leaves_only_whole_files(task, tmp_path):
    for command in writers(task):
        succeeds(*command, ample := tmp_path / command[0] / "ample")
        whole = whole_files(ample)
        with room_for(max(map(len, whole.values())) // 2):
            refused(*command, full := ample.with_name("full"), naming=full)
        left = whole_files(full)
        if left.pop(results := (full / "results.jsonl").relative_to(full), None) is not None:
            assert rows(full) == rows(ample)[: len(rows(full))]
        assert left.items() <= whole.items()

        with room_for(9):  # What was there before is not spoilt, though the rows begin anew.
            refused(*command, ample, "--force", naming=ample)
        assert {**whole_files(ample), results: None} == {**whole, results: None}


@pytest.mark.parametrize("format", ["onnx", pytest.param("savedmodel", marks=pytest.mark.system)])
def test_an_export_to_a_full_disk_leaves_nothing(format, tmp_path):
    with room_for(4000):
        refused("export", released("texture")[0], "--format", format, "--out", tmp_path / "out", naming=os.sep)
    assert not (tmp_path / "out").exists()


@pytest.mark.system
def test_a_run_survives_a_full_disk(tmp_path):
    (model, data), kept = released("texture"), ("model.keras", "model.onnx", "resume.npz")
    command = "train", "texture", data, "--out", (run := copied(model, tmp_path)), "--resume", "--epochs", 101
    with room_for(40_000):
        refused(*command, naming=run)
    assert all((run / name).read_bytes() == (model / name).read_bytes() for name in kept)
    assert json.loads(succeeds(*command, "--json").out)["status"] == "finished"


@pytest.mark.system
def test_a_read_only_disk(tmp_path):
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if unprivileged and not shutil.which("setpriv"):
        pytest.skip("root can write anywhere")
    (locked := tmp_path / "locked").mkdir(0o555)
    commands = [command for task in TASKS for command in writers(task)]
    model, data = released("texture")
    commands += [
        ("train", "texture", data, *briefly("texture"), "--out"),
        ("export", model, "--format", "onnx", "--out"),
    ]
    lines = [[*map(str, command), str(out)] for command in commands for out in (locked, locked / "new")]
    child = [*unprivileged, sys.executable, "-c", _EACH]
    done = subprocess.run(child, input=json.dumps(lines), capture_output=True, text=True)
    assert done.stdout == f"{[2] * len(lines)}\n", done.stderr
    errors = [line for line in done.stderr.splitlines() if line.startswith("error")]
    assert [str(locked) in line and line.endswith("Permission denied") for line in errors] == [True] * len(lines)
    assert "Traceback" not in done.stderr
