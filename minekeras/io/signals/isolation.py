"""Reading a file in a process of its own.

A damaged MAT or HDF5 file can crash its library, and a small workbook can ask for any amount of memory. A program that
has to outlive such a file lets a child meet it.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.limits import CEILING, TooLarge
from minekeras.io.signals.instruments import READERS, WORKBOOKS
from minekeras.io.signals.sensor import Columns

CRASHING = (".mat", ".h5", ".hdf5")
GREEDY = (*CRASHING, *WORKBOOKS, ".tdms", ".lvm", ".parquet")
MAX_MEMORY = 2**30
MAX_SECONDS = 120

Answer = list[Columns] | UserError | None  # None if the child died.


def _start() -> Any:
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


class _Keeper:
    """One child for all of the user's own files: starting it takes far longer than reading most of them."""

    def __init__(self) -> None:
        self._child: Any = None
        self._parent, self._lock = 0, threading.Lock()
        atexit.register(self._dismiss)

    def _dismiss(self) -> None:
        if self._child and self._parent == os.getpid():
            self._child.kill()
            self._child.communicate()
        self._child = None

    def ask(self, path: Path, kind: str) -> Answer:
        answer: Answer = None
        with self._lock:
            # A forked process must not share its parent's pipes.
            if self._parent != os.getpid() or not self._child or self._child.poll() is not None:
                self._child, self._parent = _start(), os.getpid()
            try:
                with suppress(OSError, EOFError, pickle.UnpicklingError):
                    pickle.dump((path.absolute(), kind), self._child.stdin)
                    self._child.stdin.flush()
                    answer = pickle.load(self._child.stdout)
            finally:
                if not isinstance(answer, list):  # A bad file may have harmed the child without killing it.
                    self._dismiss()
        return answer


_KEEPER = _Keeper()


def _ask_within_limits(path: Path, kind: str) -> Answer:
    """The answer of a fresh child, within `MAX_MEMORY` and `MAX_SECONDS`."""
    import psutil

    question: bytes | None = pickle.dumps((path, kind))
    answer, deadline = None, time.monotonic() + MAX_SECONDS
    with _start() as child:
        watched = psutil.Process(child.pid)
        while answer is None:
            try:
                answer = child.communicate(question, timeout=0.02)[0]
            except subprocess.TimeoutExpired:
                question = None
                with suppress(psutil.NoSuchProcess):
                    # On Windows, a virtual environment's Python is a launcher, whose child does the work.
                    memory = sum(each.memory_info().rss for each in (watched, *watched.children()))
                    if memory > MAX_MEMORY or time.monotonic() > deadline:
                        child.kill()
                        limits = f"{MAX_MEMORY >> 20:,} MB of memory or {MAX_SECONDS} s"
                        raise TooLarge(f"{path}: takes more than the limit of {limits} to read") from None
    return None if child.returncode else pickle.loads(answer)


def read_safely(path: Path, kind: str) -> list[Columns]:
    """What the reader of this `kind` of file returns. It runs in a child wherever it could end this process."""
    if kind not in (GREEDY if CEILING.get() else CRASHING):
        return READERS[kind](path)
    answer = _ask_within_limits(path, kind) if CEILING.get() else _KEEPER.ask(path, kind)
    if not isinstance(answer, list):
        raise answer or UserError(f"{path}: cannot be read as a recording (it is damaged, or far too large)")
    return answer


def _outcome(path: Path, kind: str) -> Answer:
    try:
        with reading(path, "a recording"):
            return READERS[kind](path)
    except UserError as error:
        return error


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # After Ctrl-C, training still validates.
    pipe, sys.stdout = sys.stdout.buffer, sys.stderr  # Whatever a library prints stays out of the answer.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(_outcome(*pickle.load(sys.stdin.buffer)), pipe, pickle.HIGHEST_PROTOCOL)
        pipe.flush()
