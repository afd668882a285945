"""What a monitor keeps on disk: the log, the running totals, and frames to label. A restart goes on with all three."""

import glob
import json
import math
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from minekeras.console import say
from minekeras.contracts.result import Row
from minekeras.errors import UserError
from minekeras.inference.live.retention import Retention
from minekeras.inference.sinks import Prediction, RowFile
from minekeras.io.images import encode_image
from minekeras.io.outputs import OutputFolder
from minekeras.io.writing import atomic, write_bytes

LOG, TOTALS, TO_LABEL = "measurements.jsonl", "totals.json", "to-label"
_FRAME = re.compile(r"[0-9]{8}T[0-9]{9}Z-[\w-]+\.jpg")
_SOONEST, _SELDOMEST = 10, 600  # Seconds between kept frames.


def _is_labelled(frame: Path) -> bool:
    """Whether a file of the same stem lies beside it, or in a folder such as `masks/` beside its own."""
    return any(each != frame for each in frame.parent.parent.glob(f"*/{glob.escape(frame.stem)}.*"))


class Records:
    """A full or failing disk is warned of, and stops no measurement."""

    def __init__(self, folder: OutputFolder, log_bytes: float) -> None:
        self.folder, self._lock = folder.path, threading.Lock()
        self.faults: dict[str, str] = {}  # What cannot be written now, and why.
        folder.check(self.folder / LOG, path := self.folder / TOTALS)
        try:
            self.totals = {name: int(n) for name, n in (json.loads(path.read_bytes()) if path.exists() else {}).items()}
        except ValueError, TypeError, AttributeError, OverflowError:
            raise UserError(f"{path}: is damaged. Mend it from the log, or delete it to count from zero") from None
        folder.reserve(path)
        retention = Retention(log_bytes)
        for part in sorted(self.folder.glob(f"{Path(LOG).stem}-{'[0-9]' * 6}.jsonl")):
            retention.add(part)
        self._rows = RowFile(folder, LOG, retention, append=True)

    @contextmanager
    def writing(self, what: str) -> Iterator[None]:
        """Note whether a block could write."""
        try:
            yield
            self.faults.pop(what, None)
        except OSError as error:
            if what not in self.faults:
                say(f"warning: {self.folder}: {what} cannot be written ({error.strerror}); going on without")
            self.faults[what] = f"{what} cannot be written ({error.strerror})"

    def log(self, row: Row) -> None:
        """Append a row."""
        with self.writing("the log"):
            self._rows.write(Prediction(None, [row]))

    def count(self, name: str, total: int) -> None:
        """Keep a total. It is on disk before it is published, so that a restart never sets it back."""
        if self.totals[name] != total or "the totals" in self.faults:
            with self._lock, self.writing("the totals"):
                self.totals[name] = total
                with atomic(self.folder / TOTALS, recorded=False) as scratch:
                    scratch.write_text(json.dumps(self.totals), encoding="utf-8")

    def close(self) -> None:
        """Close the log."""
        self._rows.close()


class FrameKeeper:
    """Keeps a sample of one input's frames. While one cause lasts, it keeps ever fewer."""

    def __init__(self, records: Records, name: str, room: float) -> None:
        self._records, self._folder = records, records.folder / TO_LABEL / name / "images"
        self._retention, self._wanted = Retention(room, growing=0, spared=_is_labelled), room > 0
        self._cause: str | None = None
        self._time, self._pause = -math.inf, _SOONEST
        for frame in sorted(self._folder.glob("*.jpg")) if self._wanted else ():
            if _FRAME.fullmatch(frame.name):
                self._retention.add(frame)

    def offer(self, image: np.ndarray, cause: str | None, clock: str, time: float) -> None:
        """Perhaps keep a frame. `cause` is the code of its reason or the name of an alarm, or None if all is well."""
        if cause != self._cause:
            self._cause, self._pause = cause, _SOONEST
        if cause and self._wanted and time >= self._time + self._pause:
            self._time, self._pause = time, min(2 * self._pause, _SELDOMEST)
            path = self._folder / f"{re.sub(r'[-:.]', '', clock[:23])}Z-{re.sub(r'[^\w-]', '-', cause)}.jpg"
            with self._records.writing("frames to label"):
                write_bytes(path, encode_image(image, ".jpg", 95), recorded=False)
                self._retention.add(path)
