"""The entries of a YAML file. Each knows its line, and no message repeats a value, as it could be a password."""

import math
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import yaml

from minekeras.errors import UserError
from minekeras.io.classes import name_key
from minekeras.io.text import read_text

MAX_CHARACTERS, MAX_DEPTH = 100_000, 16
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LOGIN = re.compile(r"://[^/]*@")


class Mistake(UserError):
    """A mistake whose message names its line."""


class Entry:
    """A value in the file. It has the type that it is asked for, so a class may be called `no` or `1`."""

    def __init__(self, path: Path, node: yaml.Node, place: tuple[str, ...] = (), line: int = 1) -> None:
        self._path, self._node, self._place, self._line = path, node, place, line
        if len(place) > MAX_DEPTH:
            raise self.mistake(f"is nested over the limit of {MAX_DEPTH} deep")

    @classmethod
    def read(cls, path: Path) -> Entry:
        """The whole of a file."""
        text = read_text(path).replace("\xa0", " ")
        if len(text) > MAX_CHARACTERS:
            raise UserError(f"{path}: is over the limit of {MAX_CHARACTERS:,} characters")
        try:
            node = yaml.compose(text, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            marks = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark]
            problem = re.sub(r" '(?!<)[^']{3,}'", "", error.problem or "")
            begun = f", in what begins on line {marks[-1]}" if marks[-1] != marks[0] else ""
            advice = "Indent with spaces, and put a URL or a ${NAME} in single quotes"
            raise Mistake(f"{path}: line {marks[0]}: not valid YAML ({problem}{begun}). {advice}") from None
        except yaml.YAMLError, RecursionError:
            raise UserError(f"{path}: not a YAML file") from None
        return cls(path, node or yaml.MappingNode("", []))

    def mistake(self, fault: str) -> Mistake:
        """The error for a fault in this entry."""
        place = f"{'.'.join(self._place)}: " if self._place else ""
        return Mistake(f"{self._path}: line {self._line}: {place}{fault}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give this entry's line to the errors of a block."""
        try:
            yield
        except Mistake:
            raise
        except UserError as error:
            raise self.mistake(str(error)) from None

    @property
    def _empty(self) -> bool:
        return self._node.tag.endswith(":null")

    def named(self) -> dict[str, Entry]:
        """The entries of a mapping."""
        if self._empty:
            return {}
        if not isinstance(self._node, yaml.MappingNode):
            raise self.mistake("must hold lines of `name: value`")
        own, merged = dict[str, Entry](), dict[str, Entry]()
        for key, node in self._node.value:
            name = key.value if isinstance(key.value, str) and re.fullmatch(r"[\w <.:-]{1,64}", key.value) else "?"
            entry = Entry(self._path, node, (*self._place, name), key.start_mark.line + 1)
            if name == "?" or ":" in name:
                raise Entry(self._path, node, self._place, entry._line).mistake("expected `name: value`, with a space")
            if name in own:
                raise entry.mistake(f"is given twice, first on line {own[name]._line}")
            if name == "<<":
                merged = entry.named()
            else:
                own[name] = entry
        return merged | own

    def fields(self, required: Collection[str], optional: Collection[str] = ()) -> dict[str, Entry]:
        """The entries of a mapping with fixed names."""
        entries, known = self.named(), [*required, *optional]
        for name in (name for name in entries if name not in known):
            like = get_close_matches(name.lower(), known, 1)
            advice = f"Did you mean `{like[0]}`?" if like else f"Here are: {', '.join(known)}"
            raise entries[name].mistake(f"is not a known setting. {advice}")
        for name in (name for name in required if name not in entries):
            raise self.mistake(f"needs `{name}`")
        return entries

    def items(self) -> list[Entry]:
        """The entries of a list. A lone value is a list of one."""
        if not isinstance(self._node, yaml.SequenceNode):
            return [self]
        if not self._node.value:
            raise self.mistake("is empty")
        return [
            Entry(self._path, node, (*self._place, str(number)), node.start_mark.line + 1)
            for number, node in enumerate(self._node.value, 1)
        ]

    def text(self) -> str:
        """With each `${NAME}` taken from the environment. In a URL's login, its odd characters are escaped."""
        if not isinstance(self._node, yaml.ScalarNode) or self._empty or not self._node.value.strip():
            raise self.mistake("needs a single value")
        login = _LOGIN.search(text := self._node.value.strip())

        def expanded(found: re.Match[str]) -> str:
            if not (value := os.environ.get(found[1])):
                raise self.mistake(f"the environment variable {found[1]} is not set")
            return quote(os.fsencode(value), "") if login and login.start() < found.start() < login.end() else value

        return _VARIABLE.sub(expanded, text)

    def path(self) -> Path:
        """A path from the file's own folder."""
        return self._path.parent / Path(self.text()).expanduser()

    def number(self, low: float = -1e9, high: float = 1e9) -> float:
        """A number within these bounds."""
        try:
            number = float(self.text())
        except Mistake:
            raise
        except ValueError:
            number = math.nan
        if not low <= number <= high:
            bounds = f" from {low:g} to {high:g}" if low > -1e9 else ""
            raise self.mistake(f"must be a number{bounds}, with no unit or comma")
        return number

    def flag(self) -> bool:
        """True or false, as YAML spells them."""
        if (value := yaml.SafeLoader.bool_values.get(self.text().lower())) is None:
            raise self.mistake("must be true or false")
        return value

    def of_kind(self, kind: type) -> Any:
        """The value of an option of this kind."""
        if kind is list:
            if isinstance(self._node, yaml.MappingNode):
                return {name: entry.text() for name, entry in self.named().items()}
            return ",".join(entry.text() for entry in self.items())
        if kind in (int, float):
            value = self.number()
            return int(value) if value.is_integer() else value
        return self.flag() if kind is bool else self.text()

    def pair(self, low: float = -1e9, high: float = 1e9) -> tuple[float, float]:
        """Two numbers."""
        if len(items := self.items()) != 2:
            raise self.mistake("must be two numbers, as in [640, 360]")
        return items[0].number(low, high), items[1].number(low, high)

    def points(self, fewest: int, most: int = 100) -> np.ndarray:
        """(n, 2) different points."""
        points = np.array([item.pair() for item in self.items()])
        if len(points) > 3 and (points[0] == points[-1]).all():  # An outline that is closed.
            points = points[:-1]
        if not fewest <= len(points) <= most or len(np.unique(points, axis=0)) < len(points):
            raise self.mistake(f"needs {fewest if fewest == most else f'{fewest} to {most}'} different points [x, y]")
        return points

    def choice(self, names: Sequence[str], noun: str) -> int:
        """The index of the name that this is, in any letter case."""
        keys, text = [name_key(name) for name in names], self.text()
        if name_key(text) not in keys:
            raise self.mistake(f"must be one of the {noun}: {', '.join(names)}")
        return names.index(text) if text in names else keys.index(name_key(text))


def number(fields: dict[str, Entry], name: str, default: float, low: float = 0, high: float = 86_400) -> float:
    """An optional number. The usual one is seconds."""
    return fields[name].number(low, high) if name in fields else default


def by_name(entry: Entry | None, most: int) -> dict[str, Entry]:
    """Entries whose names the user chose. They become parts of topics, nodes and file names."""
    entries = entry.named() if entry else {}
    if entry and len(entries) > most:
        raise entry.mistake(f"has over the limit of {most} entries")
    for index, (name, each) in enumerate(entries.items()):
        if not re.fullmatch(r"\w[\w-]*", name):
            raise each.mistake("a name may hold only letters, digits, _ and -")
        if name_key(name) in map(name_key, list(entries)[:index]):
            raise each.mistake("differs from another name only in its letter case")
    return entries
