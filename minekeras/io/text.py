"""Text files in the encodings that people save."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from minekeras.errors import UserError
from minekeras.io.files import reading

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# Offered every code page, the detector takes a short Chinese header for Korean or Thai.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "gb18030", "cp1252"]
MAX_TEXT_BYTES = 256 * 2**20


def _encoding(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, threshold=10, cp_isolation=ENCODINGS)  # All that fit, best first. UTF-8 wins if it fits.
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None:
        raise UserError(f"{path}: not a text file")
    return "utf-8-sig" if match.encoding in ("utf_8", "ascii") else match.encoding


def read_text(path: Path) -> str:
    """The text of a file in any of `ENCODINGS`."""
    with reading(path, "text"):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise UserError(f"{path}: larger than the limit of {MAX_TEXT_BYTES >> 20} MB")
        data = path.read_bytes()
        return data.decode(_encoding(data, path))


def read_json(path: Path) -> Any:
    """The content of a JSON file."""
    with reading(path, "JSON"):
        return json.loads(read_text(path))


def read_xml(path: Path) -> Element:
    """The top element of an XML file, with all tags in lower case."""
    from xml.etree.ElementTree import fromstring

    with reading(path, "XML"):
        root = fromstring(read_text(path).strip())
    for element in root.iter():
        element.tag = element.tag.casefold()
    return root


def open_text(path: Path) -> TextIO:
    """Open a text file of any size. Its encoding is told from its first lines."""
    with path.open("rb") as file:
        head = file.read(2**16) + file.readline(2**16)
        head += file.read(len(head) % 2 if file.peek(1)[:1] == b"\0" else 0)  # The rest of a UTF-16 line end.
    return path.open(encoding=_encoding(head, path), errors="replace")
