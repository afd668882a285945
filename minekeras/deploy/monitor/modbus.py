"""Modbus TCP, read-only. The registers are made from the board for each request."""

import logging
import math
import struct
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from minekeras.deploy.monitor.board import Board, Snapshot
from minekeras.deploy.monitor.measures import COUNT
from minekeras.deploy.monitor.site import ALARM, Listener

_READS = (3, 4)  # Many PLCs read only holding registers, so those are the same as the input registers.
_IDLE_SECONDS = 600  # A PLC that is switched off leaves its connection open.
_TYPES = {COUNT: ("uint32", ">IH", 2**32 - 1), ALARM: ("uint16", ">HH", 2)}  # With what stands for null.
_NUMBER = "float32", ">fH", math.nan


def register_map(tags: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Each tag's first register, its type, and the register after it that holds its quality."""
    found: dict[str, dict[str, Any]] = {"heartbeat": {"register": 0, "type": "uint16", "quality": None}}
    address = 1
    for name, unit in tags.items():
        kind, layout, _ = _TYPES.get(unit, _NUMBER)
        end = address + struct.calcsize(layout) // 2
        found[name], address = {"register": address, "type": kind, "quality": end - 1}, end
    return found


def _registers(snapshot: Snapshot, tags: Mapping[str, str]) -> tuple[int, ...]:
    data = [struct.pack(">H", snapshot.heartbeat % 2**16)]
    for name, unit in tags.items():
        (_, layout, null), value = _TYPES.get(unit, _NUMBER), snapshot.points[name].value
        shown = null if value is None else int(value) % (2**32 - 1) if unit in _TYPES else value
        data.append(struct.pack(layout, shown, value is not None))
    return struct.unpack(f">{sum(map(len, data)) // 2}H", b"".join(data))


@asynccontextmanager
async def modbus_server(board: Board, at: Listener) -> AsyncIterator[None]:
    """Answers to any unit number."""
    from pymodbus.constants import ExcCodes
    from pymodbus.server import ModbusTcpServer
    from pymodbus.simulator import DataType, SimData, SimDevice

    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
    tags = board.site.tags

    async def answer(function: int, _first: int, _at: int, _count: int, registers: list[int], _new: Any) -> Any:
        if function not in _READS:
            return ExcCodes.ILLEGAL_FUNCTION
        now = _registers(board.snapshot(), tags)
        registers[: len(now)] = now
        return None

    block = SimData(0, len(_registers(board.snapshot(), tags)), 0, DataType.REGISTERS, readonly=True)
    server = ModbusTcpServer(SimDevice(0, block, action=answer), address=at, max_silence=_IDLE_SECONDS)
    await server.serve_forever(background=True)
    try:
        yield
    finally:
        await server.shutdown()
