"""The web application. Its OpenAPI document, and the page at /docs, are derived from the routes."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Path, Query, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi.telemetry import TelemetryConfig
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp

import minekeras
from minekeras.deploy.server import schemas
from minekeras.deploy.server.answers import JSON, error_response, json_response
from minekeras.deploy.server.forms import uploads_in
from minekeras.deploy.server.guard import Finish, Guard
from minekeras.deploy.server.metrics import Metered, RowCounts
from minekeras.deploy.server.models import Served
from minekeras.deploy.server.pages import docs_page, front_page
from minekeras.deploy.server.work import Limits, Workers

PUBLIC = ("/", "/health", "/docs", "/openapi.json")  # They tell nothing of the models, so they need no token.
# FastAPI would report requests to any OpenTelemetry provider in the process, or to one that the environment names.
_NO_TELEMETRY: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
_ABOUT = "If the server has a token, send it as the header 'Authorization: Bearer TOKEN'."
_BEARER = HTTPBearer(scheme_name="token", auto_error=False)
_ERRORS: dict[int | str, str] = {
    401: "The server has a token, and it was not sent",
    403: "The server has no token, and Host or Origin is foreign",
    404: "No such model or version",
    "default": "Any other failure",
}
_BODY_ERRORS: dict[int | str, str] = {
    400: "The input cannot be used",
    408: "The body stopped arriving, or came too slowly",
    413: "The body, or what it decodes to, is over a limit",
    415: "The body is compressed",
    429: "The queue is full",
    503: "The server ran out of memory",
}
_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": {"type": "array", "items": _FILE}}, "required": ["file"]}
_MODEL = "/v1/models/{name}"

Name = Annotated[str, Path(description="A model's name, as /v1/models lists it")]
FileName = Annotated[
    str,
    Query(alias="name", description="The file's name, if the body is the file itself. A recording needs its suffix"),
]
Pictures = Annotated[
    Literal["results", "all", "none"],
    Query(description="What comes as data URLs: results (masks and enhanced images), all (overlays too) or none"),
]


class Handlers:
    """Answers each operation. Bodies are read by `Workers`, which limits them while they arrive."""

    def __init__(self, served: Mapping[str, Served], limits: Limits) -> None:
        self.served, self.workers, self.registry = served, Workers(limits), CollectorRegistry()
        self.counts = RowCounts(self.registry, served)

    def _model(self, request: Request, name: str) -> Served:
        version = request.path_params.get("version")
        if name not in self.served or version not in (None, self.served[name].version):
            wanted = f"Latest({name})" if version is None else f"Specific({name}, {version})"
            raise HTTPException(404, f"Servable not found for request: {wanted}")
        request.scope["model"] = name
        return self.served[name]

    async def _rows(self, request: Request, name: str, make: Callable[[bytes], Any]) -> Response:
        return await self.workers.answer(request, lambda body: json_response(self.counts.noted(name, make(body))))

    async def upload(
        self, request: Request, name: Name, file: FileName = "", pictures: Pictures = "results"
    ) -> Response:
        """Predict a file. An image gives its row of results.jsonl, and a recording gives a list of rows."""
        uploads, kind = self._model(request, name).uploads, request.headers.get("content-type", "")
        if not uploads.kind:
            raise HTTPException(400, f'{name} takes no file. To have it make an image, POST {{"number": 0}} to :create')
        return await self._rows(request, name, lambda body: uploads.predict(uploads_in(body, kind, file), pictures))

    async def create(self, request: Request, name: Name) -> Response:
        """Have a generate model make an image with its boxes. Other models take a file at :upload."""
        return await self._rows(request, name, self._model(request, name).uploads.create)

    async def predict(self, request: Request, name: Name) -> Response:
        """Run the graph, as TensorFlow Serving does. The example is an image of two pixels, for an enhancer."""
        return await self.workers.answer(request, self._model(request, name).signatures.predict)

    async def status(self, request: Request, name: Name) -> Response:
        """A model's state, as TensorFlow Serving gives it."""
        fine = {"error_code": "OK", "error_message": ""}
        state = {"version": self._model(request, name).version, "state": "AVAILABLE", "status": fine}
        return json_response({"model_version_status": [state]})

    async def metadata(self, request: Request, name: Name) -> Response:
        """A model's signatures, as TensorFlow Serving gives them."""
        served = self._model(request, name)
        spec = {"name": name, "signature_name": "", "version": served.version}
        signatures = {"signature_def": {"signature_def": served.signatures.describe()}}
        return json_response({"model_spec": spec, "metadata": signatures})

    async def models(self) -> Response:
        """The models that are served, and how many of their rows were untrusted."""
        return json_response({"models": [each.describe() | self.counts.of(each.name) for each in self.served.values()]})

    async def metrics(self) -> Response:
        """Metrics for Prometheus."""
        return Response(generate_latest(self.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def health(self) -> Response:
        """Whether the server is up."""
        return json_response({"status": "ok"})

    async def page(self) -> Response:
        """A page for trying the models."""
        return front_page()

    async def docs(self, request: Request) -> Response:
        """This API as a page."""
        return docs_page(request.app.openapi(), str(request.base_url).rstrip("/"))

    async def openapi(self, request: Request) -> Response:
        """This API as an OpenAPI document."""
        return json_response(request.app.openapi())


async def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        causes = (f"{each['loc'][-1]} {each['msg'].replace('Input should', 'must')}" for each in error.errors())
        return error_response(400, "; ".join(causes))
    return error_response(500, "the server failed; its log has the cause")


def _json(body: type[BaseModel]) -> dict[str, Any]:
    return {JSON: body.model_json_schema()}


def _add_routes(app: FastAPI, handlers: Handlers, guarded: bool) -> None:
    def add(path: str, handle: Any, answer: Any, body: dict[str, Any] | None = None, **options: Any) -> None:
        """A POST of a `body`, which is schemas by media type, or else a GET."""
        errors, extra = _ERRORS | _BODY_ERRORS if body else _ERRORS, dict[str, Any]()
        if body:
            extra["requestBody"] = {"required": True, "content": {k: {"schema": v} for k, v in body.items()}}
        if versioned := "{version}" in path:
            extra["parameters"] = [{"name": "version", "in": "path", "required": True, "schema": {"type": "string"}}]
        app.add_api_route(
            path,
            handle,
            methods=["POST" if body else "GET"],
            operation_id=handle.__name__ + "_version" * versioned,
            response_model=answer,
            responses={code: {"description": text, "model": schemas.Error} for code, text in errors.items()},
            # This only declares the token. `Guard` checks it, also on paths that do not exist.
            dependencies=[Security(_BEARER)] if guarded and path not in PUBLIC else [],
            openapi_extra=extra,
            **options,
        )
        if not body:
            app.add_api_route(path, handle, methods=["HEAD"], include_in_schema=False)

    files = {"multipart/form-data": _FORM, "application/octet-stream": _FILE}
    add(f"{_MODEL}:upload", handlers.upload, schemas.Row | list[schemas.Row], files)
    add(f"{_MODEL}:create", handlers.create, schemas.Item, _json(schemas.Wanted))
    for model in (_MODEL, f"{_MODEL}/versions/{{version}}"):
        add(f"{model}:predict", handlers.predict, schemas.Outputs, _json(schemas.Call))
        add(model, handlers.status, schemas.Status)
        add(f"{model}/metadata", handlers.metadata, schemas.Metadata)
    add("/v1/models", handlers.models, schemas.Models)
    add("/metrics", handlers.metrics, None, response_class=PlainTextResponse)
    add("/health", handlers.health, schemas.Health)
    add("/", handlers.page, None, response_class=HTMLResponse)
    add("/docs", handlers.docs, None, response_class=HTMLResponse)
    add("/openapi.json", handlers.openapi, dict[str, Any])


def make_app(served: Mapping[str, Served], limits: Limits, token: str | None, host: str) -> ASGIApp:
    """The ASGI application of a server that listens on `host`."""
    handlers = Handlers(served, limits)
    app = FastAPI(
        title="minekeras",
        version=minekeras.__version__,
        description=_ABOUT,
        openapi_url=None,
        telemetry=_NO_TELEMETRY,
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError, Exception), _failed),
    )
    _add_routes(app, handlers, bool(token))
    return Finish(Metered(Guard(app, token, host, PUBLIC), handlers.registry, handlers.workers))
