"""What the manifest's `preprocessing` holds for every task that takes images."""

from typing import Annotated, NotRequired, TypedDict

from msgspec import Meta

from minekeras.runs.fields import Size


class ImagePreprocessing(TypedDict):
    """A task's own TypedDict adds to this one."""

    frame: Size  # Of a typical training image.
    bit_depth: NotRequired[Annotated[int, Meta(ge=9, le=16)]]  # How many bits of 16-bit files are used.
