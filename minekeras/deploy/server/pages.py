"""The server's two pages. The usual viewers of OpenAPI load their scripts from elsewhere, so /docs is plain HTML."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any

from starlette.responses import HTMLResponse

from minekeras.deploy.server.answers import JSON
from minekeras.reports import pages
from minekeras.reports.style import STYLE

_POLICY = ("default-src 'none'", "img-src data:", "connect-src 'self'", "form-action 'none'", "frame-ancestors 'none'")


def confined(page: str) -> HTMLResponse:
    """A page that the browser lets run its own script and style, and reach nothing but this server."""
    own = (
        f"{tag}-src 'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
        for tag, text in re.findall(r"<(script|style)>(.*?)</\1>", page, re.DOTALL)
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": "; ".join([*_POLICY, *own])})


@cache
def _front() -> str:
    names = "page.html", "scripts/files.js", "scripts/views.js", "scripts/main.js"
    page, *scripts = (files(__package__).joinpath(name).read_text(encoding="utf-8") for name in names)
    script = "\n".join(['<script>"use strict";', *scripts])
    return page.replace("<style>", f"<style>{STYLE}").replace("<script>", script)


def front_page() -> HTMLResponse:
    """The page for trying the models."""
    return confined(_front())


def _fields(schema: dict[str, Any]) -> Iterator[str]:
    if fields := {name: each.get("description", "file") for name, each in schema.get("properties", {}).items()}:
        yield pages.table(fields)
    yield from (pages.code(json.dumps(example)) for example in schema.get("examples", []))


def _command(url: str, operation: dict[str, Any]) -> str:
    """A call with curl, quoted so that a POSIX shell and Windows's cmd read it alike."""
    words = ["curl", *['-H "Authorization: Bearer TOKEN"'] * bool(operation.get("security"))]
    bodies = operation.get("requestBody", {}).get("content", {})
    if JSON in bodies:
        words += ["-d", json.dumps(json.dumps(bodies[JSON]["schema"]["examples"][0]))]
    elif bodies:
        words.append("-F file=@face.jpg")
    return " ".join([*words, url.replace("{name}", "NAME").replace("{version}", "1")])


def _operation(url: str, operation: dict[str, Any]) -> Iterator[str]:
    yield pages.paragraph(operation["description"])
    yield pages.code(_command(url, operation))
    facts = {f"?{p['name']}=": p["description"] for p in operation.get("parameters", []) if p["in"] == "query"}
    bodies = operation.get("requestBody", {}).get("content", {})
    if bodies:
        facts["body"] = " or ".join(bodies)
    for kind, content in operation["responses"]["200"]["content"].items():
        names = dict.fromkeys(re.findall(r"#/components/schemas/(\w+)", json.dumps(content)))
        facts["answer"] = ", ".join([kind, *(f"see {name} below" for name in names)])
    yield pages.table(facts | ({"token": "needed"} if operation.get("security") else {}))
    yield from _fields(bodies.get(JSON, {}).get("schema", {}))


def docs_page(document: dict[str, Any], origin: str) -> HTMLResponse:
    """The OpenAPI document of the server at `origin`, for people."""
    parts = [
        pages.link("./", "Try the models"),
        pages.link("openapi.json", "The OpenAPI document"),
        pages.paragraph(document["info"]["description"]),
        pages.paragraph("In the commands, write a model's name for NAME. GET /v1/models lists the names."),
    ]
    errors: dict[str, str] = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            parts += [f"<h2><code>{method.upper()} {escape(path)}</code></h2>", *_operation(origin + path, operation)]
            errors |= {code: each["description"] for code, each in operation["responses"].items() if code != "200"}
    parts += [pages.heading("Errors"), pages.table(dict(sorted(errors.items())))]
    for name, schema in document["components"]["schemas"].items():
        parts += [pages.heading(name), pages.paragraph(schema["description"]), *_fields(schema)]
    return confined(pages.page("minekeras API", parts))
