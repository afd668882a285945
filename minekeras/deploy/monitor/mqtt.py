"""MQTT. No value is retained or queued, and all are in one message, which a last will turns bad."""

import json
import time

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from minekeras.deploy.monitor.board import STOPPED, Snapshot, all_bad
from minekeras.deploy.monitor.site import Site
from minekeras.inference.live.mqtt import Connection

TOPIC = "minekeras/monitor"
_KEEPALIVE = 3  # Seconds. A broker publishes the will after one and a half times this.
_EXPIRY = 5  # Seconds for which a broker may keep "online". One that was itself killed publishes no will.


class MqttOutput:
    """A connection has only one will, so the status and the values each have their own."""

    def __init__(self, site: Site) -> None:
        assert site.broker
        self._units, self._topic, self._beat = site.tags, site.broker.path.rstrip("/") or TOPIC, -1
        gone = all_bad(site, STOPPED).plain(self._units) | {"clock": None, "heartbeat": None}
        self._wills = {"status": "offline", "values": json.dumps(gone)}
        self._links = {
            name: Connection(site.broker, keepalive=_KEEPALIVE, version_5=site.mqtt_5) for name in self._wills
        }
        self._links["values"].quiet = True
        self._expiring = Properties(PacketTypes.PUBLISH) if site.mqtt_5 else None  # type: ignore[no-untyped-call, unused-ignore]
        if self._expiring:
            self._expiring.MessageExpiryInterval = _EXPIRY
        for name, link in self._links.items():
            link.client.will_set(f"{self._topic}/{name}", self._wills[name], qos=1, retain=name == "status")
            link.client.loop_start()

    def _send(self, link: str, name: str, text: str, retain: bool = False) -> None:
        if (client := self._links[link].client).is_connected():
            client.publish(f"{self._topic}/{name}", text, retain=retain, properties=self._expiring)

    def publish(self, snapshot: Snapshot, changed: bool) -> None:
        """Send the values if they have changed, and everything once a second."""
        due, self._beat = snapshot.heartbeat != self._beat, snapshot.heartbeat
        if changed or due:
            self._send("values", "values", json.dumps(state := snapshot.plain(self._units)))
        if due:
            self._send("status", "status", "online", retain=True)
            self._send("status", "heartbeat", json.dumps({key: state[key] for key in ("heartbeat", "clock")}))

    def close(self) -> None:
        """Publish the wills, as a broker does not after a farewell."""
        for name, link in self._links.items():
            if link.client.is_connected():
                sent = link.client.publish(f"{self._topic}/{name}", self._wills[name], 1, retain=name == "status")
                deadline = time.monotonic() + 1
                while sent.rc == 0 and not sent.is_published() and time.monotonic() < deadline:
                    time.sleep(0.01)
            link.close()
