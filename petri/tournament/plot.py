"""A picture of a tournament: the ratings with their intervals, beside the cross table."""

import io
import warnings
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_LONGEST_NAME = 32
_MOST_LABELLED = 16
"""With more agents than this, the cross table's cells are too small for figures."""


def plot_png(summary: dict[str, Any]) -> bytes:
    count, image = len(summary["agents"]), io.BytesIO()
    side = max(2.4, min(0.5 * count, 8), 0.2 * count)
    with matplotlib.style.context(["default", {"text.parse_math": False}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        names = [_shortened(agent["name"]) for agent in summary["agents"]]
        margin = 0.08 * max(map(len, names))
        figure = Figure(figsize=(5.5 + side + margin, 1.3 + side + 0.7 * margin), layout="constrained")
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=(4, side))
        _draw_ratings(left, summary, names)
        _draw_cross_table(figure, right, summary, names)
        setup = " ".join(filter(None, (summary["game"], summary["variant"])))
        figure.suptitle(f"{setup}: {summary['games']:,} games, {summary['distinct_games']:,} distinct")
        figure.savefig(image, format="png", dpi=130)
    return image.getvalue()


def _shortened(name: str) -> str:
    """Paths differ at their ends."""
    return name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]


def _draw_ratings(axes: Axes, summary: dict[str, Any], names: list[str]) -> None:
    elo, rows = [agent["elo"] for agent in summary["agents"]], range(len(names))
    low, high = np.transpose([agent["interval"] for agent in summary["agents"]])
    axes.axvline(0, color="0.6", linewidth=0.8)
    axes.hlines(rows, low, high, color="#0072b2", linewidth=2)
    axes.plot(elo, rows, "o", color="#0072b2")
    for row, rating in enumerate(elo if len(names) <= _MOST_LABELLED else []):
        axes.annotate(f"{rating:z.0f}", (rating, row), (0, 6), textcoords="offset points", ha="center", fontsize=8)
    axes.set_yticks(rows, names)
    axes.set_title("Elo, with 95% intervals", fontsize=10)
    axes.set_xlabel(f"{_shortened(summary['anchor'])} = 0")
    axes.margins(x=0.08)
    axes.grid(axis="y", color="0.92")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_cross_table(figure: Figure, axes: Axes, summary: dict[str, Any], names: list[str]) -> None:
    scores = np.array(summary["cross_table"], np.float64)
    # Cividis rises evenly in lightness, and looks alike with and without colour blindness.
    figure.colorbar(axes.imshow(scores, cmap="cividis", vmin=0, vmax=1, aspect="auto"), ax=axes)
    for row, column in np.argwhere(np.isfinite(scores) & (len(names) <= _MOST_LABELLED)).tolist():
        colour = "black" if scores[row, column] > 0.5 else "white"
        axes.text(column, row, f"{scores[row, column]:.2f}", ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_title("Score of row against column", fontsize=10)
