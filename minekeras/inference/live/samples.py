"""The reader of sensor samples from standard input or a broker."""

import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from typing import Any

from minekeras.console import say
from minekeras.contracts.predictor import Predictor
from minekeras.errors import UserError
from minekeras.inference.live.backlog import Backlog
from minekeras.inference.live.options import Reading, utc_now
from minekeras.inference.sinks import Prediction, Sink
from minekeras.inference.sources import Source
from minekeras.io.addresses import Address

MAX_MESSAGE_BYTES = 4 * 2**20
_WAITING_BYTES = 2**20
_GATHER = 0.03  # Seconds. Reading many lines costs little more than reading one.


class _Inbox:
    """Messages by topic, on their way from a reading thread. When it is full, the reader waits."""

    def __init__(self) -> None:
        self._messages: list[tuple[str, bytes]] = []
        self._bytes, self._change = 0, threading.Condition()
        self.ended = False
        self.skipped = 0
        self.error: UserError | None = None

    def put(self, topic: str, data: bytes) -> None:
        with self._change:
            self._change.wait_for(lambda: self._bytes < _WAITING_BYTES or self.ended)
            if len(data) > MAX_MESSAGE_BYTES:
                say(f"warning: left out a message over the limit of {MAX_MESSAGE_BYTES >> 20} MB")
                self.skipped += 1
            elif not self.ended:
                self._messages.append((topic, data))
                self._bytes += len(data) + 100
                self._change.notify_all()

    def take(self) -> list[tuple[str, str]]:
        """All that has come, as one text for each topic."""
        with self._change:
            self._change.wait_for(lambda: self._bytes >= _WAITING_BYTES or self.ended, _GATHER)
            messages, self._messages, self._bytes = self._messages, [], 0
            self._change.notify_all()
        texts = defaultdict(list)
        for topic, data in messages:
            texts[topic].append(data.decode("utf-8-sig", "replace").strip("\r\n"))
        return [(topic, "\n".join(parts)) for topic, parts in texts.items()]

    def close(self) -> None:
        with self._change:
            self.ended = True
            self._change.notify_all()


def _read_lines(descriptor: int, inbox: _Inbox) -> None:
    """Python's buffered reader is avoided, as a thread that waits in it crashes the interpreter's exit."""
    rest = b""
    with closing(inbox), suppress(OSError):
        while not inbox.ended and (data := os.read(descriptor, 2**16)):
            if cut := max(data.rfind(b"\n"), data.rfind(b"\r")) + 1:
                inbox.put("", rest + data[:cut])
                rest = b""
            rest += data[cut:]
            if len(rest) > MAX_MESSAGE_BYTES:
                inbox.error = UserError(f"stdin: a line is over the limit of {MAX_MESSAGE_BYTES >> 20} MB")
                return
        inbox.put("", rest)


def read_samples(predictor: Predictor[Any], source: Source, sink: Sink, reading: Reading) -> None:
    """Write each row as soon as its samples have come, until the input ends or is told to stop."""
    listener, inbox, source.live = predictor.listener(source.name), _Inbox(), True
    backlog = Backlog()

    def write(rows: Iterable[dict[str, Any]]) -> None:
        for row in rows:
            due = backlog.due(row["end"], time.monotonic())
            sink.prepare(prediction := Prediction(source, [row | {"clock": utc_now()}], due=due))
            sink.write(prediction)
            source.counts["windows"] += 1
        source.counts["skipped"] = listener.skipped + inbox.skipped

    with ExitStack() as stack:
        if isinstance(source.place, Address):
            from minekeras.inference.live.mqtt import subscribe

            stack.enter_context(subscribe(source, inbox.put))
        else:
            threading.Thread(target=_read_lines, args=(sys.stdin.fileno(), inbox), daemon=True).start()
        stack.enter_context(closing(inbox))
        say(f"listening to {source.name}")
        going, last = reading.timer(), False
        while not last:
            last = inbox.ended or not going()
            for topic, text in inbox.take():
                write(listener.hear(text, topic))
    write(listener.close())
    if inbox.error:
        raise inbox.error
    if not (source.counts["windows"] or reading.stop.asked):
        raise UserError(f"{source.name}: ended before a whole window of samples had come")
