import json
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest
import uvicorn
from helpers import scene
from PIL import Image
from serving import b64, encoded, refusal, serving, serving_here

import minekeras
from minekeras import UserError
from minekeras.deploy.server import work
from minekeras.deploy.server.models import open_models
from minekeras.inference.engine import OnnxNetwork
from minekeras.io.limits import TooLarge
from minekeras.runs.folder import STARTERS
from minekeras.tasks.texture.predictor import TexturePredictor

PNG = encoded(scene(0)[0])
UPLOAD = "/v1/models/texture:upload"


def test_a_token_from_the_environment_guards_the_models_and_stays_out_of_the_log(tmp_path):
    for absent in ("tensorflow", "keras", "matplotlib", "sklearn"):  # As in the prediction-only install.
        (tmp_path / f"{absent}.py").write_text("raise ModuleNotFoundError")
    with serving("texture", MINEKERAS_TOKEN="open-sesame", PYTHONPATH=str(tmp_path)) as server:
        for wrong in ("", "Bearer", "Bearer open", "Basic open-sesame", "Bearer \xe9"):
            refusal(server.post(f"{UPLOAD}?token=open-sesame", data=PNG, headers={"Authorization": wrong}), 401)
        for path in ("/metrics", "/v1/models", "/v1/models/texture", "/v1/models/absent"):
            refusal(server.get(path), 401)
        for path in ("/", "/health", "/docs", "/openapi.json"):
            answer = server.get(path)
            assert answer.ok and "texture" not in answer.text and "sesame" not in answer.text
        right = {"Authorization": "Bearer open-sesame", "Host": "plant.example"}
        assert server.post(f"{UPLOAD}?pictures=all", data=PNG, headers=right).json()["label"]
        assert "sesame" not in server.log.read_text()


@pytest.mark.parametrize(
    ("models", "options", "cause"),
    [
        ("texture", {"host": "0.0.0.0"}, "needs --token"),
        ("texture", {"host": "", "token": ""}, "needs --token"),
        ("texture", {"token": "two words"}, "without spaces"),
        ("texture", {"max_queue": -1}, "--max-queue must be"),
        ("texture", {"smooth": 1}, "no option --smooth"),
        ("texture", {"names": "a:b"}, "in a URL"),
        ("texture", {"names": "a,b"}, "one name for each"),
        (["texture", STARTERS / "texture"], {}, "two models would be named texture"),
        ([], {}, "at least one"),
    ],
)
def test_a_mistake_stops_the_server_from_starting(models, options, cause, monkeypatch):
    monkeypatch.delenv("MINEKERAS_TOKEN", raising=False)
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: pytest.fail("it started"))
    with pytest.raises(UserError, match=cause):
        minekeras.serve(models, port=0, **options)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(UserError, match="cannot listen on port"):
        minekeras.serve("texture", port=other.getsockname()[1])


def test_models_are_named_after_their_folders_and_take_their_own_options(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STARTERS / "segment", tmp_path / "face 3"))
    served = open_models(["model.onnx", "texture"], None, {"map": True, "size": 128})
    assert {name: each.model.options for name, each in served.items()} == {
        "face 3": {"size": 128},
        "texture": {"map": True},
    }


def test_a_papers_model_runs_an_encoded_image_whole_unless_it_would_fill_the_memory(tmp_path):
    manifest = shutil.copytree(STARTERS / "enhance", tmp_path / "large") / "manifest.json"
    changed = json.loads(manifest.read_text()) | {"model": "retinexnet"}
    changed["preprocessing"]["tile"] = 32
    manifest.write_text(json.dumps(changed))
    signatures = open_models(manifest.parent, None, {})["large"].signatures

    def outputs(*size):
        request = {"signature_name": "serving_image", "inputs": [b64(encoded(Image.new("L", size)))]}
        return json.loads(signatures.predict(json.dumps(request).encode()).body)["outputs"]

    assert np.shape(outputs(64, 48)) == (1, 48, 64, 3)
    with pytest.raises(TooLarge, match="3,145,728 values"):
        outputs(1920, 1080)


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def held(monkeypatch):
    """A server with one worker and a queue of one, whose network waits for `go`, and the list of its calls."""
    go, calls, run = threading.Event(), [], OnnxNetwork.__call__
    monkeypatch.setattr(OnnxNetwork, "__call__", lambda *given: (calls.append(1), go.wait(20), run(*given))[2])
    with serving_here("texture", work.Limits(2**20, 10**6, 1, 1)) as client:
        yield client, go, calls
        go.set()


def sent(client, body, length=None):
    connection = HTTPConnection("127.0.0.1", client.port, timeout=20)
    connection.request("POST", UPLOAD, body, {"Content-Length": str(length or len(body))})
    return closing(connection)


