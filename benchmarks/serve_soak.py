"""Set 16 clients on `serve`, with a tenth of bad requests, and compare its rate with `predict` in one process.

Usage, from the project's root: python -m benchmarks.serve_soak MODEL FOLDER [SECONDS]
"""

import io
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import minekeras
from benchmarks.speed.client import FORM, PREDICT, UPLOAD, Request, form, our_server, post, serving
from minekeras.concurrency.parallel import WORKERS
from minekeras.io.files import files_under
from minekeras.io.images import IMAGE_SUFFIXES

CLIENTS = 16


def bad_requests(photo: Path) -> list[Request]:
    """Mistakes of each kind that the server refuses after looking at the request."""
    huge, content = io.BytesIO(), photo.read_bytes()
    Image.new("1", (12_000, 12_000)).save(huge, "PNG")
    return [
        (UPLOAD, content[: len(content) // 2], {}),
        (UPLOAD, random.Random(0).randbytes(50_000), {}),
        (UPLOAD, b"", {}),
        (UPLOAD, huge.getvalue(), {}),
        (UPLOAD, form(photo)[:-40], FORM),
        (UPLOAD, content, {"Origin": "http://other.example"}),
        ("/v1/models/absent:upload", content, {}),
        (PREDICT, b'{"instances": [[1, 2], [3]]}', {}),
        (PREDICT, b'{"instances": ', {}),
        (PREDICT, b'{"signature_name": "serving_image", "instances": [{"b64": "AAAA"}]}', {}),
    ]


def own_rate(model: str, photos: list[Path], seconds: float, threads: int) -> float:
    """Files a second of `predict` in this process."""
    loaded, end = minekeras.load(model), time.perf_counter() + seconds

    def work(seed: int) -> int:
        pick, done = random.Random(seed), 0
        while time.perf_counter() < end:
            loaded.predict(pick.choice(photos))
            done += 1
        return done

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, range(threads))) / seconds


def soak(model: str, folder: Path, seconds: float) -> None:
    """The clients share this computer's cores with the server. The in-process rate is taken before and after."""
    photos = files_under(folder, IMAGE_SUFFIXES)[:100]
    good, bad = [(UPLOAD, form(photo), FORM) for photo in photos], bad_requests(photos[0])

    def best_own_rate() -> float:
        return max(own_rate(model, photos, seconds / 15, threads) for threads in (1, WORKERS))

    before = best_own_rate()
    with serving(our_server(model)) as (pid, port), ThreadPoolExecutor(CLIENTS) as pool:
        end = time.perf_counter() + seconds

        def client(seed: int) -> Counter[tuple[str, int]]:
            pick, connection, seen = random.Random(seed), HTTPConnection("127.0.0.1", port), Counter[tuple[str, int]]()
            while time.perf_counter() < end:
                kind, requests = ("bad", bad) if pick.random() < 0.1 else ("good", good)
                seen[kind, post(connection, *pick.choice(requests))] += 1
            return seen

        clients, memory = pool.map(client, range(CLIENTS)), []
        for _ in range(100):
            time.sleep(seconds / 100)
            memory.append(psutil.Process(pid).memory_info().rss / 2**20)
        seen = sum(clients, Counter())
    after, rate = best_own_rate(), seen["good", 200] / seconds
    print("answers:", ", ".join(f"{count} {kind} {status}" for (kind, status), count in sorted(seen.items())))
    print("5xx:", sum(count for (_, status), count in seen.items() if status >= 500))
    print("MB in each tenth of the time:", *(f"{each:.0f}" for each in np.median(np.reshape(memory, (10, -1)), axis=1)))
    print(f"{rate:.1f} files a second; in process {before:.1f} and {after:.1f}: {2 * rate / (before + after):.0%}")


if __name__ == "__main__":
    soak(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else 300)
