import socket

import pytest
from helpers import rows

import minekeras


@pytest.mark.system
def test_the_demo_works_offline(tmp_path, monkeypatch):
    def refuse(*_):
        raise AssertionError("the demo used the network")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    page = minekeras.demo(tmp_path).read_text()
    assert "simulated" in page
    assert page.count("data:image/jpeg") == 3 * 2 * 3 + 3  # Two frames of each model, and the refusals.
    found = {task: rows(tmp_path / task / "predictions") for task in ("enhance", "laser", "segment")}
    assert all(row["trusted"] for row in found["enhance"] + found["laser"])
    # The new model's novelty check is fitted to refuse about one sound frame in a hundred, and its weights vary by run.
    refused = [row["reason"] for row in found["segment"] if not row["trusted"]]
    assert len(found["segment"]) == 6 and len(refused) <= 1
    assert all(reason.startswith("unfamiliar") for reason in refused)
    assert minekeras.evaluate("laser", tmp_path / "laser/new")["beams_found"] == 1
    assert minekeras.evaluate(tmp_path / "segment/run", tmp_path / "segment/new")["miou"] > 0.8


def test_benchmark_reports_consistent_times(trained):
    found = minekeras.benchmark(trained)
    assert 0 < found["median_ms"] <= found["p95_ms"]
    assert found["network_input"] == [[1, 48, 64, 3]]
