"""The one colour of each class, in masks, overlays, videos and pages."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from minekeras.imaging.overlays import Key, Legend
from minekeras.imaging.palette import BLACK, GREY, NAMED_COLOURS, Colour
from minekeras.io.classes import is_background, name_key

_USUAL = dict.fromkeys(("coal", "煤"), "sky blue") | dict.fromkeys(("gangue", "rock", "矸石", "岩石", "岩"), "orange")
_SIGNATURE = 8  # So many colours at the end of a mask's palette are always the same.


@cache
def _spare() -> list[Colour]:
    """256 fixed colours, for classes past the named colours. Files depend on them. The last is for ignored pixels."""
    return [*((40 + 97 * n % 216, 40 + (150 + 61 * n) % 211, 40 + (60 + 149 * n) % 199) for n in range(255)), GREY]


@lru_cache(maxsize=64)
def _colours(classes: tuple[str, ...]) -> tuple[Colour, ...]:
    chosen: dict[str, Colour] = {name: BLACK for name in classes if is_background(name)}
    for name in (ordered := sorted(classes, key=name_key)):
        if (usual := _USUAL.get(name_key(name))) and NAMED_COLOURS[usual] not in chosen.values():
            chosen[name] = NAMED_COLOURS[usual]
    free = [colour for colour in (*NAMED_COLOURS.values(), *_spare()) if colour not in chosen.values()]
    chosen |= {name: free[n % len(free)] for n, name in enumerate(name for name in ordered if name not in chosen)}
    return tuple(chosen[name] for name in classes)


def class_colours(classes: Sequence[str]) -> tuple[Colour, ...]:
    """Each class's colour, whatever their order. Coal is sky blue, rock or gangue orange, and the background black."""
    return _colours(tuple(classes))


def class_legend(classes: Sequence[str]) -> Legend:
    """Each class beside its colour."""
    return tuple(map(Key, classes, class_colours(classes), strict=True))


def mask_colours(classes: Sequence[str]) -> tuple[Colour, ...]:
    """The same for a mask, in which an unnamed class 0 is the background."""
    return tuple(BLACK if name == "0" else colour for name, colour in zip(classes, class_colours(classes), strict=True))


@lru_cache(maxsize=64)
def _palette(colours: tuple[Colour, ...]) -> bytes:
    kept = colours[: 256 - _SIGNATURE]
    return np.array([*kept, *_spare()[len(kept) :]], np.uint8).tobytes()


def mask_palette(classes: Sequence[str]) -> bytes:
    """The 256 RGB entries of a predicted mask's palette."""
    return _palette(mask_colours(classes))


def is_mask_palette(palette: Sequence[int]) -> bool:
    """Whether `mask_palette` made this. Then the colours are only for the eye, and the indices are the classes."""
    return bytes(palette[3 * (256 - _SIGNATURE) : 768]) == _palette(())[-3 * _SIGNATURE :]
