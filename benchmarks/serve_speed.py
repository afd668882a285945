"""Time `serve` against in-process `predict` of the same files: one client, then 16 with a tenth of bad requests.

Usage: python benchmarks/serve_speed.py latency MODEL=FILE...
       python benchmarks/serve_speed.py soak MODEL FOLDER [SECONDS]
"""

import io
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import minekeras
from minekeras.io.files import files_under
from minekeras.io.images import IMAGE_SUFFIXES
from minekeras.io.parallel import WORKERS

CLIENTS = 16
UPLOAD, PREDICT = "/v1/models/m:upload", "/v1/models/m:predict"
FORM = {"Content-Type": "multipart/form-data; boundary=minekeras-benchmark"}

Request = tuple[str, bytes, dict[str, str]]


@contextmanager
def serving(model: str) -> Iterator[tuple[psutil.Process, Callable[[], HTTPConnection]]]:
    """The command in a process of its own, and a way to connect to it."""
    command = [sys.executable, "-m", "minekeras", "serve", model, "--names", "m", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(1) as reader:
        try:
            port = next(int(found[1]) for line in server.stderr if (found := re.search(r"//127.0.0.1:(\d+)", line)))
            reader.submit(sys.stderr.writelines, server.stderr)
            yield psutil.Process(server.pid), partial(HTTPConnection, "127.0.0.1", port)
        finally:
            server.terminate()


def post(connection: HTTPConnection, path: str, body: bytes, headers: dict[str, str]) -> int:
    """Send a request, read the whole answer, and return its status."""
    connection.request("POST", path, body, headers)
    response = connection.getresponse()
    response.read()
    return response.status


def form(path: Path) -> bytes:
    """A file, or a folder's files, as a browser sends them."""
    head = '--minekeras-benchmark\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\n'
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    parts = (head.format(file.name).encode() + file.read_bytes() + b"\r\n" for file in files)
    return b"".join(parts) + b"--minekeras-benchmark--\r\n"


def latency(model: str, path: Path, seconds: float = 5) -> None:
    """The ways take turns in short bursts, so that all meet the same machine."""
    with serving(model) as (_, connect):
        connection, body = connect(), form(path)
        ways = {
            "in process": partial(minekeras.load(model).predict, path),
            "upload": partial(post, connection, UPLOAD, body, FORM),
            "upload, pictures=none": partial(post, connection, f"{UPLOAD}?pictures=none", body, FORM),
        }
        assert ways["upload"]() == 200
        times: dict[str, list[float]] = {name: [] for name in ways}
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            for name, work in ways.items():
                for _ in range(5):
                    start = time.perf_counter()
                    work()
                    times[name].append((time.perf_counter() - start) * 1000)
    own = np.median(times.pop("in process"))
    extra = "; ".join(f"{name} {np.median(each) - own:+.1f} ms" for name, each in times.items())
    print(f"{model} on {path.name}: in process {own:.1f} ms; {extra}")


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
    with serving(model) as (server, connect), ThreadPoolExecutor(CLIENTS) as pool:
        end = time.perf_counter() + seconds

        def client(seed: int) -> Counter[tuple[str, int]]:
            pick, connection, seen = random.Random(seed), connect(), Counter[tuple[str, int]]()
            while time.perf_counter() < end:
                kind, requests = ("bad", bad) if pick.random() < 0.1 else ("good", good)
                seen[kind, post(connection, *pick.choice(requests))] += 1
            return seen

        clients, memory = pool.map(client, range(CLIENTS)), []
        for _ in range(100):
            time.sleep(seconds / 100)
            memory.append(server.memory_info().rss / 2**20)
        seen = sum(clients, Counter())
    after, rate = best_own_rate(), seen["good", 200] / seconds
    print("answers:", ", ".join(f"{count} {kind} {status}" for (kind, status), count in sorted(seen.items())))
    print("5xx:", sum(count for (_, status), count in seen.items() if status >= 500))
    print("MB in each tenth of the time:", *(f"{each:.0f}" for each in np.median(np.reshape(memory, (10, -1)), axis=1)))
    print(f"{rate:.1f} files a second; in process {before:.1f} and {after:.1f}: {2 * rate / (before + after):.0%}")


if __name__ == "__main__":
    if sys.argv[1] == "soak":
        soak(sys.argv[2], Path(sys.argv[3]), float(sys.argv[4]) if sys.argv[4:] else 300)
    else:
        for pair in sys.argv[2:]:
            latency(pair.partition("=")[0], Path(pair.partition("=")[2]))
