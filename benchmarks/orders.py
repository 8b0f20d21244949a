"""Whether the references' order holds on the large boards."""

import itertools
from collections.abc import Iterator
from typing import Any

from benchmarks.evidence import cell_of, references
from benchmarks.references import SMALL
from petri_training.report.tables import Table, shown
from petri_training.study.results import Result

Methods = dict[str, Result]


def _figure(result: Result) -> dict[str, Any]:
    return dict(cell_of(result)["normalised"])


def _table(task: str, column: str, rows: dict[str, Methods]) -> Table:
    """The methods stand in their order on `task`. A pair is *clear* if its intervals do not overlap there."""
    own = {method: _figure(references(task)[method]) for methods in rows.values() for method in methods}
    order = sorted(own, key=lambda method: -own[method]["value"])
    pairs = list(itertools.combinations(order, 2))
    clear = [(better, worse) for better, worse in pairs if own[better]["interval"][0] > own[worse]["interval"][1]]
    lines = [[column, *order, "pairs in this order", "clear pairs in it"]]
    for name, methods in rows.items():
        found = {method: _figure(methods[method]) for method in order}
        kept = (f"{sum(found[a]['value'] > found[b]['value'] for a, b in it)} of {len(it)}" for it in (pairs, clear))
        lines.append([name, *map(shown, found.values()), *kept])
    return f"Normalised score, in the order of {task}", lines


def standard_tables() -> Iterator[Table]:
    for task in SMALL:
        large = references(name := task.replace("small", "standard"))
        yield _table(task, "task", {task: {method: references(task)[method] for method in large}, name: large})
