"""Where predictions go. Every reader hands them to one `Sink`, and knows nothing of files or brokers."""

import json
import os
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Self

import numpy as np

from minekeras.console import say
from minekeras.contracts.result import ImageResult, Pictures, Row
from minekeras.inference.live.retention import Retention
from minekeras.inference.sources import Source
from minekeras.io.outputs import OutputFolder, numbered
from minekeras.io.pictures import save_pictures


@dataclass
class Prediction:
    """The rows of a file, a frame or some samples, or the one row of an input that failed."""

    source: Source | None  # None for what a generator made.
    rows: list[Row]
    pictures: Pictures = field(default_factory=dict)
    result: ImageResult | None = None  # Of a frame,
    image: np.ndarray | None = None  # and that frame.
    due: float | None = None  # If it is live: the `time.monotonic` at which its data were new.
    prepared: dict[Sink, Any] = field(default_factory=dict)  # What a sink's `prepare` leaves for its `write`.

    @classmethod
    def failure(cls, source: Source, error: Exception) -> Self:
        """The row of an input that failed."""
        return cls(source, [{"error": str(error)}])

    def draw(self) -> np.ndarray:
        """The annotated picture of a frame."""
        assert self.result is not None and self.image is not None
        return self.result.draw(self.image)

    @property
    def error(self) -> str | None:
        """Why the input failed, if it did."""
        return self.rows[0].get("error") if self.rows else None

    @property
    def live(self) -> bool:
        """Whether it could never be made again."""
        return bool(self.source and self.source.live)


class Sink:
    """Takes predictions. Each live input calls it from a thread of its own."""

    def prepare(self, prediction: Prediction) -> None:
        """Do the slow work, and add fields to the rows. For a file or its frames, workers call this in any order."""

    def write(self, prediction: Prediction) -> None:
        """Take the next prediction of its source. That of a failure has not been prepared."""

    def end(self, source: Source) -> None:
        """The source will give no more."""

    def close(self) -> None:
        """All sources have ended."""


class Sinks(Sink, ExitStack):
    """Several sinks as one. They are called in the order in which they were added, and closed on leaving a `with`."""

    def __init__(self) -> None:
        super().__init__()
        self._sinks: list[Sink] = []

    def add[S: Sink](self, sink: S) -> S:
        """Add a sink, and return it."""
        self._sinks.append(sink)
        self.callback(sink.close)
        return sink

    def prepare(self, prediction: Prediction) -> None:
        for sink in self._sinks:
            sink.prepare(prediction)

    def write(self, prediction: Prediction) -> None:
        for sink in self._sinks:
            sink.write(prediction)

    def end(self, source: Source) -> None:
        for sink in self._sinks:
            sink.end(source)

    close = ExitStack.close


class PictureFiles(Sink):
    """Saves pictures, and names them in the rows."""

    def __init__(self, folder: OutputFolder, retention: Retention, classes: Sequence[str]) -> None:
        self._folder, self._retention, self._classes = folder.path, retention, classes

    def prepare(self, prediction: Prediction) -> None:
        if (source := prediction.source) and prediction.pictures:
            stem = f"{source.stem}/{prediction.rows[0]['frame']:06}" if source.kind == "frames" else source.stem
            files = save_pictures(self._folder, stem, prediction.pictures, self._classes, recorded=not source.live)
            prediction.rows, prediction.pictures = [files | row for row in prediction.rows], {}
            for name in files.values() if source.live else ():
                self._retention.add(self._folder / name)


class RowFile(Sink):
    """Writes rows as lines of JSON. Live rows come in parts, which only `retention` ever deletes.

    An earlier file stays as it is until there is a row that is no error. Then it is replaced, or renamed if it holds
    live rows. With `append`, it grows, and all rows count as live.
    """

    def __init__(self, folder: OutputFolder, name: str, retention: Retention, append: bool = False) -> None:
        self.path, self._folder, self._retention = folder.path / name, folder, retention
        self._file: BinaryIO | None = None
        self._lock, self._errors, self._live = threading.Lock(), list[bytes](), append
        self._appending = append
        if append and self.path.exists():
            folder.adopt(self.path, growing=True)
            self._file = self.path.open("a+b", buffering=0)
            self._file.seek(max(0, self._file.tell() - 1))
            if self._file.read() not in (b"", b"\n"):  # A power cut tore the last row.
                self._file.write(b"\n")
        else:
            folder.check(self.path)

    def write(self, prediction: Prediction) -> None:
        source = {"source": prediction.source.name} if prediction.source else {}
        lines = [json.dumps(source | row).encode() + b"\n" for row in prediction.rows]
        with self._lock:
            if not self._file and prediction.error and self.path.exists():
                self._errors += lines
            elif lines:
                self._live |= prediction.live
                lines, self._errors = self._errors + lines, []
                for line in lines:
                    self._append(line, prediction.live or self._appending)

    def _append(self, line: bytes, in_parts: bool) -> None:
        """Write a whole line, or on a full disk none of it."""
        file = self._file = self._file or self._folder.create(self.path)
        if in_parts and file.tell() > self._retention.part:
            file.close()
            with suppress(FileNotFoundError, PermissionError):  # On Windows, a reader puts this off.
                self._retention.add(self.path.rename(numbered(self.path)))
            file = self._file = self.path.open("ab", buffering=0)
        written = 0
        try:
            while written < len(line):
                written += file.write(line[written:])
        except OSError:
            file.truncate(file.seek(-written, os.SEEK_CUR))
            raise

    def end(self, source: Source) -> None:
        with self._lock:
            if not (self._file or self.path.exists()):
                self._file = self._folder.create(self.path)

    def close(self) -> None:
        if self._file:
            self._file.close()
            if not self._live:
                self._folder.adopt(self.path)
        elif self.path.exists():
            say(f"{self.path} is left as it was, since no input gave a result")


class Summary(Sink):
    """Counts rows, and tells of each failure and of a live input's first untrusted row of each kind."""

    def __init__(self) -> None:
        self.rows, self.untrusted, self.errors = 0, Counter[str](), list[str]()
        self._lock = threading.Lock()

    def fail(self, message: str) -> None:
        """Print an error, and keep it."""
        self.errors.append(message)
        say(f"error: {message}")

    def write(self, prediction: Prediction) -> None:
        if prediction.error:
            self.fail(prediction.error)
            return
        with self._lock:
            self.rows += len(prediction.rows)
            for reason in (row["reason"] for row in prediction.rows if not row["trusted"]):
                self.untrusted[code := reason.partition(":")[0]] += 1
                if prediction.source and prediction.live and self.untrusted[code] == 1:
                    say(f"warning: {prediction.source.name}: untrusted: {reason}")
