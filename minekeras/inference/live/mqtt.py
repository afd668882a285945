"""MQTT: rows out, and samples in. Both reconnect on their own."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from minekeras.console import say
from minekeras.errors import UserError
from minekeras.io.addresses import Address

TOPIC = "minekeras/results"
BACKLOG = 10_000  # The newest rows wait for a broker that is down.
PATIENCE = 3.0  # Seconds without a sign of life after which a broker is not waited for.
_KEEPALIVE, _IN_FLIGHT = 15, 20


class _Connection:
    """A client that keeps connecting in its own thread, and says when the broker comes and goes."""

    def __init__(self, address: Address, topic: str, on_connect: Callable[[], object] = lambda: None) -> None:
        if len(topic.encode(errors="replace")) > 65_535 or not topic.isprintable():
            raise UserError(f"{address}: not a valid topic")
        self.address, self._on_connect = address, on_connect
        self.trouble: str | None = None
        self.quiet = False  # Whether someone else reports the trouble.
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        if address.user is not None:
            client.username_pw_set(address.user, address.password)
        if address.scheme == "mqtts":
            client.tls_set()
        client.reconnect_delay_set(1, 2)
        client.on_connect = self._answered
        client.on_connect_fail = lambda *_: self._report("the broker cannot be reached")
        client.on_disconnect = lambda *_: self._report("the connection was lost")
        client.connect_async(address.host, address.port or (8883 if address.scheme == "mqtts" else 1883), _KEEPALIVE)

    def _answered(self, _client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._report(f"the broker refused: {reason}")
            return
        if self.trouble:
            say(f"{self.address}: connected")
        self.trouble = None
        self._on_connect()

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


class Publisher:
    """Publishes rows in order, at least once each. A broker that is down or stuck never holds up the caller."""

    def __init__(self, address: Address) -> None:
        self._topic = address.path or TOPIC
        if {"#", "+"} & set(self._topic):
            raise UserError(f"{address}: a topic to publish to cannot hold # or +")
        self._connection = _Connection(address, self._topic, self._alive)
        self._client, self._change = self._connection.client, threading.Condition()
        self._client.on_publish = lambda *_: self._alive(1)
        self._waiting: deque[bytes] = deque(maxlen=BACKLOG)
        self._offered = self._sent = self._delivered = 0
        self._heard, self._closed = time.monotonic(), False

    def start(self) -> None:
        """Begin to connect."""
        self._client.loop_start()
        threading.Thread(target=self._send, daemon=True).start()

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

    def publish(self, row: bytes, patient: bool) -> None:
        """Queue a row. A `patient` caller, whose input can wait, goes no faster than a working broker."""
        with self._change:
            if patient:
                self._drain(BACKLOG // 2)
            self._offered += 1
            self._waiting.append(row)
            self._change.notify_all()

    def close(self) -> str | None:
        """Send what the broker still takes. Returns a message if any row did not reach it."""
        with self._change:
            self._alive()
            self._drain(0)
            self._closed = True
            self._change.notify_all()
        cause = self._connection.trouble or "the broker was away or too slow"
        self._connection.close()
        if lost := self._offered - self._delivered:
            return f"{self._connection.address}: {lost} of {self._offered} rows were not published ({cause})"
        return None


def subscribe(address: Address, hand_over: Callable[[str, bytes], None]) -> _Connection:
    """Call `hand_over` with the topic and payload of each new message, until the connection is closed."""
    if not address.path:
        raise UserError(f"{address}: name the topic to listen to, as in mqtt://HOST/rig/#")
    *parents, last = address.path.split("/")
    if "#" in parents or any(len(level) > 1 and {"#", "+"} & set(level) for level in (*parents, last)):
        raise UserError(f"{address}: + must be a whole level of the topic, and # the whole last one")
    connection = _Connection(address, address.path, lambda: client.subscribe(address.path, qos=1))
    client, granted = connection.client, list[Any]()

    def received(_client: Client, _data: Any, message: MQTTMessage) -> None:
        if not message.retain:  # A retained message is from the past.
            hand_over(message.topic, bytes(message.payload))

    def subscribed(_client: Client, _data: Any, _number: int, reasons: list[Any], _properties: Any) -> None:
        granted[:] = reasons

    client.on_message, client.on_subscribe, connection.quiet = received, subscribed, True
    client.loop_start()
    deadline = time.monotonic() + 10
    while not (granted or connection.trouble) and time.monotonic() < deadline:
        time.sleep(0.01)
    if not granted or granted[0].is_failure:
        cause = connection.trouble or ("the broker refused the topic" if granted else "the broker does not answer")
        connection.close()
        raise UserError(f"{address}: {cause}")
    connection.quiet = False
    return connection
