"""Where the rows of `predict` go: a file, and perhaps a broker."""

import json
import math
import os
import shutil
import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from minekeras.console import say
from minekeras.datasets.stored import RESULTS
from minekeras.inference.live.retention import Retention
from minekeras.io.addresses import Address

KEEP_GB = 20


def utc_now() -> str:
    """The wall clock, as a live row states it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class RowSink:
    """The folder of one `predict`, and its rows. Threads may share it."""

    def __init__(self, folder: Path, broker: Address | None) -> None:
        self._publisher = None
        if broker:
            from minekeras.inference.live.mqtt import Publisher

            self._publisher = Publisher(broker)
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.path = folder, folder / RESULTS
        self.errors: list[str] = []
        self._file, self._lock = self.path.open("wb", buffering=0), threading.Lock()
        self._retention: Retention | None = None
        self._parts = 0
        if self._publisher:
            self._publisher.start()

    def go_live(self, keep: float | None) -> float:
        """Write the rows in parts from now on, and return how many bytes videos and pictures may take.

        Rows are the record of what was seen, so only a user's own `keep` deletes any.
        """
        room = keep * 1e9 / 2 if keep else min(KEEP_GB * 1e9, shutil.disk_usage(self.folder).free / 2)
        kept = (
            f"the newest {keep:.3g} GB of output" if keep else f"all rows, and the newest {room / 1e9:.3g} GB of video"
        )
        say(f"keeping {kept} (see --keep). Ctrl-C stops")
        self._retention = Retention(room if keep else math.inf)
        return room

    def write(self, source: object, rows: Iterable[dict[str, Any]]) -> None:
        """Append rows, each whole and on disk before it is published."""
        for row in rows:
            line = json.dumps(row if source is None else {"source": str(source), **row}).encode()
            with self._lock:
                if self._retention and self._file.tell() > self._retention.part:
                    self._turn_over(self._retention)
                self._append(line + b"\n")
                if self._publisher:
                    self._publisher.publish(line, patient=self._retention is None)

    def _append(self, line: bytes) -> None:
        """Write a whole line, or on a full disk none of it."""
        written = 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError:
            self._file.truncate(self._file.seek(-written, os.SEEK_CUR))
            raise

    def fail(self, source: object, error: Exception) -> None:
        """Report an input that failed."""
        self.errors.append(str(error))
        say(f"error: {error}")
        self.write(source, [{"error": str(error)}])

    def _turn_over(self, retention: Retention) -> None:
        self._file.close()
        while (older := self.path.with_stem(f"{self.path.stem}-{self._parts + 1:06}")).exists():
            self._parts += 1
        with suppress(FileNotFoundError, PermissionError):  # On Windows, a reader puts this off.
            retention.add(self.path.rename(older))
            self._parts += 1
        self._file = self.path.open("ab", buffering=0)

    def close(self) -> None:
        """Close the file of rows. Rows that never reached the broker count as an error."""
        self._file.close()
        if self._publisher and (trouble := self._publisher.close()):
            self.errors.append(f"{trouble}. They are in {self.path}")
            say(f"error: {self.errors[-1]}")
