"""The web application: one method for each operation in `openapi.py`."""

import base64
import hashlib
import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from importlib.resources import files
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from minekeras.deploy.server.answers import error_response, json_response
from minekeras.deploy.server.forms import uploads_in
from minekeras.deploy.server.guard import Finish, Guard
from minekeras.deploy.server.metrics import Metered
from minekeras.deploy.server.models import Served
from minekeras.deploy.server.openapi import OPERATIONS, docs_page, document
from minekeras.deploy.server.uploads import PICTURES
from minekeras.deploy.server.work import Limits, Workers

PUBLIC = [path for operation in OPERATIONS if operation.public for path in operation.paths]


def _html(page: str) -> Response:
    """A page that the browser lets run its own script and style, and reach nothing but this server."""
    rules = [
        "default-src 'none'",
        "img-src data:",
        "connect-src 'self'",
        "form-action 'none'",
        "frame-ancestors 'none'",
    ]
    for tag, text in re.findall(r"<(script|style)>(.*?)</\1>", page, re.DOTALL):
        rules.append(f"{tag}-src 'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'")
    return HTMLResponse(page, headers={"Content-Security-Policy": "; ".join(rules)})


class Handlers:
    """Answers each operation."""

    def __init__(self, served: Mapping[str, Served], limits: Limits, guarded: bool) -> None:
        self.served, self.guarded = served, guarded
        self.workers, self.registry = Workers(limits), CollectorRegistry()
        self.html = files(__package__).joinpath("page.html").read_text(encoding="utf-8")

    def _model(self, request: Request) -> Served:
        name, version = request.path_params["name"], request.path_params.get("version")
        if name not in self.served or version not in (None, self.served[name].version):
            wanted = f"Latest({name})" if version is None else f"Specific({name}, {version})"
            raise HTTPException(404, f"Servable not found for request: {wanted}")
        request.scope["model"] = name
        return self.served[name]

    async def upload(self, request: Request) -> Response:
        served = self._model(request)
        pictures: Any = request.query_params.get("pictures", PICTURES[0])
        kind, name = request.headers.get("content-type", ""), request.query_params.get("name")
        if not served.uploads.kind:
            raise HTTPException(400, f"{served.name} takes no file. Ask it for an item at :create")
        if pictures not in PICTURES:
            raise HTTPException(400, f"pictures must be one of {', '.join(PICTURES)}")
        return await self.workers.answer(
            request, lambda body: json_response(served.uploads.predict(uploads_in(body, kind, name), pictures))
        )

    async def create(self, request: Request) -> Response:
        uploads = self._model(request).uploads
        return await self.workers.answer(request, lambda body: json_response(uploads.create(body)))

    async def predict(self, request: Request) -> Response:
        return await self.workers.answer(request, self._model(request).signatures.predict)

    async def status(self, request: Request) -> Response:
        fine = {"error_code": "OK", "error_message": ""}
        state = {"version": self._model(request).version, "state": "AVAILABLE", "status": fine}
        return json_response({"model_version_status": [state]})

    async def metadata(self, request: Request) -> Response:
        served = self._model(request)
        spec = {"name": served.name, "signature_name": "", "version": served.version}
        signatures = {"signature_def": {"signature_def": served.signatures.describe()}}
        return json_response({"model_spec": spec, "metadata": signatures})

    async def models(self, request: Request) -> Response:
        return json_response({"models": [served.describe() for served in self.served.values()]})

    async def metrics(self, request: Request) -> Response:
        return Response(generate_latest(self.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def health(self, request: Request) -> Response:
        return json_response({"status": "ok"})

    async def page(self, request: Request) -> Response:
        return _html(self.html)

    async def docs(self, request: Request) -> Response:
        return _html(docs_page(self.html.partition("<style>")[2].partition("</style>")[0], PUBLIC))

    async def openapi(self, request: Request) -> Response:
        return json_response(document(self.guarded))


async def _noted(operation: str, handle: Callable[[Request], Awaitable[Response]], request: Request) -> Response:
    request.scope["operation"] = operation
    return await handle(request)


async def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail, error.headers)
    return error_response(500, "the server failed; its log has the cause")


def make_app(served: Mapping[str, Served], limits: Limits, token: str | None, host: str) -> ASGIApp:
    """The ASGI application of a server that listens on `host`."""
    handlers = Handlers(served, limits, bool(token))
    routes = [
        Route(path, partial(_noted, each.name, getattr(handlers, each.name)), methods=[each.method], name=each.name)
        for each in OPERATIONS
        for path in each.paths
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _failed, Exception: _failed})
    return Finish(Metered(Guard(app, token, host, PUBLIC), handlers.registry, handlers.workers))
