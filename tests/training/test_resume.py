import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import TINY, command, scene

import minekeras
from minekeras.networks import onednn
from minekeras.training.state import State

FLAGS = [text for name, value in TINY.items() for text in (f"--{name.replace('_', '-')}", value)]


def start_training(scenes, out, *budget):
    """A training process that has passed its first checkpoint."""
    process = subprocess.Popen(
        command("train", "segment", scenes, "--out", out, *FLAGS, *budget),
        stderr=subprocess.PIPE,
        env=os.environ | {"TF_ENABLE_ONEDNN_OPTS": str(int(onednn.is_on()))},  # The kernels of this process.
    )
    deadline = time.monotonic() + 120
    while not (out / "history.csv").exists():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)
    return process


def test_a_killed_run_resumes_to_the_same_weights(trained, scenes, tmp_path):
    process = start_training(scenes, tmp_path, "--epochs", 60)
    process.kill()
    process.communicate()
    expected = State.load(trained.path / "resume.npz")
    assert 0 < State.load(tmp_path / "resume.npz").step < expected.step

    minekeras.train("segment", scenes, tmp_path, resume=True)
    found = State.load(tmp_path / "resume.npz")
    assert [row["step"] for row in found.history] == [row["step"] for row in expected.history]
    for mine, theirs in zip(found.variables, expected.variables, strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-5)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_leaves_a_usable_model_and_no_log_noise(scenes, tmp_path):
    process = start_training(scenes, tmp_path, "--minutes", 0.5)
    process.send_signal(signal.SIGINT)
    log = process.communicate(timeout=120)[1].decode()
    assert process.returncode == 130
    assert " on CPU" in log or " on GPU" in log
    assert all(line.startswith(("train", "14 samples", "saving")) for line in log.splitlines() if line), log
    model = minekeras.load(tmp_path)
    assert (model.manifest.status, model.predict(scene(0)[0]).mask.shape) == ("interrupted", (48, 64))


def test_resuming_keeps_the_spent_budget_and_a_better_best(trained, scenes, tmp_path):
    import keras

    run = shutil.copytree(trained.path, tmp_path / "run")
    before = State.load(run / "resume.npz")
    before.seconds, before.best_score = 3599.0, 2.0
    before.save(run / "resume.npz")
    minekeras.train("segment", scenes, run, resume=True, minutes=60)
    after = State.load(run / "resume.npz")
    assert after.step > before.step
    assert 3600 <= after.seconds < 3660
    for kept, best in zip(keras.saving.load_model(run / "model.keras").get_weights(), before.best_weights, strict=True):
        np.testing.assert_array_equal(kept, best)
