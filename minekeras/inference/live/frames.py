"""`predict` on videos, cameras and video streams."""

import math
from contextlib import closing
from fractions import Fraction
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.concurrency.parallel import attempt_each
from minekeras.console import counted, say
from minekeras.contracts.predictor import Predictor
from minekeras.contracts.result import ImageResult, Pictures
from minekeras.errors import UserError
from minekeras.inference.live.job import POLL, Job
from minekeras.inference.live.newest import Newest
from minekeras.inference.live.retention import Retention
from minekeras.io.addresses import Address
from minekeras.io.pictures import save_pictures
from minekeras.io.video import Camera, Frame, Video, VideoWriter, encodable

_PART_SECONDS = 600


class _Annotator:
    """Makes one input's rows, pictures and annotated video. An endless input's video is written in parts."""

    def __init__(self, predictor: Predictor[Any], job: Job, source: Video | Camera) -> None:
        self._predictor, self._job, self._name = predictor, job, source.name
        self._rate: Fraction = source.rate
        self._retention = Retention(job.room) if source.endless else None
        self._writer: VideoWriter | None = None
        self._parts, self._part_end = 0, math.inf

    def predict(self, frame: Frame) -> tuple[np.ndarray, Any, dict[str, Any]]:
        """The frame's pixels, its result and its row. Threads may call this for a file."""
        image = frame.rgb()
        try:
            result = self._predictor.predict(image)
        except UserError as error:
            raise UserError(f"{self._name}: frame {frame.number}: {error}") from None
        sink = partial(self._save, frame.number)
        (row,) = self._predictor.deliver(result, image, sink, "saved" if self._job.pictures else "none")
        return image, result, {"frame": frame.number, "time": round(frame.time, 6), **row}

    def _save(self, number: int, pictures: Pictures) -> dict[str, str]:
        files = save_pictures(self._job.output.folder, f"{self._job.stem}/{number:06}", pictures)
        for name in files.values():
            if self._retention:
                self._retention.add(self._job.output.folder / name)
        return files

    def draw(self, image: np.ndarray, result: ImageResult) -> Any:
        """The annotated frame, if a video is wanted."""
        return encodable(result.draw(image)) if self._job.video else None

    def write(self, row: dict[str, Any]) -> None:
        """Write a row, which names the video that its frame goes into."""
        if (
            self._writer
            and self._retention
            and (self._writer.size > self._retention.part or row["time"] > self._part_end)
        ):
            self.close()
        if self._job.video and not self._writer:
            self._parts, self._part_end = self._parts + 1, row["time"] + _PART_SECONDS
            self._video = f"videos/{self._job.stem}{f'-{self._parts:06}' if self._retention else ''}.mp4"
            self._writer = VideoWriter(self._job.output.folder / self._video, self._rate)
        self._job.output.write(self._name, [row | {"video": self._video} if self._writer else row])
        self._job.counts["frames"] += 1

    def film(self, drawn: Any, time: float) -> None:
        """Add what `draw` gave to the video."""
        if self._writer:
            self._writer.add(drawn, time)

    def close(self) -> None:
        """Finish the video."""
        writer, self._writer = self._writer, None
        if writer:
            writer.close()
            if self._retention:
                self._retention.add(writer.path)


def _every_frame(video: Video | Camera, annotator: _Annotator, job: Job) -> None:
    def work(frame: Frame) -> tuple[dict[str, Any], Any]:
        image, result, row = annotator.predict(frame)
        return row, annotator.draw(image, result)

    def wanted(frame: Frame) -> bool:
        return not job.stop.asked and frame.number < job.frames and round(frame.time, 6) < job.seconds

    with closing(video):
        outcomes = attempt_each(work, takewhile(wanted, video))
        for outcome in counted(outcomes, job.stem, int(min(video.length, job.frames))):
            if isinstance(outcome, UserError):
                raise outcome
            annotator.write(outcome[0])
            annotator.film(outcome[1], outcome[0]["time"])
    if not (job.counts["frames"] or job.stop.asked):
        raise UserError(f"{video.name}: has no frame that can be decoded")
    if video.damaged:
        raise UserError(f"{video.name}: is damaged or cut short, so frames may be missing or smeared")


def _newest_frames(newest: Newest, annotator: _Annotator, job: Job) -> None:
    going = job.timer()
    with closing(newest):
        while going() and job.counts["frames"] < job.frames:
            if taken := newest.take(POLL):
                frame, clock = taken
                image, result, row = annotator.predict(frame)
                job.counts["dropped"] = frame.number - job.counts["frames"]
                annotator.write(row | {"clock": clock, "dropped": job.counts["dropped"]})
                annotator.film(annotator.draw(image, result), frame.time)
    job.counts["reconnects"] = newest.reconnects


def watch(predictor: Predictor[Any], source: Path | Address | int, job: Job) -> None:
    """Predict every frame of a file, or the newest frames of a camera or stream until told to stop."""
    connect = partial(Camera, source) if isinstance(source, int) else partial(Video, source)
    opened: Video | Camera = connect()
    with closing(_Annotator(predictor, job, opened)) as annotator:
        if opened.endless:
            say(f"watching {opened.name}")
            _newest_frames(Newest(opened, connect), annotator, job)
        else:
            _every_frame(opened, annotator, job)
