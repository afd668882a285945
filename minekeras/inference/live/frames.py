"""The reader of videos, cameras and video streams."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import Any

from minekeras.concurrency.parallel import attempt_each
from minekeras.console import counted, say
from minekeras.contracts.predictor import Predictor
from minekeras.errors import UserError
from minekeras.inference.live.newest import Newest
from minekeras.inference.live.options import POLL, Reading
from minekeras.inference.sinks import Prediction, Sink
from minekeras.inference.sources import Source
from minekeras.io.addresses import Address
from minekeras.io.capture import Capture, Frame, Frames
from minekeras.trust.frozen import FrozenCheck


def open_frames(place: Path | Address | int, bit_depth: int | None = None) -> Frames:
    """Open a video, a stream or a camera. PyAV has no build for some small computers."""
    # FFmpeg does not pass `ca_file` on to a playlist's parts, and only OpenCV's build finds certificates without it.
    playlist = isinstance(place, Address) and place.scheme == "https" and ".m3u8" in place.path.lower()
    if isinstance(place, int) or playlist or not find_spec("av"):
        return Capture(place)
    from minekeras.io.video import Video

    return Video(place, bit_depth)


def _every_frame(video: Frames, predict: Callable[..., Prediction], source: Source, sink: Sink, how: Reading) -> None:
    def wanted(frame: Frame) -> bool:
        return not how.stop.asked and frame.number < how.frames and round(frame.time, 6) < how.seconds

    with closing(video):
        outcomes = attempt_each(predict, takewhile(wanted, video))
        for outcome in counted(outcomes, source.stem, int(min(video.length, how.frames)) if how.progress else 0):
            if isinstance(outcome, UserError):
                raise outcome
            sink.write(outcome)
            source.counts["frames"] += 1
    if not (source.counts["frames"] or how.stop.asked):
        raise UserError(f"{video.name}: has no frame that can be decoded")
    if video.damaged:
        raise UserError(f"{video.name}: is damaged or cut short, so frames may be missing or smeared")


def _newest_frames(
    newest: Newest, predict: Callable[..., Prediction], source: Source, sink: Sink, how: Reading
) -> None:
    going, counts = how.timer(), source.counts
    with closing(newest):
        while going() and counts["frames"] < how.frames:
            if taken := newest.take(POLL):
                frame, clock, due = taken
                counts["dropped"] = frame.number - counts["frames"]
                sink.write(predict(frame, due, clock=clock, dropped=counts["dropped"]))
                counts["frames"] += 1
            counts["reconnects"] = newest.reconnects


def predict_frame(
    predictor: Predictor[Any], source: Source, frame: Frame, reading: Reading, frozen: FrozenCheck | None = None
) -> Prediction:
    """The prediction for one frame of a source."""
    image = reading.crop(frame.rgb())
    try:
        result = predictor.predict(image)
    except UserError as error:
        raise UserError(f"{source.name}: frame {frame.number}: {error}") from None
    if frozen and (reason := frozen.see(image, frame.time)) and result.trusted:
        result = result.withheld(reason)
    rows = [{"frame": frame.number, "time": round(frame.time, 6), **row} for row in result.rows()]
    return Prediction(source, rows, result.pictures(image, "saved" if reading.pictures else "none"), result, image)


def read_frames(predictor: Predictor[Any], source: Source, sink: Sink, reading: Reading) -> None:
    """Predict every frame of a file, or the newest frames of a camera or stream until told to stop."""
    assert source.place is not None
    opened = time.monotonic()
    video = (connect := partial(open_frames, source.place, predictor.preprocessing.get("bit_depth")))()
    source.live, source.rate = video.endless, float(video.rate)
    frozen = FrozenCheck() if source.live and predictor.checks_trust else None  # A file may show a still scene.

    def predict(frame: Frame, due: float | None = None, **fields: Any) -> Prediction:
        prediction = predict_frame(predictor, source, frame, reading, frozen)
        prediction.rows, prediction.due = [row | fields for row in prediction.rows], due
        sink.prepare(prediction)
        return prediction

    if source.live:
        say(f"watching {source.name}")
        _newest_frames(Newest(video, connect, opened), predict, source, sink, reading)
    else:
        _every_frame(video, predict, source, sink, reading)
