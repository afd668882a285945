"""Write docs/api.md from the docstrings of the public functions.

Usage: python docs/make_api.py
"""

import inspect
import re
import textwrap
from collections.abc import Callable
from pathlib import Path

import minekeras

PAGE = Path(__file__).with_name("api.md")
HEAD = """# Python API

`python docs/make_api.py` writes this page from the docstrings, and the tests run every example. Each needs only
`import minekeras` and an empty folder. A mistake in files or arguments raises `minekeras.UserError`.
"""


def functions() -> dict[str, Callable[..., object]]:
    """The public functions, by name."""
    found = {name: getattr(minekeras, name) for name in sorted(minekeras.__all__)}
    return {name: each for name, each in found.items() if inspect.isfunction(each)}


def sections(function: Callable[..., object]) -> dict[str, str]:
    """A docstring's parts by their headings. The first has none."""
    first, *rest = re.split(r"^(Args|Returns|Example):\n", inspect.getdoc(function) or "", flags=re.MULTILINE)
    return {"": first.strip()} | {a: textwrap.dedent(b).strip() for a, b in zip(rest[::2], rest[1::2], strict=True)}


def entry(name: str, function: Callable[..., object]) -> str:
    parts, signature = sections(function), inspect.signature(function, annotation_format=inspect.Format.STRING)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    call = textwrap.fill(f"minekeras.{name}{inspect.Signature(bare)}", 116, subsequent_indent="    ")
    arguments = re.findall(r"^(\S[^:]*): (.*(?:\n +.*)*)", parts["Args"], re.MULTILINE)
    table = "".join(f"| `{names}` | {' '.join(text.split()).replace('|', r'\|')} |\n" for names, text in arguments)
    returns = parts["Returns"]
    return (
        f"## {name}\n\n```python\n{call}\n```\n\n{parts['']}\n\n| argument | meaning |\n|---|---|\n{table}\n"
        f"**Returns:** {returns}\n\n```pycon\n{parts['Example']}\n```\n"
    )


def page() -> str:
    """The whole page."""
    index = ", ".join(f"[{name}](#{name})" for name in functions())
    return "\n".join([HEAD, textwrap.fill(index, 120) + "\n", *(entry(*item) for item in functions().items())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
