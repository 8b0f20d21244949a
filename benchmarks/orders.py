"""Whether the references' order holds with other budgets and on the large boards."""

import itertools
from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from benchmarks.evidence import HEADROOM, cell_of, references, results
from benchmarks.references import BENCHMARK, SMALL
from petri_training.report.style import add_legend, grid, look, tidy
from petri_training.report.tables import Table, shown
from petri_training.study.results import Result

Figures = dict[str, dict[str, Any]]
"""Each method's normalised score."""


def _figures(methods: dict[str, Result]) -> Figures:
    return {method: cell_of(result)["normalised"] for method, result in methods.items()}


def _table(task: str, own: Figures, column: str, rows: dict[str, Figures]) -> Table:
    """The methods stand in the order of `own`, those of `task`. A pair is *clear* if its intervals there are apart."""
    order = sorted(own, key=lambda method: -own[method]["value"])
    pairs = list(itertools.combinations(order, 2))
    clear = [(better, worse) for better, worse in pairs if own[better]["interval"][0] > own[worse]["interval"][1]]
    lines = [[column, *order, "pairs in this order", "clear pairs in it"]]
    for name, found in rows.items():
        kept = (f"{sum(found[a]['value'] > found[b]['value'] for a, b in it)} of {len(it)}" for it in (pairs, clear))
        lines.append([name, *(shown(found[method]) for method in order), *kept])
    return f"Normalised score, in the order of {task}", lines


def standard_tables() -> Iterator[Table]:
    for task in SMALL:
        large = _figures(references(name := task.replace("small", "standard")))
        small = _figures({method: result for method, result in references(task).items() if method in large})
        yield _table(task, small, "task", {task: small, name: large})


def by_budget(task: str) -> dict[float, dict[str, Result]]:
    """The leading methods, by the multiple of the task's budget that they had."""
    found: dict[float, dict[str, Result]] = {}
    for result in results(HEADROOM, task):
        factor = result.benchmark.tasks[task].budget / BENCHMARK.tasks[task].budget
        found.setdefault(factor, {})[result.method] = result
    leading = {method for methods in found.values() for method in methods}
    found[1] = {method: result for method, result in references(task).items() if method in leading}
    return dict(sorted(found.items()))


def headroom_tables() -> Iterator[Table]:
    for task in SMALL:
        rows = {f"{factor:g}": _figures(methods) for factor, methods in by_budget(task).items()}
        yield _table(task, rows["1"], "times the budget", rows)


def headroom_figure() -> Figure:
    (figure, panels), lines = grid(len(SMALL), 3.4, 3.2, 1.4, sharey=True), {}
    for axes, task in zip(panels, SMALL, strict=True):
        budgets = {factor: _figures(methods) for factor, methods in by_budget(task).items()}
        for index, method in enumerate(sorted(budgets[1])):
            points = [found[method] for found in budgets.values()]
            (lines[method],) = axes.plot(list(budgets), [it["value"] for it in points], marker=".", **look(index))
            low, high = zip(*(it["interval"] for it in points), strict=True)
            axes.fill_between(list(budgets), low, high, color=look(index)["color"], alpha=0.12, lw=0)
        axes.set(title=task, xlabel="times the budget", xscale="log", ylim=(0, 1))
        axes.set_xticks(list(budgets), [f"{factor:g}" for factor in budgets])
        axes.xaxis.set_minor_locator(NullLocator())
        tidy(axes)
    figure.supylabel("normalised score", fontsize=9)
    add_legend(figure, lines)
    return figure
