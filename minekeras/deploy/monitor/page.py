"""The status page: each input's newest picture, its values with their trends, and the alarms."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from importlib.resources import files
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from minekeras.deploy.monitor.board import Board, Snapshot
from minekeras.deploy.monitor.feeds import Feed
from minekeras.deploy.monitor.records import Records
from minekeras.deploy.monitor.site import Listener
from minekeras.deploy.server.answers import json_response
from minekeras.deploy.server.guard import Finish, Guard
from minekeras.deploy.server.listening import http_server, listen
from minekeras.deploy.server.pages import confined
from minekeras.deploy.server.pictures import data_url
from minekeras.imaging.scaling import shrink
from minekeras.io.classes import hex_colour
from minekeras.io.images import encode_image

TREND_SECONDS, PICTURE_SIDE = 600, 800


class StatusPage:
    """Pictures are drawn only while someone looks, and at most twice a second however many do."""

    def __init__(self, board: Board, feeds: Mapping[str, Feed], records: Records) -> None:
        self._board, self._feeds, self._records, self._units = board, feeds, records, board.site.tags
        self._trend: deque[tuple[int, list[float | None]]] = deque(maxlen=TREND_SECONDS)
        self._drawn, self._drawing = lru_cache(len(feeds))(self._draw), threading.Lock()

    def publish(self, snapshot: Snapshot, changed: bool) -> None:
        """Add a point to each trend once a second."""
        if not self._trend or self._trend[-1][0] != snapshot.heartbeat:
            self._trend.append((snapshot.heartbeat, [point.value for point in snapshot.points.values()]))

    def _draw(self, name: str, _half_second: int) -> tuple[dict[str, Any], float] | None:
        if not (newest := (feed := self._feeds[name]).newest):
            return None
        prediction, until = newest
        assert prediction.image is not None and prediction.result is not None
        size = prediction.image.shape[1], prediction.image.shape[0]
        picture, view = shrink(prediction.draw(), PICTURE_SIDE), feed.input.view
        picture = picture if view.crops else view.draw(picture, size, labelled=False)
        legend = [(key.name, hex_colour(*key.colour)) for key in prediction.result.raw.legend]
        return {"picture": data_url(encode_image(picture, ".jpg", 75), ".jpg"), "legend": legend}, until

    def _pictures(self, _request: Request) -> Response:
        with self._drawing:
            drawn = {name: self._drawn(name, int(2 * time.monotonic())) for name in self._feeds}
        left = {name: (each[0], each[1] - time.monotonic()) for name, each in drawn.items() if each}
        return json_response({name: shot | {"valid_s": s} for name, (shot, s) in left.items() if s > 0})

    def _state(self, _request: Request) -> Response:
        state = self._board.snapshot().plain(self._units)
        depends = {name: sorted(set(alarm.inputs())) for name, alarm in self._board.site.alarms.items()}
        return json_response(state | {"depends": depends, "faults": list(self._records.faults.values())})

    def _trends(self, _request: Request) -> Response:
        rows = self._trend.copy()
        series = {name: [values[index] for _, values in rows] for index, name in enumerate(self._units)}
        return json_response({"seconds": [second for second, _ in rows], "values": series})

    @contextmanager
    def serving(self, at: Listener, token: str | None) -> Iterator[None]:
        """Answer in a thread for the length of a block."""
        page = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        answers = {"/state": self._state, "/pictures": self._pictures, "/trends": self._trends}
        routes = [Route("/", lambda _: confined(page)), *(Route(*each) for each in answers.items())]
        server = http_server(Finish(Guard(Starlette(routes=routes), token, at.host, {"/"})))
        with listen(*at, bool(token), "See outputs.page") as listener:
            (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
            try:
                yield
            finally:
                server.should_exit = True
                thread.join(3)
