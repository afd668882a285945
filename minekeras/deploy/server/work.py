"""Taking in a request's body and having a worker answer it, both within limits."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from minekeras.console import say
from minekeras.deploy.server.answers import error_response
from minekeras.errors import NO_MEMORY, UserError, out_of_memory
from minekeras.io.limits import Ceiling, TooLarge, limited

STALL_SECONDS = 30
SLOWEST = 1000  # Bytes a second, on average, after the first `STALL_SECONDS` of a body.
HELD_BODIES = 4  # All bodies together may take as much memory as so many of the largest.
RECORDING_VALUES = 100_000_000
GONE = 499  # The customary status of a request whose client did not wait.


@dataclass(frozen=True)
class Limits:
    """What one server takes on."""

    body: int  # Bytes.
    pixels: int
    queue: int
    workers: int


class Workers:
    """Threads that predict, behind a queue. A body that is still arriving has no place in it, so it delays no one."""

    def __init__(self, limits: Limits) -> None:
        self.limits, self._ceiling = limits, Ceiling(limits.pixels, RECORDING_VALUES)
        self._pool = ThreadPoolExecutor(limits.workers, "predict")
        # Only the event loop's thread changes these.
        self.taken = 0  # Requests that wait or are being predicted.
        self.held = 0  # Bytes of bodies.

    def _check(self, size: int) -> None:
        if size > self.limits.body:
            raise HTTPException(413, f"the request is over the limit of {self.limits.body / 2**20:.4g} MB")
        if self.taken >= self.limits.workers + self.limits.queue or self.held > HELD_BODIES * self.limits.body:
            raise HTTPException(429, "the server is busy; try again shortly", {"Retry-After": "1"})

    def _attempt(self, job: Callable[[bytes], Response], chunks: list[bytes]) -> Response:
        body = b"".join(chunks)
        chunks.clear()
        try:
            with limited(self._ceiling):
                return job(body)
        except UserError as error:  # It ends here, since its traceback holds decoded pixels.
            return error_response(413 if isinstance(error, TooLarge) else 400, str(error))
        except Exception as error:
            if not out_of_memory(error):
                raise
            say(f"error: {NO_MEMORY}")
            return error_response(503, "the server ran out of memory. Send a smaller input, or try again later")

    async def _run(self, request: Request, job: Callable[[bytes], Response], chunks: list[bytes]) -> Response:
        work = self._pool.submit(self._attempt, job, chunks)
        done = asyncio.wrap_future(work)
        self.taken += 1
        try:
            if self.taken > self.limits.workers:
                left = asyncio.ensure_future(request.receive())
                either: list[asyncio.Future[Any]] = [done, left]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                left.cancel()
                if work.cancel():  # The client left before its turn came.
                    raise ClientDisconnect
            return await done
        finally:
            self.taken -= 1

    async def answer(self, request: Request, job: Callable[[bytes], Response]) -> Response:
        """`job` of the request's body. A `UserError` from it becomes a 400, or a 413."""
        self._check(int(request.headers.get("content-length", 0)))
        if request.headers.get("content-encoding", "identity") != "identity":
            raise HTTPException(415, "the request must not be compressed")
        clock = asyncio.get_running_loop().time
        chunks, size, start = [], 0, clock()
        try:
            async with asyncio.timeout(STALL_SECONDS) as patience:
                async for chunk in request.stream():
                    chunks.append(chunk)
                    size += len(chunk)
                    self.held += len(chunk)
                    self._check(size)
                    patience.reschedule(min(clock(), start + size / SLOWEST) + STALL_SECONDS)
            return await self._run(request, job, chunks)
        except TimeoutError:
            raise HTTPException(408, f"the request stalled for {STALL_SECONDS} s, or came too slowly") from None
        except ClientDisconnect:
            raise HTTPException(GONE, "the client left") from None
        finally:
            self.held -= size
            chunks.clear()
