"""Ctrl-C as a request, for work that must leave whole files."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Stop:
    """Whether work should end. It takes no lock, so a signal handler may set it."""

    asked = False


@contextmanager
def stop_request() -> Iterator[Stop]:
    """Turn the first Ctrl-C or termination signal into a request to stop. A second one acts as usual."""
    stop = Stop()
    in_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_main}

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def ask(*_: object) -> None:
        stop.asked = True
        restore()

    for number in handlers:
        signal.signal(number, ask)
    try:
        yield stop
    finally:
        restore()
