"""Running an asynchronous server beside the rest."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, contextmanager

from minekeras.deploy.monitor.site import Listener
from minekeras.deploy.server.listening import listen


@contextmanager
def in_thread(name: str, at: Listener, server: Callable[[], AbstractAsyncContextManager[None]]) -> Iterator[None]:
    """Serve in a thread for the length of a block, which begins once the server listens."""
    listen(*at, True, f"See outputs.{name}").close()  # The libraries do not say why they cannot listen.
    ready, done = Future[None](), threading.Event()

    async def serve() -> None:
        try:
            async with server():
                ready.set_result(None)
                while not done.is_set():
                    await asyncio.sleep(0.1)
        except Exception as error:
            if ready.done():
                raise
            ready.set_exception(error)

    (thread := threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)).start()
    try:
        yield ready.result()
    finally:
        done.set()
        thread.join(3)
