"""Tensors to and from the JSON of TensorFlow Serving's `:predict`, in its row and its column format."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from starlette.responses import Response

from minekeras.deploy.server.answers import JSON, json_response
from minekeras.errors import UserError
from minekeras.io.limits import TooLarge
from minekeras.runs.graph import Shape

MAX_NUMBERS = 10_000_000  # In a request. Parsed, each takes about 60 bytes.


@dataclass(frozen=True)
class Call:
    """A parsed request."""

    signature: str  # "" if none is named.
    by_rows: bool
    values: Any


def parse_call(body: bytes) -> Call:
    """The request in a body. Python's parser is the one that takes NaN and Infinity, as the contract does."""
    if max(body.count(b","), body.count(b"[") + 3 * body.count(b"{")) > MAX_NUMBERS:
        raise TooLarge(f"the request holds more than the limit of {MAX_NUMBERS:,} values")
    try:
        content = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise UserError(f"JSON Parse error: {error}") from None
    if not isinstance(content, dict) or ("instances" in content) == ("inputs" in content):
        raise UserError("the request must be a JSON object with either 'instances' or 'inputs'")
    signature, by_rows = content.get("signature_name", ""), "instances" in content
    if not isinstance(signature, str):
        raise UserError("'signature_name' must be a string")
    return Call(signature, by_rows, content["instances" if by_rows else "inputs"])


def _is_named(value: Any) -> bool:
    return isinstance(value, dict) and list(value) != ["b64"]


def columns(call: Call, names: Sequence[str]) -> list[list[Any]]:
    """For each of the inputs `names`, its instances."""
    values, wanted = call.values, ", ".join(names)
    if call.by_rows and isinstance(values, list) and any(map(_is_named, values)):
        if not all(isinstance(row, dict) and row.keys() == set(names) for row in values):
            raise UserError(f"the keys of each of 'instances' must be: {wanted}")
        found = [[row[name] for row in values] for name in names]
    elif not call.by_rows and _is_named(values):
        if missing := [name for name in names if name not in values]:
            raise UserError(f"'inputs' lacks {', '.join(missing)}. The inputs are: {wanted}")
        found = [values[name] for name in names]
    elif len(names) == 1:
        found = [values]
    else:
        raise UserError(f"the model has several inputs, so they must be named: {wanted}")
    if not all(isinstance(column, list) and 0 < len(column) == len(found[0]) for column in found):
        raise UserError(f"{wanted}: must be a list of one or more instances, as many for each input")
    return found


def to_tensor(values: list[Any], name: str, shape: Shape) -> np.ndarray:
    """Nested lists as a float32 array that fits `shape`."""
    try:
        array = np.array(values, object)  # Left to choose, NumPy would make one long string into millions of them.
        if not set(map(type, array.flat)) <= {int, float}:
            raise ValueError
        with np.errstate(over="ignore"):
            array = array.astype(np.float32)
    except ValueError, OverflowError, RuntimeError:
        raise UserError(f"{name}: must be numbers, in nested lists of equal lengths") from None
    fits = array.ndim == len(shape) and all(size in (None, n) for size, n in zip(shape, array.shape, strict=True))
    if not fits or not array.size:
        raise UserError(f"{name}: has the shape {list(array.shape)}, and needs {[size or -1 for size in shape]}")
    return array


def to_bytes(value: Any, name: str) -> bytes:
    """The content of {"b64": ...}, in either of Base64's alphabets."""
    try:
        return base64.b64decode("".join(value["b64"].split()) + "==", "-_")
    except TypeError, KeyError, AttributeError, ValueError:
        raise UserError(f'{name}: must be {{"b64": the file in Base64}}') from None


def reply(outputs: Mapping[str, np.ndarray], by_rows: bool) -> Response:
    """Batches in the format of the request. A sole output goes without its name."""
    values: Any = outputs
    if len(outputs) == 1:
        (values,) = outputs.values()
    elif by_rows:
        values = [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]
    content = {"predictions" if by_rows else "outputs": values}
    if all(np.isfinite(batch).all() for batch in outputs.values()):
        return json_response(content)
    return Response(json.dumps(content, default=lambda array: array.tolist()), media_type=JSON)  # It spells NaN.
