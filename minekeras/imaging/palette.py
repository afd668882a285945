"""Colours that colour-blind readers can tell apart: those of Okabe and Ito, "Color Universal Design"."""

from collections.abc import Sequence

Colour = tuple[int, int, int]

NAMED_COLOURS: dict[str, Colour] = {
    "sky blue": (86, 180, 233),
    "orange": (230, 159, 0),
    "green": (0, 158, 115),
    "yellow": (240, 228, 66),
    "blue": (0, 114, 178),
    "vermilion": (213, 94, 0),
    "pink": (204, 121, 167),
}
BLACK, GREY, WHITE = (0, 0, 0), (128, 128, 128), (255, 255, 255)


def ink_on(colour: Sequence[float]) -> Colour:
    """Black or white, whichever is easier to read on this colour."""
    return BLACK if 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2] > 105 else WHITE
