"""Each interface as rows: what ours, the peer and the floor are to do. Every side has a process of its own."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from benchmarks.processes import measure
from benchmarks.speed.calls import clock_of, counts_cpu_time, median_ms, peak_megabytes
from benchmarks.speed.cases import KEY_SECONDS, LONG_SECONDS, Case, Size
from benchmarks.speed.client import CREATE, FORM, UPLOAD, Request, form, our_server, post, serving

_LIBRARIES = "import minekeras, cv2, onnxruntime"  # The first only turns ONNX Runtime's telemetry off.


class Figure(NamedTuple):
    """One side's time for a job, and its process's peak."""

    ms: float
    megabytes: float


Side = Callable[[], Figure]  # Takes one turn.
Rows = Iterator[tuple[str, list[Side]]]
"""Each row's name, with ours, the peer, and the floor if there is one."""


class Worker:
    """A process that does a turn of its job whenever it is asked. It starts with the first."""

    def __init__(self, stack: ExitStack, command: Sequence[object]) -> None:
        self._stack, self._command = stack, list(map(str, command))
        self._process: subprocess.Popen[str] | None = None

    def turn(self, *arguments: object) -> Figure:
        """Do the job with these arguments."""
        return Figure(*self.figures(*arguments))

    def figures(self, *arguments: object) -> list[float]:
        """What the process reports next."""
        if not self._process:
            pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
            self._log = self._stack.enter_context(TemporaryFile("w+"))  # noqa: SIM115
            self._process = self._stack.enter_context(
                subprocess.Popen(self._command, text=True, stderr=self._log, **pipes)
            )
        print(json.dumps(arguments, default=str), file=self._process.stdin, flush=True)
        for line in self._process.stdout:
            if line.startswith("["):
                return json.loads(line)
        self._log.seek(0)
        raise RuntimeError(f"{' '.join(self._command)}: {self._log.read()}")


class Contest(ExitStack):
    """A task beside its peer. Each interface is a method, whose processes end with the `with` block."""

    def __init__(self, case: Case, peer_python: str, most: int) -> None:
        """No job gets more than `most` files or frames."""
        super().__init__()
        self.case, self.sizes, self._peer_python, self._most = case, case.plan.sizes, peer_python, most

    def _peer_command(self, job: str) -> list[object]:
        (store := self.case.work / "peers").mkdir(exist_ok=True)
        return [self._peer_python, "-m", "benchmarks.speed.peers", job, self.case.task, store]

    def _ours(self, job: str) -> Worker:
        return Worker(self, [sys.executable, "-m", "benchmarks.speed.ours", job, self.case.model])

    def _workers(self, job: str, floor: str = "") -> list[Worker]:
        floors = [Worker(self, [sys.executable, "-m", "benchmarks.speed.floors", floor])] if floor else []
        return [self._ours(job), Worker(self, self._peer_command(job)), *floors]

    def _counts(self, size: Size) -> tuple[int, int]:
        return min(size.files, self._most), min(size.peer_files, self._most)

    def _decoding(self, floor: Worker, size: Size, path: Path) -> list[Side]:
        reduced = self.case.task == "detect" and size.name.endswith(".jpg")
        return [] if self.case.task in ("cutting", "generate") else [partial(floor.turn, path, reduced)]

    def python(self) -> Rows:
        """`predict`, from arrays to a result."""
        workers = self._workers("python")
        for size in self.sizes:
            yield size.name, [partial(worker.turn, self.case.input(size)) for worker in workers]

    def cold(self) -> Rows:
        """The whole command, on one file. The floor is Python with the libraries that both load."""

        def whole(*command: object) -> Figure:
            with TemporaryDirectory() as out:
                seconds, megabytes = measure([out if word is None else word for word in command], counts_cpu_time())
            return Figure(1000 * seconds, megabytes)

        for size in self.sizes:
            source = self.case.input(size)
            inputs = ["--count", 1] if self.case.task == "generate" else [source]
            ours = partial(whole, sys.executable, "-m", "minekeras", "predict", self.case.model, *inputs, "--out", None)
            peer = partial(whole, *self._peer_command("cold"), None, source)
            yield size.name, [ours, peer, partial(whole, sys.executable, "-c", _LIBRARIES)]

    def folder(self) -> Rows:
        """`predict` on a folder, for each file."""
        *workers, floor = self._workers("folder", "folder")
        for size in self.sizes:
            jobs = [(self.case.folder(size, count), count) for count in self._counts(size)]
            sides = [partial(worker.turn, *job) for worker, job in zip(workers, jobs, strict=True)]
            yield size.name, [*sides, *self._decoding(floor, size, jobs[0][0])]

    def _request(self, size: Size) -> Request:
        if self.case.task == "generate":
            return CREATE, b'{"number": 0}', {"Content-Type": "application/json"}
        return UPLOAD, form(self.case.input(size)), FORM

    def _server(self, command: Sequence[object]) -> Callable[[Request], Figure]:
        pid, port = self.enter_context(serving(command))

        def ask(connection: HTTPConnection, request: Request) -> None:
            if (status := post(connection, *request)) != 200:
                raise RuntimeError(f"{command} answered {status}")

        def turn(request: Request) -> Figure:
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                return Figure(median_ms(partial(ask, connection, request), clock_of(pid)), peak_megabytes(pid))

        turn(self._request(self.sizes[0]))
        return turn

    def http(self) -> Rows:
        """One client on the loopback, from the first byte sent to the last one read."""
        servers = [self._server(our_server(self.case.model)), self._server(self._peer_command("http"))]
        floor = Worker(self, [sys.executable, "-m", "benchmarks.speed.floors", "http"])
        for size in self.sizes:
            sides = [partial(server, self._request(size)) for server in servers]
            yield size.name, [*sides, *self._decoding(floor, size, self.case.input(size))]

    def _on_video(self, workers: Sequence[Worker], *arguments: object) -> list[Side]:
        ours, peer, floor = workers
        count, peer_count = self._counts(self.case.plan.video)
        path = self.case.video(count)
        sides = partial(ours.turn, path, count, *arguments), partial(peer.turn, path, peer_count, *arguments)
        return [*sides, partial(floor.turn, path, count)]

    def video(self) -> Rows:
        """A frame of a video file, for the tasks that are used on one."""
        workers = self._workers("video", "video")
        for name in ("rows", "annotated") if self.case.plan.video else ():
            yield name, self._on_video(workers, name == "annotated")

    def monitor(self) -> Rows:
        """A frame of a replayed site."""
        if self.case.task == "segment":
            yield "a share and its alarm", self._on_video(self._workers("monitor", "video"), self.case.video(1))

    def frames(self) -> Rows:
        """A key frame of a long video that frames are picked from."""
        if self.case.task == "segment":
            *workers, floor = self._workers("frames", "video")
            job = self.case.long_video(), LONG_SECONDS // KEY_SECONDS
            sides = [partial(worker.turn, *job, self.case.video(1)) for worker in workers]
            yield f"{LONG_SECONDS} s", [*sides, partial(floor.turn, *job, True)]

    def int8(self) -> Rows:
        """The network in 8 bits, with the float32 one in the peer's place."""
        worker, source = self._ours("network"), self.case.input(self.sizes[0])
        yield self.sizes[0].name, [partial(worker.turn, source, int8) for int8 in (True, False)]
