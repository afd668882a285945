"""URLs. Any part of one but its scheme and host may be a secret, so nothing else is ever shown."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from os.path import exists
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from minekeras.errors import UserError

STREAMS = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "tcp", "udp")
BROKERS = ("mqtt", "mqtts")
_NAME = re.compile(r"([\w.-]{1,64})=")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+]+):[/\\]")
_HOST = re.compile(r"[\w.-]+(:[0-9]+)?|\[[0-9A-Fa-f:.]+(%\w+)?\](:[0-9]+)?")
_MISTYPED = re.compile(
    rf"""\w\w:[/\\] | :// | ^\w+// | ^({"|".join(STREAMS + BROKERS)})[:;]  # A scheme.
    | ^(?![A-Za-z]:[/\\])[^/\\]*:.*@ | ^[^/\\]*@[^/\\]*/  # A login.
    | ^[\w-]+(\.[\w-]+)+/ | ^[\w.-]+:[0-9]+/  # A host.
    | \?.*= | =.*& | ^[\w-]+/.*=  # A query.""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


def is_address(text: str) -> bool:
    """Whether an input is meant as a URL."""
    return "://" in text or bool(_SCHEME.match(text))


@dataclass(frozen=True, repr=False)
class Address:
    """A checked URL. It prints as its scheme, host and name."""

    url: str
    scheme: str
    host: str
    port: int | None
    user: str | None
    password: str | None
    path: str  # All that follows the host's slash.
    name: str  # It is never made from the URL, as even a hash would let a short password be guessed.

    @classmethod
    def parse(cls, text: str, schemes: tuple[str, ...], name: str = "") -> Self:
        """Read `URL` or `NAME=URL`. Refuses another scheme, and a password that cannot be told from the host."""
        if named := _NAME.match(text):
            name, text = named[1], text[named.end() :]
        scheme, _, rest = text.partition("://")
        if scheme.lower() not in schemes:
            raise UserError(f"{_start(text)}: must start with {' or '.join(f'{each}://' for each in schemes)}")
        try:
            parts = urlsplit(text)
            host, tail = parts.hostname, rest[len(parts.netloc) :]
            if not host or "@" in tail or not _HOST.fullmatch(parts.netloc.rpartition("@")[2]):
                raise ValueError
            host.encode("idna")
            user, password = (each and unquote(each) for each in (parts.username, parts.password))
            path = unquote(tail.removeprefix("/"))
            return cls(f"{parts.scheme}://{rest}", parts.scheme, host, parts.port, user, password, path, name)
        except ValueError:
            raise UserError(
                f"{scheme}://...: not a valid URL. In a password, write / as %2F, ? as %3F, # as %23 and @ as %40"
            ) from None

    def __repr__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}{f':{self.port}' if self.port else ''}{f' ({self.name})' if self.name else ''}"


def _start(text: str) -> str:
    """As much of the start of a URL, however mistyped, as is sure to be no secret."""
    if scheme := _SCHEME.match(text):
        with suppress(UserError):
            if text.startswith(f"{scheme[1]}://"):
                return f"{Address.parse(text, (scheme[1].lower(),))}/..."
        return f"{scheme[0]}..."
    first, slash, _ = text.partition("/")
    return f"{first}/..." if slash and "@" not in text and _HOST.fullmatch(first) else "(a mistyped URL)"


def without_secrets(text: str) -> str:
    """An argument as a message may repeat it: cut short if it could be a URL, even one in quotes or after `NAME=`."""
    if not _MISTYPED.search(bare := text.strip("'\"")) or exists(bare):  # noqa: PTH110
        return text
    named = _NAME.match(bare)
    return f"{named[0]}{_start(bare[named.end() :])}" if named and is_address(bare) else _start(bare)


def hide_urls(message: str, arguments: Iterable[str]) -> str:
    """A message in which those of a command's arguments that could be URLs are cut short."""
    values = (each.partition("=")[2] if each.startswith("--") else each for each in arguments)
    for value in sorted(values, key=len, reverse=True):
        if (shown := without_secrets(value)) != value:
            forms = (value, repr(value)[1:-1], str(Path(value)))
            message = re.sub("|".join(map(re.escape, forms)), shown.replace("\\", r"\\"), message)
    return message
