"""Self-contained HTML pages. Every text is escaped, and every picture is embedded."""

import base64
import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from minekeras.imaging.scaling import shrink
from minekeras.imaging.tags import wide_font
from minekeras.io.images import encode_image
from minekeras.io.writing import write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; color: #222 }
table { border-collapse: collapse } td, th { border-bottom: 1px solid #ddd; padding: .2em 1.5em .2em 0 }
th { text-align: left; font-weight: 600; vertical-align: top } figure { margin: 1em 0 } img { max-width: 100% }
figcaption { color: #555 }
"""


def plain(value: Any) -> str:
    """A score or setting as short text."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {plain(item)}" for key, item in value.items()) or "-"
    if isinstance(value, list | tuple):
        inner = "; " if any(isinstance(item, Mapping | list | tuple) for item in value) else ", "
        return inner.join(map(plain, value)) or "-"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return "-" if value is None else str(value)


def heading(text: str) -> str:
    """A section heading."""
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: str) -> str:
    """A paragraph of plain text."""
    return f"<p>{escape(text)}</p>"


def link(target: str, text: str) -> str:
    """A paragraph that links to a neighbouring page."""
    return f'<p><a href="{escape(target)}">{escape(text)}</a></p>'


def table(facts: Mapping[str, Any]) -> str:
    """Names beside their values."""
    rows = "".join(f"<tr><th>{escape(key)}</th><td>{escape(plain(value))}</td></tr>" for key, value in facts.items())
    return f"<table>{rows}</table>"


def grid(rows: Sequence[Mapping[str, Any]]) -> str:
    """Rows under the names of their columns."""
    names = list({name: None for row in rows for name in row})
    head = "".join(f"<th>{escape(name)}</th>" for name in names)
    body = ("".join(f"<td>{escape(plain(row.get(name)))}</td>" for name in names) for row in rows)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{cells}</tr>' for cells in body)}</table>"


def picture(image: np.ndarray, caption: str) -> str:
    """An RGB array with its caption."""
    data = base64.b64encode(encode_image(shrink(image, 1400), ".jpg")).decode()
    text = escape(caption)
    return f'<figure><img src="data:image/jpeg;base64,{data}" alt="{text}"><figcaption>{text}</figcaption></figure>'


def render(figure: Figure) -> np.ndarray:
    """A Matplotlib figure as an RGB array."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A letter that no installed font has is drawn as a box.
        figure.savefig(buffer, format="rgba", dpi=figure.dpi)
    return np.frombuffer(buffer.getvalue(), np.uint8).reshape(-1, int(figure.bbox.width), 4)[..., :3].copy()


def curves(x_label: str, x: Sequence[float], series: Mapping[str, Sequence[float]]) -> np.ndarray:
    """One small plot for each series, side by side."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4 * len(series), 3), dpi=100, layout="constrained")
    for axes, (name, values) in zip(figure.subplots(1, len(series), squeeze=False)[0], series.items(), strict=True):
        axes.plot(x, values, marker=".")
        axes.set(xlabel=x_label, title=name)
        axes.grid(alpha=0.3)
    return render(figure)


def lines(x_label: str, y_label: str, series: Mapping[str, tuple[Any, Any]], title: str = "") -> np.ndarray:
    """One plot with a named line for each pair of x and y values."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), dpi=100, layout="constrained")
    axes = figure.subplots()
    drawn = [axes.plot(x, y, marker="." if len(x) < 30 else "")[0] for x, y in series.values()]
    axes.set(xlabel=x_label, ylabel=y_label, title=title)
    axes.grid(alpha=0.3)
    for text in figure.legend(drawn[:20], list(series)[:20], loc="outside right upper").get_texts():
        text.set_parse_math(False)
        if not text.get_text().isascii() and (font := wide_font()):
            text.set_fontproperties(Path(font))
    return render(figure)


def dots(label: str, names: Sequence[str], series: Mapping[str, tuple[Any, Any]]) -> np.ndarray:
    """A panel for each series: a dot for each name, at its value and with its deviation. Either may be None."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3 + 3.5 * len(series), 1 + 0.3 * len(names)), dpi=100, layout="constrained")
    panels = figure.subplots(1, len(series), sharey=True, squeeze=False)[0]
    for axes, (title, (values, deviations)) in zip(panels, series.items(), strict=True):
        axes.errorbar(np.array(values, float), range(len(names)), xerr=np.array(deviations, float), fmt="o")
        axes.set(xlabel=label, title=title, yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))
        axes.grid(alpha=0.3)
    return render(figure)


def write_page(path: Path, title: str, parts: Iterable[str]) -> None:
    """Write a page of the parts that the functions above return."""
    name = escape(title)
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{name}</title><style>{_STYLE}</style>'
    write_text(path, "\n".join([head, f"<h1>{name}</h1>", *parts, "</html>\n"]))
