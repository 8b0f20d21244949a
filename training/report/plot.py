"""A picture of learning curves: a panel for each game and variant, and a colour for each group of seeds."""

import io
import math
import warnings
from collections import defaultdict
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from petri.errors import InvalidInputError

from ..run.metrics import is_score

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
_DASHES = ("-", "--", ":", "-.")
_MOST_GROUPS = len(_COLOURS) * len(_DASHES)
_LONGEST_LABEL = 64
_STYLE: dict[Any, Any] = {"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42}
"""Publishers refuse the Type 3 fonts that a PDF gets by default."""


def plot_curves(summary: dict[str, Any], file_format: str = "png") -> bytes:
    """Draw what `summarise` gave, as the bytes of a "png", "svg" or "pdf" file."""
    panels = defaultdict(list)
    for group in summary["groups"]:
        panels[f"{group['game']} {group['variant'] or '(own parameters)'}"].append(group)
    if (most := max(map(len, panels.values()))) > _MOST_GROUPS:
        raise InvalidInputError(f"a panel can tell {_MOST_GROUPS} groups apart, and one has {most}; name fewer runs")
    labels = list(dict.fromkeys(group["label"] for group in summary["groups"]))
    columns = min(len(panels), 3)
    rows, image = math.ceil(len(panels) / columns), io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5 * columns, (3.3 + 0.18 * most) * rows + 0.2), layout="constrained")
        for place, (title, groups) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(rows, columns, place)
            for index, group in enumerate(groups):
                # While there are looks enough, a label has the same one in every panel.
                _draw_group(axes, group, labels.index(group["label"]) if len(labels) <= _MOST_GROUPS else index)
            _dress(axes, title, summary["metric"])
        if any(len(group["runs"]) > 1 for group in summary["groups"]):
            figure.supxlabel("Thick: the mean. Band: its 95% interval across seeds. Thin: each seed.", fontsize=8)
        figure.savefig(image, format=file_format, dpi=150)
    return image.getvalue()


def _draw_group(axes: Axes, group: dict[str, Any], look: int) -> None:
    colour, dashes, seeds = _COLOURS[look % len(_COLOURS)], _DASHES[look // len(_COLOURS)], len(group["runs"])
    steps, mean = ([point[key] for point in group["curve"]] for key in ("steps", "mean"))
    if seeds > 1:
        low, high = np.transpose([point["interval"] for point in group["curve"]])
        axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
        if len(steps) == 1:  # A band needs two points.
            axes.vlines(steps, low, high, color=colour, alpha=0.3, linewidth=5)
        for run in group["runs"]:
            axes.plot(run["steps"], run["values"], color=colour, alpha=0.45, linewidth=0.6)
    name = group["label"]
    if len(name) > _LONGEST_LABEL:
        name = f"{name[: _LONGEST_LABEL // 2]}…{name[-_LONGEST_LABEL // 2 :]}"
    count = f"{seeds} seeds" if seeds > 1 else "1 seed, no interval"
    unfinished = "" if all(run["finished"] for run in group["runs"]) else ", unfinished"
    label = f"{name} ({count}{unfinished})"
    axes.plot(steps, mean, color=colour, linestyle=dashes, marker="o", markersize=4, markevery=[-1], label=label)


def _dress(axes: Axes, title: str, metric: str) -> None:
    axes.set(title=title, xlabel="environment steps", ylabel=metric.replace("score/", "score against ", 1))
    if is_score(metric):
        axes.set_ylim(-0.02, 1.02)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(0, -0.17), frameon=False, fontsize=8, borderaxespad=0)
