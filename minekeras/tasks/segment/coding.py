"""Which mark in a label file is which class. It is decided once for a data set, and kept in the manifest."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from minekeras.errors import UserError
from minekeras.io.classes import BACKGROUND, IGNORE_NAME, ClassEntry, distinct, hex_colour, is_background, name_key
from minekeras.io.files import natural_key
from minekeras.tasks.segment.masks import IGNORE, MAX_CLASSES, Mark, RawMask

_BLACK, _WHITE, _VOC_VOID = "#000000", "#ffffff", "#e0e0c0"
_DARK = 32  # Grey levels below this are too dark to have been meant as colours.


def _voc_colour(index: int) -> str:
    """Pascal VOC's colour map, which LabelMe uses too: the index's bits are dealt to R, G and B from the top down."""
    return hex_colour(*(sum((index >> 3 * bit + c & 1) << 7 - bit for bit in range(3)) for c in range(3)))


_VOC = {_voc_colour(index): index for index in range(64)} | {_VOC_VOID: IGNORE, _WHITE: IGNORE}


def _grey_level(mark: Mark) -> int | None:
    if mark.kind == "grey":
        return mark.value
    return int(mark.text[1:3], 16) if mark.text[1:3] == mark.text[3:5] == mark.text[5:] else None


def _token(mark: Mark, mode: str) -> str:
    """How a mark is looked up: "7" for a number, "#rrggbb" for a colour, "=coal" for a label."""
    if mark.kind == "name":
        return "=" + name_key(mark.text)
    number = _grey_level(mark) if mode == "grey" else mark.value
    if mode == "colour" and not (mark.kind == "grey" and 0 < (mark.value or 0) < _DARK):
        number = None
    return mark.text if number is None else str(number)


@dataclass(frozen=True)
class Coding:
    """The class index, or `IGNORE`, of each mark."""

    classes: list[str]
    mode: str  # What is read of a palette: "index", "grey" or "colour".
    table: dict[str, int]

    def unknown(self, marks: Iterable[Mark]) -> list[str]:
        """Those of `marks` that have no class, as text."""
        return [
            mark.text if mark.kind == "name" else key
            for mark in marks
            if (key := _token(mark, self.mode)) not in self.table
        ]

    def index(self, mark: Mark) -> int:
        """The class of a known mark."""
        return self.table[_token(mark, self.mode)]

    def ignoring(self, marks: Iterable[Mark]) -> Coding:
        """The same coding, in which those of `marks` that have no class are ignored."""
        return replace(self, table={_token(mark, self.mode): IGNORE for mark in marks} | self.table)

    def require(self, marks: Iterable[Mark], path: Path) -> None:
        """Refuse a file with a mark that has no class."""
        if unknown := self.unknown(marks):
            raise UserError(
                f"{path}: has {', '.join(unknown[:5])}, which is none of the classes {', '.join(self.classes)}"
            )

    def decode(self, raw: RawMask, path: Path) -> np.ndarray:
        """A label file's class indices."""
        self.require(raw.marks.values(), path)
        lookup = np.zeros(256, np.uint8)
        lookup[list(raw.marks)] = [self.index(mark) for mark in raw.marks.values()]
        return cv2.LUT(raw.pixels, lookup).reshape(raw.pixels.shape)

    def onto(self, classes: list[str]) -> Coding:
        """The same coding with the indices that the names have in `classes`. Marks of other classes become unknown."""

        def plain(name: str) -> str:
            return BACKGROUND if is_background(name) else name_key(name)

        place = {plain(name): index for index, name in enumerate(classes)}
        moved = {IGNORE: IGNORE} | {
            i: place[plain(name)] for i, name in enumerate(self.classes) if plain(name) in place
        }
        return replace(self, classes=classes, table={key: moved[i] for key, i in self.table.items() if i in moved})


def _is_steady(palette: Sequence[Mark]) -> bool:
    """Whether indices and colours pair up alike in all files. A PNG optimiser renumbers each file's palette."""
    return len(palette) == len({mark.value for mark in palette}) == len({mark.text for mark in palette})


def _mode(marks: Collection[Mark], entries: Sequence[ClassEntry]) -> str:
    palette = [mark for mark in marks if mark.kind == "palette"]
    levels = {_grey_level(mark) for mark in marks if mark.kind != "grey"}
    if levels and any(entry.colour for entry in entries):
        return "colour"
    steady = _is_steady(palette)
    if None not in levels and len(levels) > 1:
        meant_as_levels = levels == {0, 255} or all(level in (*range(_DARK), 255) for level in levels)
        return "grey" if meant_as_levels or not steady else "index"
    one_colour = len({mark.text for mark in palette}) == 1
    return "index" if (steady or one_colour) and all(mark.kind != "colour" for mark in marks) else "colour"


