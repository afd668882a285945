import socket

import pytest

import minekeras
from minekeras.tasks import TASKS


@pytest.mark.system
def test_the_demo_works_offline(tmp_path, monkeypatch):
    def refuse(*_):
        raise AssertionError("the demo used the network")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    page = minekeras.demo(tmp_path).read_text()
    assert "simulated" in page
    assert page.count("data:image/jpeg") >= 3 * len(TASKS)
    assert all((tmp_path / task / "predictions/results.jsonl").stat().st_size for task in TASKS)


def test_benchmark_reports_consistent_times(trained):
    found = minekeras.benchmark(trained)
    assert 0 < found["median_ms"] <= found["p95_ms"]
    assert found["network_input"] == [[1, 48, 64, 3]]
