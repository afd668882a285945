"""Arrays as one captioned picture, which a notebook shows by itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from minekeras.io.images import encode_image
from minekeras.reports.pages import render

_WIDTH = 9  # Inches.


@dataclass(frozen=True, eq=False)
class Picture:
    """An RGB array that Jupyter shows as a JPEG."""

    pixels: np.ndarray = field(repr=False)

    def _repr_jpeg_(self) -> bytes:
        return encode_image(self.pixels, ".jpg", quality=80)


def panels(
    title: str, arrays: Mapping[str, ArrayLike], limits: tuple[float, float] | None = None, columns: int | None = None
) -> Picture:
    """Each array under its name, in rows of `columns`.

    (H, W, 3) is an image, as `uint8` or from 0 to 1. (H, W) is a map with a colour bar, and (N,) a curve; they span
    `limits`, or else their own range.
    """
    from matplotlib.figure import Figure

    named = {name: np.asarray(array) for name, array in arrays.items()}
    columns = columns or len(named)
    rows, (low, high) = -(-len(named) // columns), limits or (None, None)
    aspect = max(min(1, each.shape[0] / each.shape[1]) if each.ndim > 1 else 0.4 for each in named.values())
    height = min(3, aspect * _WIDTH / columns) + (0.6 if any(each.ndim < 3 for each in named.values()) else 0.3)
    figure = Figure(figsize=(_WIDTH, round(rows * height + 0.3, 1)), dpi=100, layout="constrained")
    figure.suptitle(title, parse_math=False)
    grid = figure.add_gridspec(rows, columns)
    for place, (name, array) in enumerate(named.items()):
        axes = figure.add_subplot(grid[place])
        axes.set_title(name, fontsize=10, parse_math=False)
        if array.ndim == 1:
            axes.plot(array, linewidth=0.8)
            axes.set_ylim(low, high)
        else:
            image = axes.imshow(array, vmin=low, vmax=high)
            axes.set_axis_off()
            if array.ndim == 2:
                figure.colorbar(image, axes.inset_axes((0.1, -0.08, 0.8, 0.04)), orientation="horizontal")
    return Picture(render(figure))
