import shutil
import subprocess
import sys

import pytest
from helpers import snapshot
from hypothesis import given
from hypothesis import strategies as st

import minekeras
from minekeras import UserError
from minekeras.io.outputs import RECORD, output_folder
from minekeras.io.writing import write_bytes


def contents(folder):
    return {path.relative_to(folder).as_posix(): content for path, content in snapshot(folder).items()}


@given(st.lists(st.tuples(st.sampled_from(["command", "user", "delete"]), st.sampled_from(["a", "sub/b"])), max_size=9))
def test_a_command_replaces_its_own_files_and_never_the_users(tmp_path_factory, steps):
    out, expected = tmp_path_factory.mktemp("out"), {}
    for number, (who, name) in enumerate(steps):
        content = f"{who:8}{number}".encode()  # All have one size, and nearly one time.
        if who == "delete":
            (out / name).unlink(missing_ok=True)
            expected.pop(name, None)
        elif who == "command" and expected.get(name, b"").startswith(b"user"):
            with pytest.raises(UserError, match="not replaced"), output_folder(out, True):
                write_bytes(out / name, content)
        elif who == "command":
            with output_folder(out, True):
                write_bytes(out / name, content)
            expected[name] = content
        else:
            write_bytes(out / name, content)
            expected[name] = content
        assert contents(out) == expected


def test_the_record_survives_a_copy_and_a_cut_line_and_stays_short(tmp_path):
    with output_folder(tmp_path / "a"):
        for number in range(200):
            write_bytes(tmp_path / "a/file", b"%d" % number)
    out = shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile)
    with (out / RECORD).open("a") as record:
        record.write('\n["fi')
    with output_folder(out, True):
        write_bytes(out / "file", b"new")
    assert contents(out) == {"file": b"new"}
    assert (out / RECORD).read_text().count("\n") == 3


def test_a_second_command_is_refused_and_a_killed_one_is_cleared_up(tmp_path):
    code = """
import sys, pathlib
from minekeras.io.outputs import output_folder
from minekeras.io.writing import atomic
with output_folder(sys.argv[1], True) as folder, folder.staging() as scratch, atomic(folder.path / "sub/a") as half:
    print(half.write_text("half"), (scratch / "b").write_text("b"), flush=True)
    input()
"""
    (tmp_path / "sub").mkdir()
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdin=-1, stdout=-1) as first:
        first.stdout.readline()
        before = contents(tmp_path)
        with pytest.raises(UserError, match="another process"), output_folder(tmp_path, True):
            pass
        assert contents(tmp_path) == before
        assert len(before) == 3
        first.kill()
    with output_folder(tmp_path / "other"):
        (tmp_path / "other/.minekeras-busy").touch()
        with output_folder(tmp_path, True):
            pass
    assert contents(tmp_path) == {"other/.minekeras-busy": b""}


def test_staged_files_move_in_all_or_not_at_all(tmp_path):
    def stage(content, *names):
        with output_folder(tmp_path, True) as folder, folder.staging("a", [tmp_path / "old"]) as scratch:
            for name in names:
                write_bytes(scratch / name, content)

    stage(b"1", "a", "b", "old/c", "old/d")
    (tmp_path / "old/d").write_bytes(b"mine")
    with pytest.raises(UserError, match="d: has been changed"):
        stage(b"2", "a", "b", "old/d")
    assert contents(tmp_path) == {"a": b"1", "b": b"1", "old/c": b"1", "old/d": b"mine"}
    stage(b"2", "a")
    assert contents(tmp_path) == {"a": b"2", "b": b"1", "old/d": b"mine"}


def test_a_command_that_fails_at_once_leaves_no_folder(tmp_path):
    with pytest.raises(KeyError), output_folder(tmp_path / "a/b"):
        raise KeyError
    assert not list(tmp_path.iterdir())


def test_simulate_keeps_a_corrected_mask_with_its_image(tmp_path):
    minekeras.simulate("segment", tmp_path, 2)
    minekeras.simulate("segment", tmp_path, 2, seed=1, force=True)
    for mask in list((tmp_path / "masks").iterdir()):
        mask.write_bytes(b"corrected")
    before = snapshot(tmp_path)
    with pytest.raises(UserError, match="has been changed"):
        minekeras.simulate("segment", tmp_path, 2, force=True)
    assert snapshot(tmp_path) == before
