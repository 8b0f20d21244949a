"""Whether the references' order holds on the large boards."""

import itertools
from collections.abc import Iterator
from typing import Any

from benchmarks.evidence import cell_of, references
from benchmarks.references import SMALL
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
