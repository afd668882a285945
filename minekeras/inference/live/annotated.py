"""The annotated video of each source of frames."""

import math
from dataclasses import dataclass
from pathlib import Path

from minekeras.inference.live.retention import Retention
from minekeras.inference.sinks import Prediction, Sink
from minekeras.inference.sources import Source
from minekeras.io.capture import frame_rate
from minekeras.io.outputs import OutputFolder
from minekeras.io.video import VideoWriter, encodable

_PART_SECONDS = 600


@dataclass
class _Part:
    number: int = 1
    end: float = math.inf  # The time at which the next begins.
    writer: VideoWriter | None = None


class VideoFiles(Sink):
    """Writes `videos/STEM.mp4`, and names it in the rows. A live source's video comes in numbered parts."""

    def __init__(self, folder: OutputFolder, retention: Retention) -> None:
        self._folder, self._retention = folder, retention
        self._parts: dict[Source, _Part] = {}

    def _path(self, source: Source) -> Path:
        number = f"-{self._parts[source].number:06}" if source.live else ""
        return self._folder.path / f"videos/{source.stem}{number}.mp4"

    def prepare(self, prediction: Prediction) -> None:
        if not ((source := prediction.source) and prediction.image is not None):
            return
        part, (row,) = self._parts.setdefault(source, _Part()), prediction.rows
        if not source.live:
            prediction.prepared[self] = encodable(prediction.draw())
            if row["frame"] == 0:
                self._folder.check(self._path(source))
        elif part.writer and (part.writer.size > self._retention.part or row["time"] > part.end):
            self.end(source)
        row["video"] = self._path(source).relative_to(self._folder.path).as_posix()

    def write(self, prediction: Prediction) -> None:
        if not ((source := prediction.source) and prediction.image is not None):
            return
        part, time = self._parts[source], prediction.rows[0]["time"]
        if not part.writer:
            file = self._folder.create(self._path(source), recorded=not source.live)
            part.writer, part.end = VideoWriter(file, frame_rate(source.rate)), time + _PART_SECONDS
        part.writer.add(prediction.prepared.get(self) or encodable(prediction.draw()), time)

    def end(self, source: Source) -> None:
        if (part := self._parts.get(source)) and (writer := part.writer):
            path, self._parts[source] = self._path(source), _Part(part.number + 1)
            writer.close()
            (self._retention.add if source.live else self._folder.adopt)(path)
