"""JSON answers."""

import json
from collections.abc import Mapping
from typing import Any

import orjson
from starlette.responses import Response

JSON = "application/json"
_LONGEST_MESSAGE = 2000  # A message may quote the request.


def json_response(content: Any) -> Response:
    """Plain data and contiguous arrays as JSON. A number that is not finite becomes null."""
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), media_type=JSON)


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    """An error in the shape of TensorFlow Serving's."""
    return Response(json.dumps({"error": message[:_LONGEST_MESSAGE]}), status, headers, JSON)
