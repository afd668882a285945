"""`lite` on a large frame, piece by piece, with the result of running it whole.

Its graph needs 75 bytes a pixel, and plain tiles would each get an exposure of their own. So the graph is cut in two:
the tone network sees the whole frame's thumbnail once, and the detail network sees a tile at a time.
"""

from functools import partial
from itertools import product
from typing import Self

import cv2
import numpy as np

from minekeras.runs.graph import Engine
from minekeras.tasks.enhance.views import THUMBNAIL

CELL = 4  # The detail network works on cells of this many pixels a side, and on pairs of them.
_TILE, _MARGIN = 768, 32  # Whole pairs of cells. The detail network sees less far than the margin.


def _half(content: bytes, tone: bool) -> bytes:
    """One network of `lite`'s ONNX file. They meet where the summary is pooled, and where the maps are enlarged."""
    import onnx

    model = onnx.load_from_string(content)
    graph = model.graph
    (resize,), (pool,) = ([n for n in graph.node if n.op_type == kind] for kind in ("Resize", "GlobalAveragePool"))
    image, small, large, summary = graph.input[0].name, resize.input[0], resize.output[0], pool.output[0]
    del graph.value_info[:]
    graph.value_info.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 4) for name in (small, large, summary)
    )
    ends = ([image], [small, summary]) if tone else ([image, large, summary], [graph.output[0].name])
    return bytes(onnx.utils.Extractor(model).extract_model(*ends).SerializeToString())


def _bin_rows(values: np.ndarray) -> np.ndarray:
    """`BinAverage` along the first axis, and then the first two axes swapped."""
    size, rows = len(values), values.reshape(len(values), -1)
    bins = (rows[i * size // THUMBNAIL : -(-(i + 1) * size // THUMBNAIL)] for i in range(THUMBNAIL))
    means = np.array([each.mean(axis=0, dtype=np.float32) for each in bins])
    return np.ascontiguousarray(means.reshape(THUMBNAIL, -1, 3).swapaxes(0, 1))


def _enlarging(pixels: int) -> np.ndarray:
    """The (cells, THUMBNAIL) weights that enlarge a map bilinearly along a side of so many pixels."""
    cells = -(-pixels // (2 * CELL)) * 2
    places = np.clip((np.arange(cells) + 0.5) * THUMBNAIL / cells - 0.5, 0, THUMBNAIL - 1)
    return np.maximum(1 - np.abs(places[:, None] - np.arange(THUMBNAIL)), 0).astype(np.float32)


class Halves:
    """The two networks of a `lite` model."""

    def __init__(self, tone: Engine, detail: Engine) -> None:
        self._tone, self._detail = tone, detail

    @classmethod
    def of(cls, network: Engine) -> Self | None:
        """None if the engine has no ONNX file to cut."""
        tone, detail = (network.edited(partial(_half, tone=tone)) for tone in (True, False))
        return cls(tone, detail) if tone and detail else None

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """The enhanced frame, as `uint8`."""
        maps, summary = self._tone(_bin_rows(_bin_rows(image))[None])  # Channels come first.
        down, across = (_enlarging(side) for side in image.shape[:2])
        result = np.empty_like(image)
        for y, x in product(*(range(0, side, _TILE) for side in image.shape[:2])):
            (top, bottom), (left, right) = ((max(0, at - _MARGIN), at + _TILE + _MARGIN) for at in (y, x))
            own = down[top // CELL : bottom // CELL] @ maps @ across[left // CELL : right // CELL].T
            (tile,) = self._detail(image[None, top:bottom, left:right].astype(np.float32), own, summary)
            inner = tile[0, y - top :, x - left :][:_TILE, :_TILE]
            result[y : y + _TILE, x : x + _TILE] = cv2.convertScaleAbs(inner).reshape(inner.shape)
        return result
