"""`benchmark`: how fast a model is on this computer."""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.inference.loading import load
from minekeras.inference.timing import timings
from minekeras.io.files import PathLike


def benchmark(model: PathLike, source: PathLike | None = None, **options: Any) -> dict[str, Any]:
    """Time loading, `predict` with everything included, and the network alone.

    Args:
        model: A run folder, an export, or the name of a starter.
        source: A file to time, whose reading is then part of the time. The default is a simulated input of the
            training size.
        **options: The flags of `predict` that belong to the task or the engine.

    Returns:
        The device, the network's input shapes, and the times in milliseconds.

    Example:
        >>> times = minekeras.benchmark("texture")
        >>> times["network_input"], times["median_ms"] <= times["p95_ms"]
        ([[1, 48, 48, 3]], True)
    """
    start = time.perf_counter()
    loaded = load(model, **options)
    load_ms = (time.perf_counter() - start) * 1000
    example = loaded.example() if source is None else Path(source)
    feed = loaded.feed(example)
    whole = timings(lambda: loaded.predict(example))
    return {
        "task": loaded.manifest.task,
        "model": loaded.manifest.model,
        "format": loaded.manifest.export.format if loaded.manifest.export else "run",
        "device": loaded.network.device,
        "threads": os.process_cpu_count(),
        "input": "simulated" if source is None else str(source),
        "network_input": [list(batch.shape) for batch in feed],
        "load_ms": load_ms,
        "median_ms": float(np.median(whole)),
        "p95_ms": float(np.percentile(whole, 95)),
        "per_second": float(1000 / whole.mean()),
        "network_ms": float(np.median(timings(lambda: loaded.network(*feed)))),
    }
