"""`monitor`: run a site, or check, map or draw it."""

import math
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from minekeras.concurrency.stopping import stop_request
from minekeras.console import say
from minekeras.contracts.options import checked_options
from minekeras.deploy.monitor.board import Board, Snapshot
from minekeras.deploy.monitor.drawing import draw_views
from minekeras.deploy.monitor.feeds import Feed, Pace, Replay
from minekeras.deploy.monitor.modbus import modbus_server, register_map
from minekeras.deploy.monitor.opcua import node_id, opcua_server
from minekeras.deploy.monitor.options import MONITOR_OPTIONS
from minekeras.deploy.monitor.records import LOG, Records
from minekeras.deploy.monitor.serving import in_thread
from minekeras.deploy.monitor.site import Site, read_site
from minekeras.deploy.server.listening import checked_token
from minekeras.inference.loading import for_workers
from minekeras.io.files import PathLike
from minekeras.io.outputs import output_folder

_TICK = 0.05  # Seconds between looks at the board.
_FAREWELL = 3  # Seconds for the inputs to end. A camera that does not answer is not waited for.


def _tell_systemd(state: str) -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(state.encode(), socket.MSG_DONTWAIT, f"\0{path[1:]}" if path.startswith("@") else path)


def _open_outputs(
    stack: ExitStack, board: Board, feeds: Mapping[str, Feed], records: Records, token: str | None
) -> list[Callable[[Snapshot, bool], None]]:
    """Start all outputs. Returns those that must be handed the state; the others fetch it."""
    site, publishers = board.site, list[Callable[[Snapshot, bool], None]]()
    for name, server in (("modbus", modbus_server), ("opcua", opcua_server)):
        if at := site.listeners.get(name):
            stack.enter_context(in_thread(name, at, partial(server, board, at)))
            say(f"{name} on {at}")
    if at := site.listeners.get("page"):
        from minekeras.deploy.monitor.page import StatusPage

        stack.enter_context((page := StatusPage(board, feeds, records)).serving(at, token))
        publishers.append(page.publish)
        say(f"status page at http://{at}/")
    if site.broker:
        from minekeras.deploy.monitor.mqtt import MqttOutput

        publishers.append(stack.enter_context(closing(MqttOutput(site))).publish)
    return publishers


def _run(site: Site, token: str | None, seconds: float) -> dict[str, Any]:
    with ExitStack() as stack:
        stop = stack.enter_context(stop_request())
        records = stack.enter_context(
            closing(Records(stack.enter_context(output_folder(site.out, True)), site.log_bytes))
        )
        watched = site.listeners or site.broker or any(each.repeat or not each.files for each in site.inputs.values())
        pace = Pace(stop) if watched else Replay(stop, site.inputs)
        board = Board(site, pace.now, records.log)
        for each in site.inputs.values() if len(site.inputs) > 1 or not watched else ():
            each.predictor = stack.enter_context(for_workers(each.predictor))
        feeds = {name: Feed(each, board, records, pace) for name, each in site.inputs.items()}
        publishers = _open_outputs(stack, board, feeds, records, token)
        threads = [threading.Thread(target=feed.run, daemon=True) for feed in feeds.values()]
        for thread in threads:
            thread.start()
        _tell_systemd("READY=1")
        deadline, beat = time.monotonic() + seconds, -1
        try:
            while not stop.asked and time.monotonic() < deadline:
                running, changed = any(thread.is_alive() for thread in threads), board.changed.is_set()
                board.changed.clear()
                snapshot = board.snapshot()
                for publish in publishers:
                    publish(snapshot, changed)
                if beat != (beat := snapshot.heartbeat):
                    _tell_systemd("WATCHDOG=1")
                if not running:
                    break
                time.sleep(_TICK)
        finally:
            status, stop.asked = "interrupted" if stop.asked else "finished", True
            _tell_systemd("STOPPING=1")
            board.close()
            for publish in publishers:
                publish(board.snapshot(), True)
            deadline = time.monotonic() + _FAREWELL
            for thread in threads:
                thread.join(max(0, deadline - time.monotonic()))
    errors = [*(error for feed in feeds.values() for error in feed.errors), *records.faults.values()]
    facts = {"log": site.out / LOG, "rows": board.rows, "untrusted": dict(board.untrusted), "totals": records.totals}
    return {"status": status, **facts, "errors": errors}


def monitor(
    site: PathLike,
    check: bool = False,
    map: bool = False,
    draw: PathLike | None = None,
    force: bool = False,
    seconds: float | None = None,
    token: str | None = None,
) -> dict[str, Any]:
    """Measure a site's inputs and publish the values, until all inputs have ended or the process is interrupted.

    Args:
        site: The site's YAML file.
        check: Only check the file and its models.
        map: Only list the Modbus registers and the OPC UA nodes.
        draw: Only draw each camera's region, plane and lines on one of its frames, into this folder.
        force: Draw into a folder that is not empty.
        seconds: Stop after this long.
        token: What the status page asks for. It is needed if other computers can reach the page.

    Returns:
        The path of the log, how many rows it gained, the running totals, and the errors of files that failed.

    Example:
        >>> from pathlib import Path
        >>> faces = minekeras.simulate("segment", "shift", count=2)
        >>> _ = Path("site.yaml").write_text(
        ...     "out: log\\ninputs: {face: {source: shift/images, model: segment, measure: {coal: {share: coal}}}}"
        ... )
        >>> minekeras.monitor("site.yaml")["rows"]
        2
    """
    checked_options({"seconds": seconds}, MONITOR_OPTIONS, "monitor")
    token = checked_token(token)
    opened = read_site(Path(site), token)
    if map:
        units = {"heartbeat": "s"} | opened.tags
        places = register_map(opened.tags).items()
        return {"map": [{"name": name, "unit": units[name], **at, "node": node_id(name)} for name, at in places]}
    if draw is not None:
        return draw_views(opened, draw, force)
    if check:
        values = {name: list(each.units) for name, each in opened.inputs.items()}
        return {"status": "valid", "values": values, "alarms": list(opened.alarms)}
    return _run(opened, token, seconds or math.inf)
