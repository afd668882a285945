"""Reading a file in a process of its own.

A damaged MAT file can crash its library, and a small workbook can ask for any amount of memory. A program that has to
outlive such a file lets a child meet it.
"""

import pickle
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.limits import TooLarge
from minekeras.io.signals.instruments import READERS, WORKBOOKS
from minekeras.io.signals.sensor import Columns

FRAGILE = (*WORKBOOKS, ".mat", ".tdms", ".lvm")
MAX_MEMORY = 2**30
MAX_SECONDS = 120


def read_apart(path: Path) -> list[Columns]:
    """What the reader of this file's format returns, within `MAX_MEMORY` and `MAX_SECONDS`."""
    import psutil

    command, deadline = [sys.executable, "-P", "-m", __name__, str(path)], time.monotonic() + MAX_SECONDS
    answer = None
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        watched = psutil.Process(child.pid)
        while answer is None:
            try:
                answer = child.communicate(timeout=0.02)[0]
            except subprocess.TimeoutExpired:
                with suppress(psutil.NoSuchProcess):
                    # On Windows, a virtual environment's Python is a launcher, whose child does the work.
                    memory = sum(each.memory_info().rss for each in (watched, *watched.children()))
                    if memory > MAX_MEMORY or time.monotonic() > deadline:
                        child.kill()
                        limits = f"{MAX_MEMORY >> 20:,} MB of memory or {MAX_SECONDS} s"
                        raise TooLarge(f"{path}: takes more than the limit of {limits} to read") from None
    if child.returncode:
        raise UserError(f"{path}: cannot be read as a recording (it is damaged, or far too large)")
    found: list[Columns] | UserError = pickle.loads(answer)
    if isinstance(found, UserError):
        raise found
    return found


def _outcome(path: Path) -> list[Columns] | UserError:
    try:
        with reading(path, "a recording"):
            return READERS[path.suffix.lower()](path)
    except UserError as error:
        return error


if __name__ == "__main__":
    pipe, sys.stdout = sys.stdout.buffer, sys.stderr  # Whatever a library prints stays out of the answer.
    pickle.dump(_outcome(Path(sys.argv[1])), pipe)
    pipe.flush()
