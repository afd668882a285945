"""Running one input: from its reader, through its measures, onto the board."""

import math
import threading
import time
import traceback
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from minekeras.concurrency.stopping import Stop
from minekeras.console import say
from minekeras.contracts.result import Row
from minekeras.deploy.monitor.board import Board, Observation
from minekeras.deploy.monitor.measures import Count, Unmeasurable, Values
from minekeras.deploy.monitor.records import FrameKeeper, Records
from minekeras.deploy.monitor.site import Input
from minekeras.deploy.monitor.view import Misfit
from minekeras.errors import UserError
from minekeras.inference.live.frames import predict_frame
from minekeras.inference.live.options import POLL, Reading, utc_now
from minekeras.inference.readers import read
from minekeras.inference.sinks import Prediction, Sink
from minekeras.inference.sources import Source
from minekeras.io.capture import USUAL_RATE, Frame
from minekeras.io.images import read_image

STALE_S, RETRY_S = 2.0, 2.0
FAILED = "failed: the input cannot be read. The command's own output says why"  # An error may name a folder.


class Pace:
    """The site's time: the computer's own. Files are played at their true speed."""

    def __init__(self, stop: Stop) -> None:
        self.stop, self._origins = stop, dict[str, float]()

    def now(self) -> float:
        """In seconds."""
        return time.monotonic()

    def sleep_until(self, moment: float) -> None:
        """Wait, unless told to stop."""
        while not self.stop.asked and (left := moment - time.monotonic()) > 0:
            time.sleep(min(left, POLL))

    def reach(self, name: str, seconds: float) -> None:
        """Wait for the turn of what lies this far into an input's files."""
        self.sleep_until(self._origins.setdefault(name, self.now() - seconds) + seconds)

    def leave(self, name: str) -> None:
        """An input has ended."""


class Replay(Pace):
    """The site's time is that of its files, which are read side by side as fast as they can be."""

    def __init__(self, stop: Stop, names: Iterable[str]) -> None:
        super().__init__(stop)
        self._next, self._now, self._change = dict.fromkeys(names, -math.inf), 0.0, threading.Condition()

    def now(self) -> float:
        return self._now

    def reach(self, name: str, seconds: float) -> None:
        with self._change:
            self._next[name] = seconds
            self._change.notify_all()
            self._change.wait_for(lambda: min(self._next, key=self._next.__getitem__) == name)
            self._now = max(self._now, seconds)

    def leave(self, name: str) -> None:
        with self._change:
            del self._next[name]
            self._change.notify_all()


