"""The server's two pages. The usual viewers of OpenAPI load their scripts from elsewhere, so /docs is plain HTML."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from typing import Any

from starlette.responses import HTMLResponse

from minekeras.reports import pages

_POLICY = ("default-src 'none'", "img-src data:", "connect-src 'self'", "form-action 'none'", "frame-ancestors 'none'")
_FRONT = files(__package__).joinpath("page.html").read_text(encoding="utf-8")


def confined(page: str) -> HTMLResponse:
    """A page that the browser lets run its own script and style, and reach nothing but this server."""
    own = (
        f"{tag}-src 'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
        for tag, text in re.findall(r"<(script|style)>(.*?)</\1>", page, re.DOTALL)
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": "; ".join([*_POLICY, *own])})


def front_page() -> HTMLResponse:
    """The page for trying the models."""
    return confined(_FRONT)


def _fields(schema: dict[str, Any]) -> Iterator[str]:
    if fields := {name: each.get("description", "file") for name, each in schema.get("properties", {}).items()}:
        yield pages.table(fields)
    yield from (f"<pre>{escape(json.dumps(example))}</pre>" for example in schema.get("examples", []))


def _operation(operation: dict[str, Any]) -> Iterator[str]:
    yield pages.paragraph(operation["description"])
    facts = {f"?{p['name']}=": p["description"] for p in operation.get("parameters", []) if p["in"] == "query"}
    bodies = operation.get("requestBody", {}).get("content", {})
    if bodies:
        facts["body"] = " or ".join(bodies)
    for kind, content in operation["responses"]["200"]["content"].items():
        names = dict.fromkeys(re.findall(r"#/components/schemas/(\w+)", json.dumps(content)))
        facts["answer"] = ", ".join([kind, *(f"see {name} below" for name in names)])
    yield pages.table(facts | ({"token": "needed"} if operation.get("security") else {}))
    yield from _fields(bodies.get("application/json", {}).get("schema", {}))


def docs_page(document: dict[str, Any]) -> HTMLResponse:
    """An OpenAPI document for people."""
    parts = [pages.link("openapi.json", "The OpenAPI document"), pages.paragraph(document["info"]["description"])]
    errors: dict[str, str] = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            parts += [f"<h2><code>{method.upper()} {escape(path)}</code></h2>", *_operation(operation)]
            errors |= {code: each["description"] for code, each in operation["responses"].items() if code != "200"}
    parts += [pages.heading("Errors"), pages.table(dict(sorted(errors.items())))]
    for name, schema in document["components"]["schemas"].items():
        parts += [pages.heading(name), pages.paragraph(schema["description"]), *_fields(schema)]
    style = _FRONT[_FRONT.index("<link") : _FRONT.index("</style>")].replace("minekeras", "minekeras API")
    head = f'<!doctype html><html lang="en"><meta charset="utf-8">{style}</style>'
    return confined("\n".join([head, "<h1>minekeras API</h1>", *parts, "</html>"]))