def test_a_full_queue_gives_429_and_a_client_that_left_costs_nothing(held):
    client, go, calls = held

    def in_progress(count):
        until(lambda: f"minekeras_requests_in_progress {count}.0" in client.get("/metrics").text)

    with sent(client, PNG) as first:
        in_progress(1)
        with sent(client, PNG):
            in_progress(2)
            refused = client.post(UPLOAD, data=PNG)
            assert "busy" in refusal(refused, 429) and refused.headers["Retry-After"]
            assert client.get("/health").json() == {"status": "ok"}
        in_progress(1)
        go.set()
        assert first.getresponse().status == 200
    assert client.post(UPLOAD, data=PNG).ok and len(calls) == 2


def test_stalled_uploads_delay_no_one_and_are_given_up(held, monkeypatch):
    client, go, _ = held
    go.set()
    monkeypatch.setattr(work, "STALL_SECONDS", 0.5)
    with sent(client, b"x", 100) as one, sent(client, b"x", 100), sent(client, b"x", 100):
        assert client.post(UPLOAD, data=PNG).ok
        assert one.getresponse().status == 408


def test_unfinished_bodies_cannot_fill_the_memory(held, monkeypatch):
    client, go, _ = held
    go.set()
    monkeypatch.setattr(work, "STALL_SECONDS", 1)

    def status(_):
        with sent(client, bytes(10**6), 2**20) as connection:
            return connection.getresponse().status

    with ThreadPoolExecutor(6) as pool:
        statuses = list(pool.map(status, range(6)))
    assert set(statuses) <= {408, 429} and statuses.count(429) >= 2
    assert client.post(UPLOAD, data=PNG).ok


def test_a_failing_engine_is_a_500_that_names_no_file(held, monkeypatch):
    def fail(*_):
        raise UserError("/plant/bundle: the runner failed")

    monkeypatch.setattr(OnnxNetwork, "__call__", fail)
    assert "plant" not in refusal(held[0].post(UPLOAD, data=PNG, headers={"Connection": "close"}), 500)
    assert "plant" not in refusal(held[0].post("/v1/models/texture:predict", json={"inputs": [[[[0, 0, 0]]]]}), 500)


def test_a_body_that_only_drips_is_cut_off(monkeypatch):
    monkeypatch.setattr(work, "STALL_SECONDS", 0.3)
    with serving_here("texture") as client, sent(client, b"x", 1000) as connection:
        for _ in range(20):
            connection.send(b"x")
            time.sleep(0.03)
        connection.sock.settimeout(0.1)  # The answer is there already, though the body never paused.
        assert connection.getresponse().status == 408


def test_a_lack_of_memory_gives_503_and_no_traceback(monkeypatch, caplog):
    with serving_here("texture") as client:
        monkeypatch.setattr(OnnxNetwork, "__call__", lambda *_: cv2.resize(np.zeros((1, 1)), (2**28, 2**28)))
        assert "out of memory" in refusal(client.post(UPLOAD, data=PNG), 503)
        call = {"signature_name": "serving_image", "instances": [b64(PNG)]}
        assert "out of memory" in refusal(client.post("/v1/models/texture:predict", json=call), 503)
    assert "Traceback" not in caplog.text


def test_fastapi_reports_to_no_opentelemetry_provider(monkeypatch):
    provider, configured = MagicMock(), MagicMock()
    monkeypatch.setenv("FASTAPI_OTEL_AUTO_CONFIGURE", "true")
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: provider)
    monkeypatch.setattr("opentelemetry.metrics.get_meter_provider", lambda: provider)
    monkeypatch.setattr("fastapi.telemetry._asgi.get_logger_provider", lambda: provider)
    monkeypatch.setattr("fastapi.telemetry._runtime._export_endpoint", configured)
    with serving_here("texture") as client:
        assert client.post(UPLOAD, data=PNG).ok
    assert not provider.mock_calls and not configured.mock_calls


def test_untrusted_rows_are_counted_under_few_labels(monkeypatch):
    reasons = ["dark: a lamp", "dark: another", "Not <a> code", *(f"{'x' * n}: y" for n in range(1, 33))]
    answer, predict = iter([None, *reasons]), TexturePredictor.predict_decoded

    def doubting(*given):
        return predict(*given).withheld(reason) if (reason := next(answer)) else predict(*given)

    monkeypatch.setattr(TexturePredictor, "predict_decoded", doubting)
    with serving_here("texture", trust_check=False) as client:
        assert [client.post(UPLOAD, data=PNG).json().get("reason") for _ in range(36)] == [None, *reasons]
        (model,), metrics = client.get("/v1/models").json()["models"], client.get("/metrics").text
    counts = model["untrusted"]
    assert (model["rows"], len(counts), counts["dark"], counts["other"]) == (36, 33, 2, 2)
    assert 'minekeras_untrusted_rows_total{model="texture",reason="dark"} 2.0' in metrics
    assert 'minekeras_rows_total{model="texture"} 36.0' in metrics
