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

    The input is the file `source` (reading it is then part of the time), or a simulated one of the training size.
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
