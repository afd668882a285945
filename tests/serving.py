"""Servers for tests: the real command, on a free port of loopback."""

import base64
import io
import os
import re
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import requests
import uvicorn
from helpers import TONES, command, signals, write_signals
from PIL import Image

from minekeras.deploy.server.app import make_app
from minekeras.deploy.server.models import open_models
from minekeras.deploy.server.work import Limits
from minekeras.runs.manifest import Manifest
from minekeras.tasks import task_spec


class Client(requests.Session):
    """Takes paths instead of URLs."""

    def __init__(self, port, log=None):
        super().__init__()
        self.port, self.url, self.log, self.trust_env = port, f"http://127.0.0.1:{port}", log, False

    def request(self, method, path, **options):
        return super().request(method, self.url + path, timeout=60, **options)


@contextmanager
def serving(*arguments, **environment):
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as file:
        variables = os.environ | {"MINEKERAS_TOKEN": ""} | environment
        server = subprocess.Popen(command("serve", *arguments, "--port", 0), stdout=file, stderr=file, env=variables)
        try:
            while not (found := re.search(r"http://127.0.0.1:(\d+)/", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.05)
            with Client(int(found[1]), log) as client:
                yield client
            assert server.poll() is None and "Traceback" not in log.read_text(), log.read_text()
        finally:
            server.kill()
            server.wait()


@contextmanager
def serving_here(model, limits=None, token=None, **options):
    """A server in a thread of this process, so that a test can patch it."""
    app = make_app(open_models(model, None, options), limits or Limits(2**22, 10**6, 1, 1), token, "127.0.0.1")
    server = uvicorn.Server(uvicorn.Config(app, http="h11", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener, Client(listener.getsockname()[1]) as client:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield client
        finally:
            server.should_exit = True
            thread.join()


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def decoded(url):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(";base64,")[2], validate=True))))


def b64(content):
    return {"b64": base64.b64encode(content).decode()}


def refusal(response, status):
    """The message of an error that has TensorFlow Serving's shape."""
    assert (response.status_code, list(response.json())) == (status, ["error"]), response.text
    return response.json()["error"]


def untrained_listener(root):
    """A `cutting` run named "drum" whose logits are sums of its sensors' means, and one of its recordings."""
    for seed, label in enumerate(TONES):
        recording = write_signals(root / "data" / label / "run", signals(label, 12, seed))
    spec = task_spec("cutting")
    task, settings = spec.task(), spec.model("lite").settings
    dataset = task.scan(root / "data", list, {})
    plan = task.plan(dataset.splits["all"], dataset, "lite", settings)
    (run := root / "drum").mkdir()
    Manifest("cutting", "lite", dataset.classes, plan, settings, labels=dataset.labels).write(run / "manifest.json")
    graph = """
        <ir_version: 8, opset_import: ["": 13]>
        drum (float[N, 256, 2] sensor1, float[N, 16, 1] sensor2) => (float[N, 2] logits) {
            fast = ReduceMean<axes = [1], keepdims = 0>(sensor1)
            slow = ReduceMean<axes = [1], keepdims = 0>(sensor2)
            logits = Add(fast, slow)
        }"""
    onnx.save(onnx.parser.parse_model(graph), run / "model.onnx")
    return run, recording
