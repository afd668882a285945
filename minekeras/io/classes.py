"""Lists of class names, such as `classes.txt`."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from minekeras.errors import UserError
from minekeras.io.files import reading
from minekeras.io.text import read_text
from minekeras.io.writing import write_text

CLASS_FILES = ("classes.txt", "class_names.txt", "labelmap.txt", "labels.txt")
EXPORTED_CLASS_FILES = (
    "_classes.csv",
    "_classes.txt",
    "_darknet.labels",
    "label_colors.txt",
)  # Roboflow's and CamVid's.
BACKGROUND = "background"
IGNORE_NAME = "__ignore__"

_NUMBERED = re.compile(r"([0-9]+)[\s:,;=]+(\D.*)")
_COMMENT = re.compile(r"#(?![0-9]|[0-9a-f]{6}\b)")  # Seams have names such as "#3 coal".
_IS_MORE = re.compile(rf'^{_NUMBERED.pattern}|^{_COMMENT.pattern}|^".*"$|[,;]$')
_COLOURED = re.compile(r"(.+?)[\s:,;=]+(?:#([0-9a-fA-F]{6})|[(\[]?(\d+)[\s,;]+(\d+)[\s,;]+(\d+)[)\]]?)(?::.*)?")


@dataclass(frozen=True)
class ClassEntry:
    """One line of a class list."""

    name: str
    number: int | None = None  # The class's value in masks, if the line starts with one.
    colour: str | None = None  # As "#rrggbb", if the line ends with one.


def hex_colour(red: int, green: int, blue: int) -> str:
    """A colour as "#rrggbb"."""
    return f"#{red:02x}{green:02x}{blue:02x}"


def class_name(text: object) -> str:
    """A name as it is kept: on one line, with single spaces and composed accents."""
    valid = str(text).encode(errors="backslashreplace").decode()  # A folder's name may hold bytes that are no text.
    return re.sub(r"[\s\x00-\x1f\x7f\u200b\ufeff]+", " ", unicodedata.normalize("NFC", valid)).strip()


def name_key(text: object) -> str:
    """A name as it is compared: also in any letter case, and with full-width letters as plain ones."""
    return class_name(unicodedata.normalize("NFKC", str(text))).casefold()


def _entry(line: str, numbered: bool) -> ClassEntry:
    number = colour = None
    if numbered and (match := _NUMBERED.fullmatch(line)):
        number, line = int(match[1]), match[2]
    if match := _COLOURED.fullmatch(line):
        line, colour = match[1], f"#{match[2].lower()}" if match[2] else hex_colour(*map(int, match.groups()[2:]))
    return ClassEntry(class_name(re.sub(r'^"(.*)"$', r"\1", line)), number, colour)


def write_classes(out: Path, classes: Iterable[str]) -> None:
    """Write `classes.txt`, making its folder. A name that could pass for more than a name is quoted."""
    lines = (f'"{name}"' if _IS_MORE.search(name) or _COLOURED.fullmatch(name) else name for name in classes)
    out.mkdir(parents=True, exist_ok=True)
    write_text(out / "classes.txt", "".join(f"{line}\n" for line in lines))


def read_columns(path: Path, heading: str) -> list[dict[str, str]]:
    """The rows of a small table under the line that has `heading`, which is then their key in any letter case."""
    lines = read_text(path).splitlines()
    for start, line in enumerate(lines):
        for delimiter in ",;\t" if heading in name_key(line) else ():
            top, *rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            names = [heading if name_key(name) == heading else class_name(name) for name in top]
            if heading in names:
                return [dict(zip_longest(names, row[: len(names)], fillvalue="")) for row in rows if any(row)]
    return []


def _pixel_values(path: Path) -> list[ClassEntry]:
    """Roboflow's table of the classes in its masks."""
    rows = ({name_key(key): value for key, value in row.items()} for row in read_columns(path, "pixel value"))
    with reading(path, "a table of Pixel Value and Class"):
        return [ClassEntry(class_name(row["class"]), int(float(row["pixel value"].replace(",", ".")))) for row in rows]


def read_classes(path: Path) -> list[ClassEntry]:
    """One class a line: a name, with its number before it or its colour after it if wanted. `#` starts a comment.

    A name may be repeated: then several numbers or colours stand for one class.
    """
    lines = [line.strip().rstrip(",;") for line in read_text(path).splitlines()]
    lines = [line for line in lines if line and not _COMMENT.match(line) and line != IGNORE_NAME]
    if any(len(line) > 200 for line in lines):
        raise UserError(f"{path}: has a line of over 200 characters. List one class on each line")
    if path.suffix.lower() == ".csv":
        entries = _pixel_values(path)
    elif path.name.casefold() == "label_colors.txt":  # The colour comes first.
        entries = [_entry(re.sub(r"^((?:\d+\s+){3})(.+)", r"\2 \1", line).strip(), False) for line in lines]
    else:
        numbered = all(_NUMBERED.fullmatch(line) for line in lines)
        entries = [_entry(line, numbered) for line in lines]
    for field in ("number", "colour"):
        given = {(value, name_key(entry.name)) for entry in entries if (value := getattr(entry, field)) is not None}
        if len(dict(given)) < len(given):
            raise UserError(f"{path}: gives two classes the same {field}")
    return sorted(entries, key=lambda entry: entry.number or 0)


def distinct(names: Iterable[str]) -> list[str]:
    """Each name once, in its first spelling."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(name_key(name), name)
    return list(spellings.values())


def is_background(name: str) -> bool:
    """Whether this is a usual name for the class of everything else."""
    return name_key(name).strip("_") in (BACKGROUND, "bg", "unlabeled", "unlabelled", "背景")