def _by_number(values: set[int], entries: Sequence[ClassEntry]) -> tuple[list[str], dict[int, int]]:
    """Class names, and the class of each stored number."""
    names = [entry.name for entry in entries]
    if entries and entries[0].number is not None and 255 not in values - {entry.number for entry in entries}:
        return names, {IGNORE: IGNORE} | {entry.number or 0: index for index, entry in enumerate(entries)}
    if values <= {0, 255} and 255 in values and len(names) <= 2:
        return [BACKGROUND, *(names or ["foreground"])][-2:], {0: 0, 255: 1}
    levels = sorted(values - {IGNORE})
    if entries and entries[0].number is not None:
        levels = [entry.number or 0 for entry in entries]
    elif names:  # Levels such as 0, 100, 200 are spread out to be seen, and stand for the classes in order.
        if len(levels) != len(names) or (len(levels) > 1 and levels[1] < _DARK and levels[0] == 0):
            levels = list(range(len(names)))
    elif max(levels, default=0) < _DARK:
        levels = list(range(max([1, *levels]) + 1))
    return names or [str(level) for level in levels], {IGNORE: IGNORE} | {level: i for i, level in enumerate(levels)}


def _colour_numbers(marks: Collection[Mark], colours: set[str], entries: Sequence[ClassEntry]) -> dict[str, int]:
    """Each colour's class from the list of classes, the palettes or the VOC colour map; empty if none of them says."""
    if any(entry.colour for entry in entries):
        return {entry.colour: index for index, entry in enumerate(entries) if entry.colour}
    palette = [mark for mark in marks if mark.kind == "palette"]
    numbers = {mark.text: mark.value or 0 for mark in palette}
    if _is_steady(palette) and colours <= numbers.keys():
        return numbers
    known = {colour: index for colour, index in _VOC.items() if index < (len(entries) or _DARK) or index == IGNORE}
    # If every named class has its VOC colour, a stray colour is the fault of its file alone.
    covered = len(entries) > 1 and sum(known.get(colour, IGNORE) != IGNORE for colour in colours) == len(entries)
    return known if covered or colours <= known.keys() else {}


def _by_colour(marks: Collection[Mark], entries: Sequence[ClassEntry], notes: list[str]) -> Coding:
    names = [entry.name for entry in entries]
    tokens = {_token(mark, "colour") for mark in marks}
    colours = {token for token in tokens if token.startswith("#")}
    void = {_VOC_VOID, *(mark.text for mark in marks if mark.kind == "palette" and mark.value == IGNORE)}
    numbers = _colour_numbers(marks, colours, entries)
    if not numbers:
        ordered = sorted(colours - void)
        is_binary = len(ordered) == 2 and ordered[0] == _BLACK and len(names) in (1, 2)
        if names and not is_binary:
            notes.append("names no colours, so the classes go by their colours. Write lines like 'coal 255,0,0'")
        names = names if is_binary else ordered
        names = [BACKGROUND, *names] if len(names) == 1 else names
        numbers = {colour: index + len(names) - len(ordered) for index, colour in enumerate(ordered)}
    numbers = dict.fromkeys(void, IGNORE) | numbers | {token: int(token) for token in tokens - colours}
    top = max([1, *(numbers[token] for token in tokens & numbers.keys() if numbers[token] != IGNORE)])
    names = names or [str(index) for index in range(top + 1)]
    return Coding(names, "colour", {key: i for key, i in numbers.items() if i < len(names) or i == IGNORE})


def _with_labels(coding: Coding, labels: Collection[str]) -> Coding:
    """Add the labels of shapes. The undrawn rest is the background, or the first class if that is never drawn."""
    drawn = {name_key(label): label for label in sorted(labels, reverse=True) if label not in ("", IGNORE_NAME)}
    names = coding.classes or sorted((label for label in drawn.values() if not is_background(label)), key=natural_key)
    rest = next((index for index, name in enumerate(names) if is_background(name)), None)
    if rest is None and not coding.table and (not names or name_key(names[0]) in drawn):
        names = [BACKGROUND, *names]
    table = {f"={key}": rest or 0 for key in ("", *filter(is_background, drawn))} | {f"={IGNORE_NAME}": IGNORE}
    return Coding(names, coding.mode, coding.table | table | {f"={name_key(name)}": i for i, name in enumerate(names)})


def decide(marks: Collection[Mark], entries: Sequence[ClassEntry]) -> tuple[Coding, list[str]]:
    """The coding for all the marks of a data set and its list of classes, and any remarks on that list."""
    painted = [mark for mark in marks if mark.kind != "name"]
    notes: list[str] = []
    mode = _mode(painted, entries)
    if not painted:
        coding = Coding([entry.name for entry in entries], mode, {})
    elif mode == "colour":
        coding = _by_colour(painted, entries, notes)
    else:
        names, table = _by_number({int(_token(mark, mode)) for mark in painted}, entries)
        coding = Coding(names, mode, {str(value): index for value, index in table.items()})
    if len(painted) < len(marks):
        coding = _with_labels(coding, [mark.text for mark in marks if mark.kind == "name"])
    if len(names := distinct(coding.classes)) < len(coding.classes):
        coding = coding.onto(names)
    if len(coding.classes) > MAX_CLASSES:
        raise UserError(f"the labels have {len(coding.classes)} classes, and the limit is {MAX_CLASSES}")
    return coding, notes
