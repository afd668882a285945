"""MQTT: rows out, and samples in. Both reconnect on their own."""

import hashlib
import json
import os
import re
import socket
import ssl
import sys
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from minekeras.console import say
from minekeras.contracts.result import Row
from minekeras.errors import UserError
from minekeras.inference.sinks import Prediction, Sink
from minekeras.inference.sources import Source
from minekeras.io.addresses import Address
from minekeras.io.capture import certificate_fault

TOPIC = "minekeras/results"
BACKLOG = 10_000  # The newest rows wait for a broker that is down.
PATIENCE = 3.0  # Seconds without a sign of life after which a broker is not waited for.
_KEEPALIVE, _IN_FLIGHT = 15, 20


def _wait(condition: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)


def check_topic(address: Address, listening: bool) -> None:
    """Refuse a topic that cannot be listened to, or published to."""
    if len(address.path.encode(errors="replace")) > 65_000 or not address.path.isprintable():
        raise UserError(f"{address}: not a valid topic")
    if not listening and {"#", "+"} & set(address.path):
        raise UserError(f"{address}: a topic to publish to cannot hold # or +")
    if listening and not address.path:
        raise UserError(f"{address}: name the topic to listen to, as in mqtt://HOST/rig/#")
    *parents, last = address.path.split("/")
    if "#" in parents or any(len(level) > 1 and {"#", "+"} & set(level) for level in (*parents, last)):
        raise UserError(f"{address}: + must be a whole level of the topic, and # the whole last one")


