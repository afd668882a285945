"""`predict` into a folder that is in use, or not empty."""

import json
import os

import pytest
from helpers import rows, save, scene, snapshot

import minekeras
from minekeras import UserError
from minekeras.io.outputs import RECORD, output_folder


@pytest.fixture
def again(tmp_path):
    """Predicts two new frames under the same names each time."""
    seeds = iter(range(100))

    def predict():
        for name in ("201", "202"):
            save(tmp_path / f"in/{name}.png", scene(seed := next(seeds), size=(64 + seed, 48))[0])
        return minekeras.predict("segment", tmp_path / "in", tmp_path / "out", True)

    return predict


def test_a_users_own_or_corrected_mask_stays(again, tmp_path):
    own = save(tmp_path / "out/masks/201.png", scene(50)[1])
    content, done = own.read_bytes(), again()
    assert (done.done, done.errors[0].split(": ")[0], own.read_bytes()) == (1, str(own), content)
    own.unlink()
    before = snapshot(tmp_path / "out")
    assert again().errors == []
    assert not before.items() & snapshot(tmp_path / "out").items()
    own.write_bytes(content)
    assert "has been changed" in again().errors[0]
    assert own.read_bytes() == content


@pytest.mark.parametrize("text", ["notes", '{"source": "201.png", "mask": "masks/201.png"}\n'])
def test_rows_that_minekeras_did_not_write_stop_it_at_once(text, again, tmp_path):
    save(tmp_path / "out/masks/201.png", scene(50)[1])
    (tmp_path / "out/results.jsonl").write_text(text)
    before = snapshot(tmp_path / "out")
    with pytest.raises(UserError, match="not replaced"):
        again()
    assert snapshot(tmp_path / "out") == before


@pytest.mark.parametrize("moved", [0, 1, -3600])
def test_without_a_record_the_rows_and_times_show_what_was_written(moved, again, tmp_path):
    again()
    out, earlier = tmp_path / "out", rows(tmp_path / "out")
    (out / RECORD).unlink()
    if moved:  # The user has corrected a mask, or put an old one in its place.
        os.utime(out / "masks/201.png", (0, (out / "results.jsonl").stat().st_mtime + moved))
    mask = (out / "masks/201.png").read_bytes()
    assert again().done == 2 - bool(moved)
    assert ((out / "masks/201.png").read_bytes() == mask) == bool(moved)
    assert list(map(json.loads, (out / "results-000001.jsonl").read_text().splitlines())) == earlier


def test_a_folder_in_use_is_refused(again, tmp_path):
    with output_folder(tmp_path / "out"), pytest.raises(UserError, match="another process"):
        again()
