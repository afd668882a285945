"""Who may call the server, and what every answer has in common."""

import asyncio
import hmac
import ipaddress
import re
from collections.abc import Collection
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from minekeras.deploy.server.answers import error_response

LINGER_SECONDS = 10
_ALWAYS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]


def _is_local(authority: str, own: str) -> bool:
    """Whether a Host header names this computer. A page can point its own name at loopback, but not forge these."""
    name = re.sub(r":[0-9]+$", "", authority).removeprefix("[").removesuffix("]").lower()
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return name in ("localhost", own.lower())


class Guard:
    """With a token, asks for it on all but the `public` paths. Without one, turns away what web pages send."""

    def __init__(self, app: ASGIApp, token: str | None, host: str, public: Collection[str]) -> None:
        self.app, self.token, self.host, self.public = app, token, host, public

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        if self.token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = hmac.compare_digest(given.strip().encode(), self.token.encode()) and scheme.lower() == "bearer"
            if right or path in self.public:
                return None
            message = "the token is missing or wrong. Send the header 'Authorization: Bearer TOKEN'"
            return error_response(401, message, {"WWW-Authenticate": "Bearer"})
        authority = headers.get("host", "")
        if not _is_local(authority, self.host):
            return error_response(403, "without a token, the Host header must be localhost or a loopback address")
        # A browser names no origin when it follows a link or loads a picture, but says whose page it came from.
        embedded = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and path not in self.public
        if embedded or headers.get("origin", f"http://{authority}").lower() != f"http://{authority}".lower():
            return error_response(403, "without a token, pages of another origin may not call this server")
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send)


class Finish:
    """Adds the common headers, and lets a refused client finish sending.

    Many clients read no answer until they have sent everything, and would see a broken pipe instead of the refusal.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = scope.get("method") == "POST"

        async def watched() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def finished(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], *_ALWAYS]}
            elif unread and not message.get("more_body"):
                await send({**message, "more_body": True})  # The client now has all that it was promised.
                with suppress(TimeoutError):
                    async with asyncio.timeout(LINGER_SECONDS):
                        while unread:
                            await watched()
                message = {"type": "http.response.body"}
            await send(message)

        await self.app(scope, watched, finished)
