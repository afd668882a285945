"""Listening for HTTP: the socket, the token and Uvicorn's settings."""

import ipaddress
import os
import re
import socket

import uvicorn
from starlette.types import ASGIApp

from minekeras.deploy.server.connections import Connection
from minekeras.deploy.server.options import TOKEN_VARIABLE
from minekeras.errors import UserError


def checked_token(given: str | None) -> str | None:
    """The token that was given, or else the environment's."""
    token = given or os.environ.get(TOKEN_VARIABLE) or None
    if token and not re.fullmatch("[!-~]+", token):
        raise UserError("the token must be ASCII letters, digits and punctuation, without spaces")
    return token


def listen(host: str, port: int, guarded: bool, advice: str = "See --host and --port") -> socket.socket:
    """A socket on this address. Only a `guarded` server gets one that other computers can reach."""
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not guarded and not ipaddress.ip_address(address[0]).is_loopback:
            raise UserError(f"other computers can reach {address[0]}, so it needs --token, or {TOKEN_VARIABLE} set")
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot listen on port {port} of {host} ({error}). {advice}") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def http_server(app: ASGIApp) -> uvicorn.Server:
    """A quiet server for the app, to be run on a socket from `listen`."""
    config = uvicorn.Config(
        app,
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
    return uvicorn.Server(config)
