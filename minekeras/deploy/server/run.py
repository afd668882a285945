"""`serve`: answer requests over HTTP."""

import ipaddress
import os
import re
import socket
from collections.abc import Iterable
from typing import Any

import uvicorn

from minekeras.concurrency.parallel import WORKERS
from minekeras.console import say
from minekeras.contracts.options import checked_options
from minekeras.deploy.server.app import make_app
from minekeras.deploy.server.connections import Connection
from minekeras.deploy.server.models import open_models
from minekeras.deploy.server.options import HOST, MEGABYTES, MEGAPIXELS, PORT, QUEUE, SERVE_OPTIONS, TOKEN_VARIABLE
from minekeras.deploy.server.work import Limits
from minekeras.errors import UserError
from minekeras.io.files import PathLike


def _listen(host: str, port: int, guarded: bool) -> socket.socket:
    """A socket on this address. Only a `guarded` server gets one that other computers can reach."""
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not guarded and not ipaddress.ip_address(address[0]).is_loopback:
            raise UserError(f"other computers can reach {address[0]}, so it needs --token, or {TOKEN_VARIABLE} set")
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot listen on port {port} of {host} ({error}). See --host and --port") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    models: PathLike | Iterable[PathLike],
    host: str = HOST,
    port: int = PORT,
    token: str | None = None,
    names: str | Iterable[str] | None = None,
    max_megabytes: float = MEGABYTES,
    max_megapixels: float = MEGAPIXELS,
    max_queue: int = QUEUE,
    workers: int = WORKERS,
    **options: Any,
) -> dict[str, Any]:
    """Answer requests over HTTP until the process is interrupted.

    Args:
        models: Run folders, exports or starters.
        host: The address to listen on. Any but the loopback needs a token.
        port: The port to listen on.
        token: What clients must send as a bearer token. The default is the environment's `MINEKERAS_TOKEN`.
        names: The models' names in URLs. The default is their folders' names.
        max_megabytes: The largest request.
        max_megapixels: The largest image.
        max_queue: How many requests may wait.
        workers: How many requests are predicted at once.
        **options: Flags of `predict`. Each goes to the models whose task has it.

    Returns:
        The server's URL and the models' names, once it has stopped.

    Example:
        >>> import json, threading, time, urllib.request
        >>> threading.Thread(target=minekeras.serve, args=["texture"], kwargs={"port": 8599}, daemon=True).start()
        >>> time.sleep(2)
        >>> json.load(urllib.request.urlopen("http://127.0.0.1:8599/v1/models"))["models"][0]["classes"]
        ['coal', 'gangue']
    """
    sizes = {"max_megabytes": max_megabytes, "max_megapixels": max_megapixels, "max_queue": max_queue}
    checked = checked_options({"port": port, "names": names, "workers": workers, **sizes}, SERVE_OPTIONS, "serve")
    token = token or os.environ.get(TOKEN_VARIABLE) or None
    if token and not re.fullmatch("[!-~]+", token):
        raise UserError("the token must be ASCII letters, digits and punctuation, without spaces")
    limits = Limits(round(max_megabytes * 2**20), round(max_megapixels * 10**6), max_queue, workers)
    with _listen(host, port, bool(token)) as listener:
        served = open_models(models, checked.get("names"), options)
        url = f"http://{f'[{host}]' if ':' in host else host or '0.0.0.0'}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            make_app(served, limits, token, host),
            http=Connection,
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
        )
        say(f"serving {', '.join(served)} at {url}/" + (" to those with the token" if token else ""))
        uvicorn.Server(config).run([listener])
    return {"url": url, "models": list(served)}
