"""OPC UA, read-only. A read is answered from the board, and subscribers are told of each change."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

from minekeras.deploy.monitor.board import UNSEEN, Board, Point, Snapshot
from minekeras.deploy.monitor.measures import COUNT
from minekeras.deploy.monitor.site import ALARM, Listener

NAMESPACE, INDEX = "urn:minekeras:monitor", 2
_REFRESH = 0.05  # Seconds.
_UNITS = {"mm": ("MMT", "mm", "millimetre"), "deg": ("DD", "°", "degree"), "s": ("SEC", "s", "second")}
_ONE = "C62", "1", "one"  # The codes are those of UNECE Recommendation 20.
_STATUS = {
    "starting": "BadWaitingForInitialData",
    "stopped": "BadOutOfService",
    **dict.fromkeys(("stale", "ended", "late", "failed"), "BadNoCommunication"),
    **dict.fromkeys((UNSEEN, "unknown"), "BadNoData"),
}


def node_id(name: str) -> str:
    """Of a tag."""
    return f"ns={INDEX};s={name}"


def _point(snapshot: Snapshot, name: str) -> Point:
    return Point(snapshot.heartbeat, None) if name == "heartbeat" else snapshot.points[name]


@asynccontextmanager
async def opcua_server(board: Board, at: Listener) -> AsyncIterator[None]:
    """Takes anonymous clients, without encryption."""
    from asyncua import Server, ua

    logging.getLogger("asyncua").setLevel(logging.CRITICAL)
    server, units = Server(), {"heartbeat": "s"} | board.site.tags
    await server.init()
    server.set_endpoint(f"opc.tcp://{at}/")
    server.set_server_name("minekeras monitor")
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    server.allow_remote_admin(False)
    await server.register_namespace(NAMESPACE)
    whole, real = (ua.VariantType.UInt64, int), (ua.VariantType.Double, float)
    types = {ALARM: (ua.VariantType.Boolean, bool), COUNT: whole, "s": whole}

    def data_value(name: str, point: Point) -> Any:
        kind, convert = types.get(units[name], real)
        code = _STATUS.get(point.reason.partition(":")[0], "BadSensorFailure") if point.reason else "Good"
        return ua.DataValue(
            ua.Variant() if point.value is None else ua.Variant(convert(point.value), kind),
            ua.StatusCode(getattr(ua.StatusCodes, code)),
            SourceTimestamp=datetime.fromisoformat(point.clock) if point.clock else datetime.now(UTC),
            ServerTimestamp=datetime.now(UTC),
        )

    def names(name: str) -> tuple[Any, Any]:
        return ua.NodeId(name, INDEX), ua.QualifiedName(name.split(".", 1)[-1], INDEX)

    parents, nodes = {"heartbeat": server.get_objects_node()}, {}
    for name, unit in units.items():
        if (owner := name.partition(".")[0]) not in parents:
            parents[owner] = await server.get_objects_node().add_object_with_id(*names(owner))
        kind, convert = types.get(unit, real)
        node = await parents[owner].add_variable_with_id(*names(name), ua.Variant(convert(0), kind))
        if unit != ALARM:
            code, symbol, word = _UNITS.get(unit, _ONE)
            source = "http://www.opcfoundation.org/UA/units/un/cefact"
            about = ua.EUInformation(source, int.from_bytes(code.encode()), *map(ua.LocalizedText, (symbol, word)))
            place = ua.NodeId(f"{name}/unit", INDEX), ua.QualifiedName("EngineeringUnits", 0)
            await node.add_property_with_id(
                *place, ua.Variant(about, ua.VariantType.ExtensionObject), ua.NodeIds.EUInformation
            )
        nodes[name] = node.nodeid
        server.set_attribute_value_setter(node.nodeid, lambda *_: None)  # Or else a write would drop the callback.
        server.set_attribute_value_callback(node.nodeid, lambda *_, n=name: data_value(n, _point(board.snapshot(), n)))

    async def notify() -> None:
        told: dict[str, Point] = {}
        while True:
            snapshot = board.snapshot()
            for name, node in nodes.items():
                if (point := _point(snapshot, name)) != told.get(name):
                    told[name] = point
                    await server.write_attribute_value(node, data_value(name, point))
            await asyncio.sleep(_REFRESH)

    async with server, asyncio.TaskGroup() as tasks:  # If `notify` fails, the server goes with it.
        notifier = tasks.create_task(notify())
        yield
        notifier.cancel()
