"""The shapes of the networks for a size of patch. Prediction needs them too, so they are kept apart from Keras."""

from collections.abc import Sequence
from typing import NamedTuple


class Stage(NamedTuple):
    """One unpadded convolution."""

    size: int
    stride: int
    width: float  # As a multiple of the model's width.


LARGE_PATCH = 96
_SMALL = (Stage(3, 1, 0.5), Stage(2, 2, 1), Stage(3, 1, 1), Stage(3, 2, 2), Stage(3, 1, 2))
_LARGE = (Stage(4, 2, 0.5), Stage(3, 2, 1), Stage(3, 1, 1), Stage(3, 2, 2), Stage(3, 1, 2), Stage(3, 2, 3))
_TOKEN = 14  # The side of DINOv2's tokens, in pixels.
_DINOV2_SIDES = 112, 224


def dinov2_frame(patch: Sequence[int], side: int | None = None) -> list[int]:
    """The width and height in whole tokens. Unless the longer `side` is given, small patches are enlarged."""
    side = side or min(max(*patch, _DINOV2_SIDES[0]), _DINOV2_SIDES[1])
    return [_TOKEN * max(1, round(each * side / max(patch) / _TOKEN)) for each in patch]


def lite_stages(patch: int) -> tuple[Stage, ...]:
    """Small patches can afford full resolution; large ones need a wider view."""
    return _SMALL if patch < LARGE_PATCH else _LARGE


def lite_geometry(patch: int) -> tuple[int, int]:
    """The step between the last cells, and the side of what each sees, in pixels."""
    stride = field = 1
    for stage in lite_stages(patch):
        stride, field = stride * stage.stride, field + (stage.size - 1) * stride
    return stride, field