class Connection:
    """A client that keeps connecting in its own thread, and says when the broker comes and goes."""

    def __init__(
        self,
        address: Address,
        client_id: str = "",
        persistent: bool = False,
        keepalive: int = _KEEPALIVE,
        version_5: bool = False,
    ) -> None:
        self.address, self.connects, self._persistent = address, 0, persistent
        self.on_connect: Callable[[], object] = lambda: None
        self.trouble: str | None = None
        self.quiet = False  # Whether someone else reports the trouble.
        version: dict[str, Any] = {"protocol": MQTTv5} if version_5 else {"clean_session": not persistent}
        self.client = client = Client(CallbackAPIVersion.VERSION2, client_id, **version)
        if address.user is not None:
            client.username_pw_set(address.user, address.password)
        if address.scheme == "mqtts":
            client.tls_set()
        client.reconnect_delay_set(1, 2)
        client.on_connect, client.on_connect_fail = self._answered, self._failed
        client.on_disconnect = lambda *_: self._report("the connection was lost")
        client.connect_async(address.host, address.port or (8883 if address.scheme == "mqtts" else 1883), keepalive)

    def _failed(self, *_: object) -> None:
        match sys.exception():  # The client calls this while it handles the error, and does not pass it on.
            case ssl.SSLCertVerificationError() as error:
                self.trouble = self.trouble if "certificate" in (self.trouble or "") else None  # It is the news.
                self._report(certificate_fault(error))
            case ssl.SSLError():
                self._report("no TLS connection could be made. Check that this is the broker's port for TLS")
            case _:
                self._report("the broker cannot be reached")

    def _answered(self, _client: Client, _data: Any, flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._report(f"the broker refused: {reason}")
            return
        if self.trouble:
            say(f"{self.address}: connected")
        if self._persistent and self.connects and not flags.session_present:
            say(f"warning: {self.address}: the broker forgot the session, so samples sent meanwhile are lost")
        self.trouble, self.connects = None, self.connects + 1
        self.on_connect()

    def _report(self, trouble: str) -> None:
        if not (self.trouble or self.quiet):
            say(f"warning: {self.address}: {trouble}; trying again")
        self.trouble = self.trouble or trouble

    def close(self) -> None:
        self.quiet = True
        self.client.disconnect()
        # The client's thread may be waiting for a broker that does not answer.
        closer = threading.Thread(target=self.client.loop_stop, daemon=True)
        closer.start()
        closer.join(0.5)


def _without_folders(row: Row, source: Source, name: str) -> Row:
    """A row as others may see it. An error that would still hold a path is not passed on."""
    if error := row.get("error"):
        parts = re.sub(rf"{re.escape(source.name)}[/\\]", "", error).split(source.name)
        known = not any(re.search(r"[/\\]", part) for part in parts)
        row = {"error": name.join(parts) if known else f"{name}: failed. The command's own output says why"}
    elif "/" in source.stem:  # Its pictures lie in folders that are named after the user's.
        row = {key: value for key, value in row.items() if not (isinstance(value, str) and f"/{source.stem}" in value)}
    return {"source": name, **row}


class Publisher(Sink):
    """Publishes rows in order, at least once each. A broker that is down or stuck never holds up a live input."""

    def __init__(self, address: Address) -> None:
        self._topic = address.path or TOPIC
        check_topic(address, listening=False)
        self._connection = Connection(address)
        self._client, self._change = self._connection.client, threading.Condition()
        self._connection.on_connect, self._client.on_publish = self._alive, lambda *_: self._alive(1)
        self._waiting: deque[bytes] = deque(maxlen=BACKLOG)
        self._offered = self._sent = self._delivered = 0
        self._heard, self._closed = time.monotonic(), False
        self._names: dict[Source, str] = {}
        self._uses = Counter[str]()
        self.loss: str | None = None  # Once closed: a message, if any row did not reach the broker.
        self._client.loop_start()
        threading.Thread(target=self._send, daemon=True).start()

    @property
    def reconnects(self) -> int:
        """How often the broker came back."""
        return max(0, self._connection.connects - 1)

    def _alive(self, delivered: int = 0) -> None:
        with self._change:
            self._delivered += delivered
            self._heard = time.monotonic()
            self._change.notify_all()

    def _can_send(self) -> bool:
        return bool(self._waiting) and self._client.is_connected() and self._sent - self._delivered < _IN_FLIGHT

    def _send(self) -> None:
        """The client's own queue would keep the oldest rows, and mix up those that it gets while it connects."""
        while True:
            with self._change:
                self._change.wait_for(lambda: self._closed or self._can_send())
                if self._closed:
                    return
                row, self._sent = self._waiting.popleft(), self._sent + 1
            self._client.publish(self._topic, row, qos=1)

    def _drain(self, to: int) -> None:
        while len(self._waiting) + self._sent - self._delivered > to:
            if not self._change.wait(self._heard + PATIENCE - time.monotonic()):
                return

    def _name(self, source: Source) -> str:
        """A file's own name, with a number if another had it before."""
        if source not in self._names:
            name = source.place.name if isinstance(source.place, Path) else source.name
            self._uses[name] += 1
            self._names[source] = name if self._uses[name] == 1 else f"{name} ({self._uses[name]})"
        return self._names[source]

    def write(self, prediction: Prediction) -> None:
        """Queue the rows. An input that can wait goes no faster than a working broker."""
        source = prediction.source
        with self._change:
            for row in prediction.rows:
                if not prediction.live:
                    self._drain(BACKLOG // 2)
                shown = _without_folders(row, source, self._name(source)) if source else row
                self._offered += 1
                self._waiting.append(json.dumps(shown).encode())
                self._change.notify_all()

    def close(self) -> None:
        """Send what the broker still takes."""
        with self._change:
            self._alive()
            self._drain(0)
            self._closed = True
            self._change.notify_all()
        cause = self._connection.trouble or "the broker was away or too slow"
        self._connection.close()
        if lost := self._offered - self._delivered:
            self.loss = f"{self._connection.address}: {lost} of {self._offered} rows were not published ({cause})"


def _forget(address: Address, client_id: str, seconds: float) -> str | None:
    """Have the broker drop a session, with all that it has queued for it. Returns why it did not."""
    with closing(Connection(address, client_id)) as connection:
        connection.quiet = True
        connection.client.loop_start()
        _wait(lambda: connection.connects or connection.trouble, seconds)
        return None if connection.connects else connection.trouble or "the broker does not answer"


@contextmanager
def subscribe(source: Source, hand_over: Callable[[str, bytes], None]) -> Iterator[None]:
    """Call `hand_over` with the topic and payload of each new message, also of those sent during a reconnection.

    The session has the same id at each start, so that the one that a killed command left is dropped and not replayed.
    """
    address = source.place
    assert isinstance(address, Address)
    check_topic(address, listening=True)
    owner = f"{socket.gethostname()} {uuid.getnode()} {source.session or uuid.uuid4()}"
    client_id = f"minekeras{hashlib.sha256(os.fsencode(owner)).hexdigest()[:14]}"  # Any broker takes 23 characters.
    if cause := _forget(address, client_id, 10):
        raise UserError(f"{address}: {cause}")
    connection = Connection(address, client_id, persistent=True)
    client, granted, recent = connection.client, list[Any](), deque[tuple[int, int]](maxlen=1000)

    def received(_client: Client, _data: Any, message: MQTTMessage) -> None:
        mark = message.mid, hash((message.topic, payload := bytes(message.payload)))
        # A retained message is from the past. One whose acknowledgement was lost comes a second time.
        if not (message.retain or (message.dup and mark in recent)):
            recent.append(mark)
            hand_over(message.topic, payload)

    def subscribed(_client: Client, _data: Any, _number: int, reasons: list[Any], _properties: Any) -> None:
        granted[:] = reasons

    def connected() -> None:
        source.counts["reconnects"] = connection.connects - 1
        client.subscribe(address.path, qos=1)

    client.on_message, client.on_subscribe = received, subscribed
    connection.on_connect, connection.quiet = connected, True
    client.loop_start()
    try:
        _wait(lambda: granted or connection.trouble, 10)
        if not granted or granted[0].is_failure:
            cause = connection.trouble or ("the broker refused the topic" if granted else "the broker does not answer")
            raise UserError(f"{address}: {cause}")
        connection.quiet = False
        yield
    finally:
        connection.close()
        _forget(address, client_id, 1)
