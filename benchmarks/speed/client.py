"""Starting a server, and asking it as a browser does."""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

UPLOAD, CREATE, PREDICT = (f"/v1/models/m:{verb}" for verb in ("upload", "create", "predict"))
FORM = {"Content-Type": "multipart/form-data; boundary=minekeras-benchmark"}

Request = tuple[str, bytes, dict[str, str]]


@contextmanager
def serving(command: Sequence[object]) -> Iterator[tuple[int, int]]:
    """A server's process id and port."""
    with (
        ThreadPoolExecutor(1) as reader,
        subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as server,
    ):
        try:
            port = next(int(found[1]) for line in server.stderr if (found := re.search(r"//127.0.0.1:(\d+)", line)))
            reader.submit(sys.stderr.writelines, server.stderr)
            yield server.pid, port
        finally:
            server.terminate()


def our_server(model: str) -> list[str]:
    """The command that serves a model as `m`."""
    return [sys.executable, "-m", "minekeras", "serve", model, "--names", "m", "--port", "0"]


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
