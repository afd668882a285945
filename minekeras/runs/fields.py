"""Checking stored JSON against its declared types, with errors that name the field."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta

Count = Annotated[int, Meta(ge=1, le=10**9)]
Finite = Annotated[float, Meta(ge=-1e38, le=1e38)]  # As a float32 too.
Positive = Annotated[float, Meta(gt=0, le=1e38)]
Share = Annotated[float, Meta(ge=0, le=1)]
Name = Annotated[str, Meta(min_length=1)]
Side = Annotated[int, Meta(ge=1, le=2**20)]  # In pixels.
Size = Annotated[list[Side], Meta(min_length=2, max_length=2)]  # Width and height.
Tile = Annotated[int, Meta(ge=32, le=2**20)]


class FieldError(ValueError):
    """A fault in one field, whose name is a path such as `preprocessing.frame[0]`."""

    def __init__(self, field: str, fault: str) -> None:
        super().__init__(f"field `{field.lstrip('.')}`: {fault}" if field else fault)


def require(holds: object, field: str, fault: str) -> None:
    """Refuse a field that its type allows, but the other fields do not."""
    if not holds:
        raise FieldError(field, fault)


def _unknown(stored: Any, known: Any, place: str) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(known, dict):
        for name, value in stored.items():
            if name not in known:
                yield f"{place}.{name}"
            elif value != known[name]:
                yield from _unknown(value, known[name], f"{place}.{name}")
    elif isinstance(stored, list) and stored and isinstance(stored[0], dict):
        for index, pair in enumerate(zip(stored, known, strict=True)):
            yield from _unknown(*pair, f"{place}[{index}]")


def checked(stored: Any, kind: Any, place: str = "") -> Any:
    """`stored`, the field `place`, as a `kind`. An unknown field is refused, as it may be a misspelt optional one."""
    try:
        value = msgspec.convert(stored, kind)
    except msgspec.ValidationError as error:
        fault, _, inner = str(error).partition(" - at ")
        raise FieldError(place + inner.partition("$")[2].rstrip("`"), fault[0].lower() + fault[1:]) from None
    for field in _unknown(stored, msgspec.to_builtins(value, str_keys=True), place):
        raise FieldError(field, "is not a field of this format")
    return value
