"""The files in a request's body."""

import mimetypes
import re
from typing import Any, NamedTuple

from python_multipart import FormParser
from python_multipart.multipart import parse_options_header

from minekeras.errors import UserError
from minekeras.io.limits import TooLarge

MAX_FILES = 64
_LONGEST_NAME = 200  # In bytes.


class Upload(NamedTuple):
    """A file, under the last part of the name that the client gave it."""

    name: str
    content: bytes


def _upload(name: str, content: bytes) -> Upload:
    name = re.split(r"[/\\]", name)[-1] or "upload"
    if len(name.encode()) > _LONGEST_NAME:
        raise UserError(f"a file's name is longer than {_LONGEST_NAME} bytes")
    if not content:
        raise UserError(f"{name}: is empty")
    return Upload(name, content)


def uploads_in(body: bytes, content_type: str, name: str | None) -> list[Upload]:
    """A form's files, whatever their fields are called. Any other body is one file, which is called `name`."""
    found: list[Upload] = []
    ended: list[bool] = []

    def take(file: Any) -> None:
        if len(found) == MAX_FILES:
            raise TooLarge(f"the form holds more than the limit of {MAX_FILES} files")
        found.append(_upload(file.file_name.decode(errors="replace"), file.file_object.getvalue()))

    try:
        kind, parameters = parse_options_header(content_type)
        if kind.lower() != b"multipart/form-data":
            return [_upload(name or f"upload{mimetypes.guess_extension(kind.decode()) or ''}", body)]
        config = {"MAX_MEMORY_FILE_SIZE": len(body), "MAX_FIELDS": MAX_FILES}
        boundary = parameters.get(b"boundary")
        form = FormParser("multipart/form-data", None, take, lambda: ended.append(True), boundary, config=config)
        form.write(body)
    except UserError:
        raise
    except ValueError as error:
        raise UserError(f"the request cannot be read as a form ({error})") from None
    if not ended:  # Or a recording would be judged without the sensors that were lost.
        raise UserError("the form is cut short")
    if not found:
        raise UserError("the form holds no file. Send the file's content, as with curl -F file=@NAME")
    return found
