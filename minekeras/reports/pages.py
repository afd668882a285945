"""Self-contained HTML pages. Every text is escaped, and every picture is embedded."""

import base64
import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from minekeras.imaging.overlays import Legend
from minekeras.imaging.palette import NAMED_COLOURS
from minekeras.imaging.scaling import shrink
from minekeras.imaging.tags import wide_font
from minekeras.io.classes import hex_colour
from minekeras.io.images import encode_image
from minekeras.io.writing import write_text
from minekeras.reports.style import STYLE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HEAD = (
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
)
_WIDE = 800  # Pixels. On a phone, a wider picture scrolls, or its text could not be read.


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


def counted(count: int, noun: str) -> str:
    """As in "1 sample" and "1,200 samples"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def heading(text: str, level: int = 2) -> str:
    """A section heading."""
    return f"<h{level}>{escape(text)}</h{level}>"


def paragraph(text: str) -> str:
    """A paragraph of plain text."""
    return f"<p>{escape(text)}</p>"


def link(target: str, text: str) -> str:
    """A paragraph that links to a neighbouring page."""
    return f'<p><a href="{escape(target)}">{escape(text)}</a></p>'


def code(text: str) -> str:
    """Something to copy."""
    return f"<pre>{escape(text)}</pre>"


def steps(advice: Iterable[tuple[str, str]]) -> str:
    """A list of things to do, each with its command or ""."""
    return f"<ul>{''.join(f'<li>{escape(text)}{command and code(command)}</li>' for text, command in advice)}</ul>"


def box(title: str, lines: Iterable[str], good: bool | None = None) -> str:
    """A finding that stands out. Its edge says whether it is good news."""
    kind = {True: " good", False: " bad", None: ""}[good]
    return f'<div class="box{kind}"><strong>{escape(title)}</strong>{"".join(map(paragraph, lines))}</div>'


def folded(title: str, *parts: str) -> str:
    """Parts that show when the reader asks."""
    return f"<details><summary>{escape(title)}</summary>{''.join(parts)}</details>"


def _cells(values: Iterable[Any], tag: str = "td") -> str:
    return "".join(f"<{tag}>{escape(plain(value))}</{tag}>" for value in values)


def table(facts: Mapping[str, Any]) -> str:
    """Names beside their values."""
    rows = "".join(f"<tr>{_cells([key], 'th')}{_cells([value])}</tr>" for key, value in facts.items())
    return f"<table>{rows}</table>"


def grid(rows: Sequence[Mapping[str, Any]]) -> str:
    """Rows under the names of their columns."""
    names = list({name: None for row in rows for name in row})
    body = "".join(f"<tr>{_cells(row.get(name) for name in names)}</tr>" for row in rows)
    return f'<div class="scroll"><table><tr>{_cells(names, "th")}</tr>{body}</table></div>'


def score_table(columns: Sequence[str], rows: Iterable[tuple[str, str, Sequence[float | None]]]) -> str:
    """For each score its name and its values, above the sentence that explains it."""
    body = "".join(
        f"<tr>{_cells([name], 'th')}{_cells(map(rounded, values))}</tr>"
        + (sentence and f'<tr class="note"><td colspan="{len(columns)}"><small>{escape(sentence)}</small></td></tr>')
        for name, sentence, values in rows
    )
    return f'<div class="scroll"><table class="scores"><tr>{_cells(columns, "th")}</tr>{body}</table></div>'


def rounded(value: float | None) -> str:
    """A score with the digits that matter."""
    if value is None or isinstance(value, int):
        return plain(value)
    return f"{value:.{3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0}f}"


def swatches(legend: Legend) -> str:
    """Names beside their colours."""
    mark = '<span class="key"><svg class="swatch"><rect width="99" height="99" fill="{}"/></svg>{}</span>'
    return f"<p>{''.join(mark.format(hex_colour(*key.colour), escape(key.name)) for key in legend)}</p>" * bool(legend)


def picture(image: np.ndarray, caption: str) -> str:
    """An RGB array with its caption."""
    data, text = base64.b64encode(encode_image(shrink(image, 1400), ".jpg")).decode(), escape(caption)
    shown = f'<img src="data:image/jpeg;base64,{data}" alt="{text}">'
    shown = f'<div class="scroll">{shown}</div>' if image.shape[1] > _WIDE else shown
    return f"<figure>{shown}<figcaption>{text}</figcaption></figure>"


def gallery(pictures: Iterable[tuple[np.ndarray, str]], kind: Literal["panels", "plots", "small"] = "panels") -> str:
    """Pictures with their captions, side by side as far as there is room."""
    return f'<div class="row {kind}">{"".join(picture(*each) for each in pictures)}</div>'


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


def lines(
    x_label: str, y_label: str, series: Mapping[str, tuple[Any, Any]], title: str = "", legend: Legend = ()
) -> np.ndarray:
    """One plot with a named line for each pair of x and y values, in its colour if the legend has one."""
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    figure = Figure(figsize=(9, 4), dpi=100, layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(
        cycler(linestyle=["-", "--", ":"]) * cycler(color=[hex_colour(*c) for c in NAMED_COLOURS.values()])
    )
    colours = {key.name: hex_colour(*key.colour) for key in legend}
    drawn = [axes.plot(x, y, marker="." * (len(x) < 30), color=colours.get(n))[0] for n, (x, y) in series.items()]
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


def page(title: str, parts: Iterable[str]) -> str:
    """A page of the parts that the functions above return."""
    name = escape(title)
    return "\n".join([f"{HEAD}<title>{name}</title><style>{STYLE}</style>", f"<h1>{name}</h1>", *parts, "</html>\n"])


def write_page(path: Path, title: str, parts: Iterable[str]) -> None:
    """Write a `page`."""
    write_text(path, page(title, parts))
