"""Several devices and several processes must make the update that one makes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from helpers import command
from servers import free_ports, running, wait_for
from tiny import SMALL, tiny

import minekeras
from minekeras import UserError
from minekeras.tasks import TASKS
from minekeras.training.state import State
from minekeras.training.workers import cluster_members

# A GAN, and a loss over the whole batch. MINEKERAS_EVERY_TASK=1 takes all tasks, at a minute or two each.
COMPARED = list(TASKS) if os.environ.get("MINEKERAS_EVERY_TASK") else ["generate", "segment"]
ONE_THREAD = {"TF_NUM_INTRAOP_THREADS": "1", "OMP_NUM_THREADS": "1"}


def config(cluster, kind="worker", index=0):
    return json.dumps({"cluster": cluster, "task": {"type": kind, "index": index}})


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ("", None),
        (config({"worker": ["a:1"]}), None),
        (config({"worker": ["a:1", "b:1"]}, index=1), (["a:1", "b:1"], 1)),
        (config({"worker": ["a:1"], "chief": ["b:1"]}), (["b:1", "a:1"], 1)),
    ],
)
def test_the_chief_comes_first(text, members, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", text)
    assert cluster_members() == members


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[]",
        config({"worker": ["a:1", "a:1"]}),
        config({"worker": ["a", "b"]}),
        config({"worker": ["a:1", "b:1"]}, index=2),
        config({"worker": ["a:1"], "ps": ["b:1"]}),
    ],
)
def test_a_bad_tf_config_is_refused(text, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(UserError, match="TF_CONFIG: "):
        cluster_members()


def test_no_port_is_opened_unasked(monkeypatch, tmp_path):
    monkeypatch.setenv("TF_CONFIG", config({"worker": [f"127.0.0.1:{port}" for port in free_ports(2)]}))
    with pytest.raises(UserError, match="--open-port"):
        minekeras.train("segment", tmp_path, tmp_path / "run")


@contextmanager
def workers(*commands):
    cluster = {"worker": [f"127.0.0.1:{port}" for port in free_ports(len(commands))]}
    with ExitStack() as stack:
        settings = [os.environ | ONE_THREAD | {"TF_CONFIG": config(cluster, index=i)} for i in range(len(commands))]
        yield [
            stack.enter_context(running(each, env=env, stderr=subprocess.PIPE, text=True))
            for each, env in zip(commands, settings, strict=True)
        ]


def ended(processes, status=0):
    logs = [process.communicate(timeout=300)[1] for process in processes]
    assert [process.returncode for process in processes] == [status] * len(processes), logs
    return logs


@pytest.mark.system
def test_two_workers_and_two_devices_update_as_one_does(tmp_path):
    jobs = {}
    for task in COMPARED:
        data = minekeras.simulate(task, tmp_path / task, count=8, **SMALL[task])
        uneven = {"epochs": 1, "batch_size": 5, "precision": "float32"}
        jobs[task] = [task, str(data), tiny(task) | uneven]

    def member(out, tasks, cpus=1):
        (tmp_path / f"{out}.json").write_text(json.dumps({task: jobs[task] for task in tasks}))
        return [sys.executable, Path(__file__).with_name("member.py"), tmp_path / f"{out}.json", tmp_path / out, cpus]

    def variables(out, task, replica=0):
        with np.load(tmp_path / out / f"{task}.{replica}.npz") as file:
            return dict(file)

    mirrored = COMPARED if len(COMPARED) > 2 else COMPARED[:1]
    with workers(member("one", COMPARED)) as one, workers(member("devices", mirrored, 2)) as devices:
        ended(one + devices)
    with workers(member("chief", COMPARED), member("other", COMPARED)) as both:
        ended(both)
    assert not any(path.is_dir() for path in (tmp_path / "other").iterdir())
    pairs = [(task, variables("chief", task), variables("other", task)) for task in COMPARED]
    pairs += [(task, variables("devices", task), variables("devices", task, 1)) for task in mirrored]
    for task, first, second in pairs:
        np.testing.assert_equal(list(first.values()), list(second.values()))
        alone = variables("one", task)
        for kind in ("momentum", "kernel"):  # Adam's momentum is the gradient, whose scale the weights do not show.
            mine, wanted = (
                np.concatenate([array.ravel() for name, array in each.items() if name.endswith(kind)])
                for each in (first, alone)
            )
            assert np.linalg.norm(mine - wanted) < 2e-3 * np.linalg.norm(wanted), (task, kind)


@pytest.mark.system
def test_a_run_outlives_a_dead_worker_and_stops_on_ctrl_c_in_any(tmp_path):
    data, run = (
        minekeras.simulate("enhance", tmp_path / "data", count=4, **SMALL["enhance"]),
        tmp_path / "run",
    )

    def train(out, *flags):
        return command(
            "train", "enhance", data, "--out", out, "--model", "gamma", "--batch-size", 2, "--open-port", *flags
        )

    with workers(train(run, "--minutes", 1), train(tmp_path / "unused")) as (chief, other):
        wait_for(lambda: (run / "history.csv").exists(), 300)
        other.kill()
        assert ended([chief], 2)[0].splitlines()[-1].endswith("Start all again with --resume")
    before = State.load(run / "resume.npz")
    with workers(train(run, "--resume"), train(tmp_path / "unused")) as (chief, other):
        wait_for(lambda: (run / "history.csv").read_text().count("\n") > len(before.history) + 1, 300)
        other.send_signal(signal.SIGINT)
        ended([chief, other], 130)
    after = State.load(run / "resume.npz")
    assert after.history[: len(before.history)] == before.history
    assert after.step > before.step
    assert minekeras.load(run).manifest.status == "interrupted"
    assert not (tmp_path / "unused").exists()
