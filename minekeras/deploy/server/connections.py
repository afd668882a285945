"""Connections that never become a request. Uvicorn times only the pause after an answer, and any byte ends that."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

from minekeras.deploy.server.work import STALL_SECONDS


class Connection(H11Protocol):
    """Is closed unless a request's headers arrive in time. It builds on h11, which also limits their size."""

    patience: float = STALL_SECONDS
    _timer: asyncio.TimerHandle | None = None

    def _expect_headers(self, expected: bool) -> None:
        if expected:
            self._timer = self._timer or self.loop.call_later(self.patience, self.transport.close)
        elif self._timer:
            self._timer.cancel()
            self._timer = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_headers(True)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._expect_headers(self.cycle is None or self.cycle.response_complete)

    def on_response_complete(self) -> None:
        super().on_response_complete()  # type: ignore[no-untyped-call, unused-ignore]
        # The start of the next request may have come while this one was being answered.
        self._expect_headers(self.cycle.response_complete and bool(self.conn.trailing_data[0]))

    def connection_lost(self, exc: Exception | None) -> None:
        self._expect_headers(False)
        super().connection_lost(exc)
