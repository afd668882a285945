"""The entry points `minekeras` and `minekeras-train`."""

import atexit
import errno
import gc
import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any

import minekeras
from minekeras.cli.arguments import parse
from minekeras.errors import NO_MEMORY, UserError, out_of_memory
from minekeras.io.addresses import hide_urls

MISTAKE, INTERRUPTED = 2, 130
_WIDE = 100  # Characters.
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)  # A write that fails so names no file.


def _table(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Rows under the names of their columns, or beside them if that is narrower."""
    from minekeras.reports.pages import plain

    names = list({name: None for row in rows for name in row})
    cells = [names, *([plain(row.get(name)) for name in names] for row in rows)]
    layouts = []
    for lines in (cells, list(map(list, zip(*cells, strict=True)))):
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        layouts.append(["  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines])
    return min(layouts, key=lambda lines: max(_WIDE, *map(len, lines)))


def _lines(facts: Mapping[str, Any], indent: str = "") -> list[str]:
    """A result as indented text: short things on one line, tables and messages one to a line."""
    from minekeras.reports.pages import plain

    lines = []
    for name, value in facts.items():
        if isinstance(value, Mapping) and any(isinstance(item, Mapping | list) for item in value.values()):
            lines += [f"{indent}{name}:", *_lines(value, indent + "  ")]
        elif isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
            lines += [f"{indent}{name}:", *(f"{indent}  {line}" for line in _table(value))]
        elif isinstance(value, list) and len(plain(value)) > 80:
            lines += [f"{indent}{name}:", *(f"{indent}  {plain(item)}" for item in value)]
        else:
            lines.append(f"{indent}{name}: {plain(value)}")
    return lines


def _run(arguments: dict[str, Any]) -> int:
    command, as_json = arguments.pop("command"), arguments.pop("json", False)
    result = getattr(minekeras, command)(**arguments)
    if is_dataclass(result) and not isinstance(result, type):
        result = asdict(result)
    facts = result if isinstance(result, dict) else {"path": result}
    if as_json:
        print(json.dumps(facts, default=str))
    else:  # Errors were printed as they happened.
        print(*_lines({name: len(value) if name == "errors" else value for name, value in facts.items()}), sep="\n")
    return MISTAKE if facts.get("errors") else INTERRUPTED if facts.get("status") == "interrupted" else 0


def use_onednn() -> None:
    """TensorFlow leaves oneDNN off on x86 CPUs without AVX-512, though it halves a training step there.

    Only the command turns it on. In a user's own process it would slow their calls on one image; see `networks.onednn`.
    """
    if sys.platform == "linux" and os.uname().machine == "x86_64" and "TF_CONFIG" not in os.environ:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def _start(command: str) -> None:
    """Import a command into a process of its own. Modules are no garbage, so the collector need never look at them."""
    if command == "train":
        use_onednn()
    gc.disable()
    try:
        getattr(minekeras, command)
    finally:
        gc.freeze()
        gc.enable()
    atexit.register(gc.freeze)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows code page cannot spell every file name.
    words, arguments = sys.argv[1:] if argv is None else argv, {}
    try:
        arguments = parse(words)
        if argv is None:
            _start(arguments["command"])
        return _run(arguments)
    except UserError as error:
        message = str(error)
    except OSError as error:
        place = error.filename2 or error.filename or (arguments.get("out") if error.errno in _NO_ROOM else None)
        message = f"{f'{place}: ' if place else ''}{error.strerror or error}"
    except Exception as error:
        if not out_of_memory(error):
            raise
        message = NO_MEMORY
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    print(f"error: {hide_urls(message, words)}", file=sys.stderr)
    return MISTAKE


def train_main() -> int:
    """`minekeras-train ...` is `minekeras train ...`."""
    sys.argv.insert(1, "train")
    return main()