class Feed(Sink):
    """The sink of one input's reader."""

    def __init__(self, given: Input, board: Board, records: Records, pace: Pace) -> None:
        self.input, self._board, self._records, self._pace = given, board, records, pace
        cameras = sum(each.predictor.takes == "image" for each in board.site.inputs.values())
        self._keeper = FrameKeeper(records, given.name, board.site.frame_bytes / max(1, cameras))
        self._reading = Reading(pace.stop, progress=False, crop=given.view.crop)
        self._counts = {f"{given.name}.{each.name}": each for each in given.measures if isinstance(each, Count)}
        for name, count in self._counts.items():
            count.total = records.totals.setdefault(name, 0)
        self.newest: tuple[Prediction, float] | None = None  # A frame, and when it expires.
        self.errors: list[str] = []  # Of files. A live input is tried again instead.
        self._said, self._until, self._turn = "", -math.inf, -math.inf
        self._start = self._end = 0.0  # Seconds into its files: of this file's start, and of the next one's.

    def _fail(self, message: str) -> None:
        name, self._until, self.newest = self.input.name, -math.inf, None
        self._board.fail(name, FAILED)
        if message != self._said and message not in self.errors:
            self.errors += [message] if self.input.files or self.input.sources[0].place is None else []
            say(f"error: {name}: {message}" if self.errors else f"warning: {name}: {message}; trying again")
        self._said = message

    def _measure(self, prediction: Prediction, row: Row, seconds: float) -> tuple[Values, dict[str, str]]:
        if prediction.image is not None and not self.input.view.crops:
            self.input.view.fit(*prediction.image.shape[1::-1])
        values, notes = Values(), {}
        for measure in self.input.measures:
            if measure.needs not in row and prediction.result:
                row = row | prediction.result.products()
            try:
                values |= measure.measure(row[measure.needs], seconds)
            except Unmeasurable as error:
                notes[measure.name] = str(error)
        for name, count in self._counts.items():
            self._records.count(name, count.total)
        return values, notes

    def _take(self, prediction: Prediction, row: Row) -> None:
        given, window = self.input, row.get("end", 0) - row.get("start", 0)
        if prediction.due is None:
            seconds = self._start + float(row["end"] if window else row.get("time", 0))
            step = float(1 / (prediction.source.rate or USUAL_RATE)) if prediction.source and not window else 0
            self._end = seconds + step
            self._pace.reach(given.name, seconds)
            moment = self._pace.now()
        else:
            seconds = moment = prediction.due
        for measure in given.measures if moment > self._until or not row["trusted"] else ():
            measure.interrupt()
        reason, values, notes = row.get("reason"), Values(), dict[str, str]()
        try:
            values, notes = self._measure(prediction, row, seconds) if row["trusted"] else (values, notes)
        except Misfit as error:
            reason = f"size: {error}"
        between = step if prediction.due is None else 1 / given.rate if given.rate else 0
        self._until = moment + (given.stale_s or STALE_S + window + between)
        seen = Observation(reason, values, self._until, row.get("clock") or utc_now(), notes)
        details = {key: row[key] for key in ("frame", "time", "start", "end", "file") if key in row}
        events = [event for measure in given.measures for event in measure.events if not reason]
        self._board.record(given.name, seen, details | ({"crossed": events} if events else {}))
        self._said = ""
        if prediction.image is not None:
            self.newest = prediction, self._until
            self._keep(prediction.image, seen, moment)

    def _keep(self, image: np.ndarray, seen: Observation, moment: float) -> None:
        own = self._board.alarms_of[self.input.name]
        raised = (name for name, alarm in self._board.site.alarms.items() if alarm.state and alarm in own)
        self._keeper.offer(
            image, seen.reason.partition(":")[0] if seen.reason else next(raised, None), seen.clock, moment
        )

    def write(self, prediction: Prediction) -> None:
        if prediction.error:
            self._fail(prediction.error)
            return
        for row in prediction.rows:
            if not (self._pace.stop.asked and prediction.due is None):
                self._take(prediction, row)
        if self.input.rate and prediction.due is not None:  # The reader then takes the newest frame.
            self._turn = max(self._turn + 1 / self.input.rate, time.monotonic())
            self._pace.sleep_until(self._turn)

    def _read_file(self, source: Source, number: int) -> None:
        path = source.place
        assert isinstance(path, Path)
        predictor, source.rate = self.input.predictor, self.input.rate
        if predictor.takes == "image":
            prediction = predict_frame(predictor, source, Frame(number, 0, partial(read_image, path)), self._reading)
        else:
            prediction = Prediction(source, list(predictor.predict(path).rows()))
        prediction.rows = [row | {"file": path.name} for row in prediction.rows]
        for row in (row for row in prediction.rows if "time" in row):
            del row["time"]
        self.write(prediction)

    def _read(self, source: Source, number: int) -> None:
        self._start = self._end
        source.counts.clear()
        try:
            if source.kind == "file":
                self._read_file(source, number)
            else:
                read(self.input.predictor, source, self, self._reading)
        except UserError as error:
            self._fail(str(error))
        except Exception:  # Whatever it is, the other inputs go on.
            self._fail(traceback.format_exc().strip())

    def run(self) -> None:
        """Read until the files end or a stop is asked for. A camera or a broker is tried for as long as it takes."""
        given, stop, again = self.input, self._pace.stop, True
        try:
            while again and not stop.asked:
                for number, source in enumerate(given.sources):
                    if not stop.asked:
                        self._read(source, number)
                remote = not given.files and given.sources[0].place is not None
                again = bool(remote and (self._said or given.sources[0].live)) or (given.repeat and bool(given.files))
                if again and self._said:
                    self._pace.sleep_until(time.monotonic() + RETRY_S)
        finally:
            self._board.ended.add(given.name)
            self._pace.leave(given.name)
