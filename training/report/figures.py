"""A comparison's figures. Each has one track, and a method has one look in all of them."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from .style import add_legend, drawn, grid, look, tidy
from .tables import scale_name

Track = dict[str, Any]


def figures(comparison: dict[str, Any], file_format: str) -> Iterator[tuple[str, bytes]]:
    """Each by the name of its file."""
    opponent = comparison["curve"]["opponent"]
    for track in comparison["tracks"]:
        tables = [table for table in comparison.get("cross_play", ()) if table["track"] == track["track"]]
        makers: dict[str, tuple[object, Callable[..., Figure], tuple[Any, ...]]] = {
            "scores": (True, _scores, (track, comparison)),
            "improvement": (track["improvement"], _improvement, (track,)),
            "profiles": (
                any(method["profile"] for method in track["methods"]),
                _profiles,
                (track, scale_name(comparison)),
            ),
            "curves-by-steps": (_mean_curves(track, "steps"), _curves, (track, "steps", opponent)),
            "curves-by-cpu": (_mean_curves(track, "cpu_seconds"), _curves, (track, "cpu_seconds", opponent)),
            "cross-play": (tables, _cross_play, (tables,)),
        }
        for name, (has_data, make, arguments) in makers.items():
            if has_data:
                yield f"{track['track']}-{name}.{file_format}", drawn(file_format, make, *arguments)


def _scores(track: Track, comparison: dict[str, Any]) -> Figure:
    ranked, metrics = comparison["ranked_tasks"], comparison["ranked_by"]
    methods, tasks = track["methods"], [task for task in ranked if task in track["tasks"]] or track["tasks"]
    columns = {"IQM over the tasks": [method["iqm"] for method in methods]} if methods[0]["iqm"] else {}
    columns |= {task: [method["tasks"].get(task, {}).get(metrics[task]) for method in methods] for task in tasks}
    rows = [row for row in range(len(methods)) if any(column[row] for column in columns.values())]
    figure, panels = grid(len(columns), 2.3, 1.1 + 0.3 * len(rows), 1.2, sharey=True)
    for axes, (title, column) in zip(panels, columns.items(), strict=True):
        for place, row in enumerate(rows):
            if found := column[row]:
                colour, seeds = look(row)["color"], found.get("seeds", [])
                axes.plot(
                    found["interval"] or [], [place] * len(found["interval"] or []), color=colour, lw=8, alpha=0.3
                )
                axes.plot(seeds, [place] * len(seeds), ".", color=colour, markersize=3)
                axes.plot(found["value"], place, "|", color=colour, markersize=13, markeredgewidth=2)
        axes.set(title=title, ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(range(len(rows)), [methods[row]["label"] for row in rows])
        tidy(axes)
    caption = f"{scale_name(comparison)}, {track['track']} track. Band: 95% interval. Dots: seeds."
    figure.supxlabel(caption, fontsize=9)
    return figure


def _matrix(axes: Axes, labels: list[str], cells: list[list[Any]], title: str) -> None:
    """A figure whose interval leaves out a half is bold."""
    values = [[math.nan if cell is None else cell["value"] for cell in row] for row in cells]
    axes.imshow(values, cmap="RdBu", vmin=-0.4, vmax=1.4)
    for row, column in zip(*np.nonzero(np.isfinite(values)), strict=True):
        low, high = cells[row][column]["interval"] or (0, 1)
        weight = "normal" if low <= 0.5 <= high else "bold"
        axes.text(column, row, f"{values[row][column]:.2f}", ha="center", va="center", fontsize=8, fontweight=weight)
    axes.set_xticks(range(len(labels)), labels, rotation=40, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.set_title(title)


def _improvement(track: Track) -> Figure:
    labels = [method["label"] for method in track["methods"] if method["iqm"]]
    found: dict[tuple[str, str], Any] = {}
    for pair in track["improvement"]:
        opposite = {
            "value": 1 - pair["value"],
            "interval": pair["interval"] and [1 - it for it in pair["interval"][::-1]],
        }
        found |= {(pair["method"], pair["over"]): pair, (pair["over"], pair["method"]): opposite}
    figure, (axes,) = grid(1, 2.8 + 0.45 * len(labels), 1.8 + 0.45 * len(labels))
    _matrix(
        axes, labels, [[found.get((row, it)) for it in labels] for row in labels], "Chance that the row improves on"
    )
    figure.supxlabel("Bold: its 95% interval leaves out 0.5.", fontsize=8)
    return figure


def _cross_play(tables: list[dict[str, Any]]) -> Figure:
    most = max(len(table["methods"]) for table in tables)
    figure, panels = grid(len(tables), 2 + 0.42 * most, 1.8 + 0.42 * most)
    for axes, table in zip(panels, tables, strict=True):
        _matrix(axes, table["methods"], table["scores"], table["task"])
    figure.supxlabel(f"The row's score in {tables[0]['games']:,} games. Bold: clear of 0.5 at 95%.", fontsize=8)
    return figure


def _profiles(track: Track, scale: str) -> Figure:
    (figure, (axes,)), lines = grid(1, 4.6, 3.4, 1.6), {}
    for index, method in enumerate(track["methods"]):
        if shares := method["profile"]:
            (lines[method["label"]],) = axes.plot(track["thresholds"], shares["value"], **look(index))
            if shares["interval"]:
                axes.fill_between(
                    track["thresholds"], *shares["interval"], color=look(index)["color"], alpha=0.08, lw=0
                )
    axes.set(xlabel=scale.lower(), ylabel="share of the runs above it", xlim=(0, 1))
    tidy(axes)
    add_legend(figure, lines)
    return figure


def _mean_curves(track: Track, across: str) -> dict[tuple[str, str], dict[str, Any]]:
    """By task and label, those that have places on this axis."""
    return {
        (task, method["label"]): cell["mean_curve"]
        for method in track["methods"]
        for task, cell in method["tasks"].items()
        if cell["mean_curve"] and cell["mean_curve"][across]
    }


def _curves(track: Track, across: str, opponent: str) -> Figure:
    curves = _mean_curves(track, across)
    tasks = [task for task in track["tasks"] if any(task == of for of, _ in curves)]
    (figure, panels), lines = grid(len(tasks), 3.2, 3, 1.6, sharey=True), {}
    for axes, task in zip(panels, tasks, strict=True):
        for index, method in enumerate(track["methods"]):
            if curve := curves.get((task, method["label"])):
                at, style = curve[across], look(index)
                (lines[method["label"]],) = axes.plot(at, curve["value"], marker=".", markersize=3, **style)
                if curve["interval"]:
                    axes.fill_between(at, *curve["interval"], color=style["color"], alpha=0.12, lw=0)
        axes.set(title=task, xlabel="environment steps" if across == "steps" else "CPU seconds", ylim=(0, 1))
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        tidy(axes)
    figure.supylabel(f"score against {opponent}", fontsize=9)
    add_legend(figure, lines)
    return figure
