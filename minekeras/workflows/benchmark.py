"""`benchmark`: how fast a model is on this computer."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.inference.model import load
from minekeras.io.files import PathLike


def timings(work: Callable[[], object], seconds: float = 2.0) -> np.ndarray:
    """Milliseconds of each call of `work`, after a warm-up, for about `seconds` and at least five times."""
    work()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) * 1000)
    return np.array(times)


def benchmark(model: PathLike, source: PathLike | None = None, **options: Any) -> dict[str, Any]:
    """Time loading, `predict` with everything included, and the network alone.

    The input is the file `source` (reading it is then part of the time), or a simulated one of the training size.
    """
    start = time.perf_counter()
    loaded = load(model, **options)
    load_ms = (time.perf_counter() - start) * 1000
    example = loaded.pipeline.example() if source is None else Path(source)
    feed = loaded.pipeline.feed(example)
    whole = timings(lambda: loaded.predict(example))
    return {
        "task": loaded.manifest.task,
        "model": loaded.manifest.model,
        "device": loaded.network.device,
        "threads": os.cpu_count(),
        "input": "simulated" if source is None else str(source),
        "network_input": [list(batch.shape) for batch in feed],
        "load_ms": load_ms,
        "median_ms": float(np.median(whole)),
        "p95_ms": float(np.percentile(whole, 95)),
        "per_second": float(1000 / whole.mean()),
        "network_ms": float(np.median(timings(lambda: loaded.network(*feed)))),
    }
