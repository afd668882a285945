"""The API, described once: the routes, the OpenAPI document and the page at /docs all come from here."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from html import escape
from typing import Any

import minekeras
from minekeras.deploy.server.answers import JSON
from minekeras.deploy.server.uploads import MAX_NUMBER, PICTURES
from minekeras.reports import pages

Schema = dict[str, Any]


def _object(*required: str, **properties: Schema) -> Schema:
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _query(name: str, text: str, schema: Schema) -> Schema:
    return {"name": name, "in": "query", "description": text, "schema": schema}


_TEXT, _FILE = {"type": "string"}, {"type": "string", "format": "binary"}
_TENSORS = {"type": ["array", "object"]}
_ROW = _object("source", source=_TEXT)
_MODEL = _object(
    "name",
    name=_TEXT,
    version=_TEXT,
    task=_TEXT,
    model=_TEXT,
    classes=_list(_TEXT),
    upload={"enum": ["image", "recording", None]},
    suffixes=_list(_TEXT),
)
_STATE = _object("version", "state", version=_TEXT, state=_TEXT, status=_object(error_code=_TEXT, error_message=_TEXT))
_ERRORS = {
    401: "The server has a token, and it was not sent",
    403: "The server has no token, and Host or Origin is foreign",
    404: "No such model or version",
}
_BODY_ERRORS = {
    400: "The input cannot be used",
    408: "The body stopped arriving",
    413: "The body, or what it decodes to, is over a limit",
    415: "The body is compressed",
    429: "The queue is full",
}


@dataclass(frozen=True)
class Operation:
    """One thing that a client can ask. It is a POST if it has a `body`."""

    name: str
    paths: tuple[str, ...]
    summary: str
    answer: dict[str, Schema]  # By media type.
    body: dict[str, Schema] = field(default_factory=dict)
    query: tuple[Schema, ...] = ()
    public: bool = False  # It tells nothing of the models, so it needs no token.

    @property
    def method(self) -> str:
        return "POST" if self.body else "GET"


def _versioned(tail: str) -> tuple[str, ...]:
    return f"/v1/models/{{name}}{tail}", f"/v1/models/{{name}}/versions/{{version}}{tail}"


OPERATIONS = (
    Operation(
        "upload",
        ("/v1/models/{name}:upload",),
        "Predict a file. An image gives its row of results.jsonl, and a recording gives a list of rows",
        {JSON: {"oneOf": [_ROW, _list(_ROW)]}},
        {"multipart/form-data": _object("file", file=_list(_FILE)), "application/octet-stream": _FILE},
        (
            _query("name", "The file's name, if the body is the file itself. A recording needs its suffix", _TEXT),
            _query(
                "pictures",
                "What comes as data URLs: results (masks and enhanced images), all (drawings too) or none",
                {"type": "string", "enum": list(PICTURES), "default": PICTURES[0]},
            ),
        ),
    ),
    Operation(
        "create",
        ("/v1/models/{name}:create",),
        "Have a model that takes no file make an item. The same number gives the same item",
        {JSON: _ROW},
        {JSON: _object("number", number={"type": "integer", "minimum": 0, "maximum": MAX_NUMBER})},
    ),
    Operation(
        "predict",
        _versioned(":predict"),
        "Run the graph, as TensorFlow Serving does. Send either instances or inputs",
        {JSON: _object(predictions=_list({}), outputs=_TENSORS)},
        {JSON: _object(signature_name=_TEXT, instances=_list({}), inputs=_TENSORS)},
    ),
    Operation(
        "status",
        _versioned(""),
        "A model's state, as TensorFlow Serving gives it",
        {JSON: _object("model_version_status", model_version_status=_list(_STATE))},
    ),
    Operation(
        "metadata",
        _versioned("/metadata"),
        "A model's signatures, as TensorFlow Serving gives them",
        {JSON: _object("model_spec", "metadata", model_spec=_object(name=_TEXT, version=_TEXT), metadata=_object())},
    ),
    Operation("models", ("/v1/models",), "The models that are served", {JSON: _object("models", models=_list(_MODEL))}),
    Operation("metrics", ("/metrics",), "Metrics for Prometheus", {"text/plain": _TEXT}),
    Operation("health", ("/health",), "Whether the server is up", {JSON: _object("status", status=_TEXT)}, public=True),
    Operation("page", ("/",), "A page for trying the models", {"text/html": _TEXT}, public=True),
    Operation("docs", ("/docs",), "This API as a page", {"text/html": _TEXT}, public=True),
    Operation("openapi", ("/openapi.json",), "This API as an OpenAPI document", {JSON: _object()}, public=True),
)


def _content(schemas: dict[str, Schema]) -> Schema:
    return {"content": {kind: {"schema": schema} for kind, schema in schemas.items()}}


def _described(operation: Operation, path: str, guarded: bool) -> Schema:
    errors = _ERRORS | _BODY_ERRORS if operation.body else _ERRORS
    failure = _content({JSON: {"$ref": "#/components/schemas/Error"}})
    inside = [name for name in ("name", "version") if f"{{{name}}}" in path]
    return {
        "operationId": operation.name + "_version" * ("version" in inside),
        "summary": operation.summary,
        "parameters": [
            *({"name": n, "in": "path", "required": True, "schema": _TEXT} for n in inside),
            *operation.query,
        ],
        "security": [{"token": []}] if guarded and not operation.public else [],
        "responses": {
            "200": {"description": "Done", **_content(operation.answer)},
            **{str(status): {"description": text, **failure} for status, text in errors.items()},
        },
    } | ({"requestBody": {"required": True, **_content(operation.body)}} if operation.body else {})


def document(guarded: bool) -> Schema:
    """The OpenAPI document of a server with or without a token."""
    return {
        "openapi": "3.1.0",
        "info": {"title": "minekeras", "version": minekeras.__version__},
        "paths": {
            path: {operation.method.lower(): _described(operation, path, guarded)}
            for operation in OPERATIONS
            for path in operation.paths
        },
        "components": {
            "schemas": {"Error": _object("error", error=_TEXT)},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _sketch(schema: Schema) -> Any:
    """A schema as the outline of a value."""
    if "properties" in schema:
        return {name: _sketch(each) for name, each in schema["properties"].items()}
    if "items" in schema or "oneOf" in schema:
        return [_sketch(schema["items"])] if "items" in schema else _sketch(schema["oneOf"][0])
    return "file" if schema == _FILE else "..."


def docs_page(style: str, public: Collection[str]) -> str:
    """The same for people. It is plain HTML, since the usual viewers load their scripts from elsewhere."""
    parts = [pages.link("openapi.json", "The OpenAPI document")]
    for operation in OPERATIONS:
        facts = {f"?{each['name']}=": each["description"] for each in operation.query}
        for role, schemas in (("body", operation.body), ("answer", operation.answer)):
            facts |= {f"{role}, {kind}": json.dumps(_sketch(schema)) for kind, schema in schemas.items()}
        parts += [f"<h2><code>{operation.method} {escape(operation.paths[0])}</code></h2>"]
        parts += [pages.paragraph(". Also at ".join([operation.summary, *operation.paths[1:]])), pages.table(facts)]
    parts += [
        pages.heading("Errors"),
        pages.paragraph('Each is {"error": "..."}.'),
        pages.table({str(status): text for status, text in sorted((_ERRORS | _BODY_ERRORS).items())}),
        pages.paragraph(f"A token is sent as 'Authorization: Bearer TOKEN'. These need none: {' '.join(public)}"),
    ]
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>minekeras API</title><style>{style}</style>'
    return "\n".join([head, "<h1>minekeras API</h1>", *parts, "</html>"])
