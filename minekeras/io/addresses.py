"""URLs, which may hold passwords."""

import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from minekeras.errors import UserError

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+]+:[/\\]")
_LOGIN = re.compile(r"(?:[^:]{2,}:[/\\]{1,2}|(?![A-Za-z]:[/\\])(?=[^:/\\]*:))(.*@)", re.DOTALL)
# Cameras also take passwords in the query, or even in the path.
_KEYED = re.compile(r"(?:pass[a-z]*|pwd?|psw|pas|token|key|secret|auth|sig[a-z]*|[?&]p)=([^&]*)", re.IGNORECASE)


def is_address(text: str) -> bool:
    """Whether an input is meant as a URL."""
    return "://" in text or bool(_SCHEME.match(text))


def without_secrets(text: str) -> str:
    """A URL, even a mistyped one, without its user and password, and with stars for values such as `pwd=`."""
    shown = list(text)
    for match in _KEYED.finditer(text):
        for index in range(*match.span(1)):
            shown[index] = "***" if index == match.start(1) else ""
    if login := _LOGIN.match(text):
        del shown[login.start(1) : login.end(1)]
    return "".join(shown)


@dataclass(frozen=True, repr=False)
class Address:
    """A checked URL. It prints without its secrets."""

    url: str = field(repr=False)
    scheme: str
    host: str
    port: int | None
    user: str | None
    password: str | None
    path: str  # All that follows the host's slash.

    @classmethod
    def parse(cls, text: str, schemes: tuple[str, ...]) -> Self:
        """Refuse a URL of another scheme, or one in which the password cannot be told from the host."""
        scheme, _, rest = text.partition("://")
        if scheme.lower() not in schemes:
            raise UserError(f"{without_secrets(text)}: must start with {' or '.join(f'{s}://' for s in schemes)}")
        try:
            parts = urlsplit(text)
            if not parts.hostname or "@" in rest[len(parts.netloc) :]:
                raise ValueError
            parts.hostname.encode("idna")
            user, password = (each and unquote(each) for each in (parts.username, parts.password))
            path = unquote(rest[len(parts.netloc) :].removeprefix("/"))
            return cls(f"{parts.scheme}://{rest}", parts.scheme, parts.hostname, parts.port, user, password, path)
        except ValueError:
            raise UserError(
                f"{scheme}://...: not a valid URL. In a password, write / as %2F, ? as %3F, # as %23 and @ as %40"
            ) from None

    def __repr__(self) -> str:
        return without_secrets(self.url)
