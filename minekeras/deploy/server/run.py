"""`serve`: answer requests over HTTP."""

from collections.abc import Iterable
from typing import Any

from minekeras.concurrency.parallel import WORKERS
from minekeras.console import say
from minekeras.contracts.options import checked_options
from minekeras.deploy.server.app import make_app
from minekeras.deploy.server.listening import checked_token, http_server, listen
from minekeras.deploy.server.models import open_models
from minekeras.deploy.server.options import HOST, MEGABYTES, MEGAPIXELS, PORT, QUEUE, SERVE_OPTIONS
from minekeras.deploy.server.work import Limits
from minekeras.io.files import PathLike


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
    token = checked_token(token)
    limits = Limits(round(max_megabytes * 2**20), round(max_megapixels * 10**6), max_queue, workers)
    with listen(host, port, bool(token)) as listener:
        served = open_models(models, checked.get("names"), options)
        url = f"http://{f'[{host}]' if ':' in host else host or '0.0.0.0'}:{listener.getsockname()[1]}"
        server = http_server(make_app(served, limits, token, host))
        say(f"serving {', '.join(served)} at {url}/" + (" to those with the token" if token else ""))
        server.run([listener])
    return {"url": url, "models": list(served)}
