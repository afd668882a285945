"""A forest plot: many effects, each with its interval, at a glance."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minekeras.reports.pages import render

COLOURS = {"supported": "#0072b2", "contradicted": "#d55e00", "undecided": "#777777"}


def signed(value: float | None) -> str:
    """An effect as short text."""
    return "-" if value is None else f"{value:+.3f}" if abs(value) < 1 else f"{value:+.2f}"


def with_interval(claim: Mapping[str, Any]) -> str:
    """A claim's effect, and its interval if it has one."""
    interval = "" if claim["low"] is None else f" ({signed(claim['low'])} to {signed(claim['high'])})"
    return signed(claim["effect"]) + interval


def forest(claims: Sequence[Mapping[str, Any]]) -> np.ndarray:
    """Rows of `claims.csv` as an RGB picture. Their scores differ, so each has its own scale around a common zero."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    figure = Figure(figsize=(13, 1 + 0.42 * len(claims)), dpi=90, layout="constrained")
    axes = figure.subplots()
    for place, claim in enumerate(claims):
        values = np.array([claim[name] for name in ("low", "effect", "high", "paper_effect")], float)
        low, ours, high, theirs = values / np.nanmax([*np.abs(values), 1e-12])
        colour = COLOURS[claim["verdict"]]
        axes.plot([low, high], [place, place], color=colour, linewidth=2.5)
        axes.plot(ours, place, "o", color=colour)
        axes.plot(theirs, place, "D", color="black", markerfacecolor="none")
        axes.plot(theirs / 2, place, "|", color="black", markersize=11)
        text = f"{claim['verdict']}: {with_interval(claim)}, paper {signed(claim['paper_effect'])}\n{claim['score']}; "
        run = claim["seeds"] and f"{claim['scale']} scale, {claim['data'].removeprefix('./')}, seeds: {claim['seeds']}"
        axes.text(1.15, place, text + (run or "not run"), color=colour, va="center", size=9, parse_math=False)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlim=(-1.1, 1.1), ylim=(len(claims) - 0.5, -0.5))
    axes.set_xticks([-1, 0, 1], ["the opposite", "no effect", "as claimed"])
    axes.set_yticks(range(len(claims)), [claim["claim"] for claim in claims])
    axes.grid(axis="y", alpha=0.2)
    keys: dict[str, Any] = {
        "ours, with its 95% interval": ("o", "-"),
        "the paper's effect": ("D", ""),
        "half of that": ("|", ""),
    }
    handles = [Line2D([], [], color="black", marker=mark, linestyle=line, mfc="none") for mark, line in keys.values()]
    figure.legend(handles, keys, loc="outside upper center", ncols=3, frameon=False)
    return render(figure)
