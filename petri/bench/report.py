"""Time the rows in turns, so that the machine's moods fall on all alike, and compare each with its yardstick."""

import platform
import statistics
from collections.abc import Callable, Sequence
from importlib.metadata import PackageNotFoundError, version
from operator import truediv
from typing import Any

from petri.bench.rows import Row
from petri.compiled.threads import cores

_PACKAGES = ("petri-arena", "numba", "numpy", "pettingzoo", "open_spiel", "pgx", "jax")


def machine() -> dict[str, Any]:
    versions = {}
    for package in _PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return {
        "platform": platform.platform(),
        "cores": cores(),
        "python": platform.python_version(),
        "packages": versions,
    }


def measure(rows: Sequence[Row], seconds: float, repeats: int, progress: Callable[[], None]) -> list[dict[str, Any]]:
    """One result a row, by group. `ratio` is to the group's fastest rival, if it has one.

    A shared machine changes pace every second or so. So a group's rows are timed back to back, and the ratio is the
    median of each round's: a ratio of medians could set a fast spell against a slow one.
    """
    groups = list(dict.fromkeys(row.group for row in rows))
    rows = sorted(rows, key=lambda row: groups.index(row.group))
    rates: list[list[float]] = [[] for _ in rows]
    for _ in range(repeats):
        for row, taken in zip(rows, rates, strict=True):
            row.time(seconds / 10)  # The last row has emptied the caches.
            taken.append(row.time(seconds))
            progress()
    medians = [statistics.median(taken) for taken in rates]
    results = []
    for group in groups:
        members = [index for index, row in enumerate(rows) if row.group == group]
        rival = max((index for index in members if rows[index].is_rival), key=medians.__getitem__, default=None)
        for index in members:
            row = rows[index]
            results.append(
                {key: getattr(row, key) for key in ("group", "library", "name", "games", "bytes_per_step")}
                | {"steps_per_second": medians[index], "slowest": min(rates[index]), "fastest": max(rates[index])}
                | {"yardstick": None if rival is None else f"{rows[rival].library} {rows[rival].name}"}
                | {"ratio": None if rival is None else statistics.median(map(truediv, rates[index], rates[rival]))}
            )
    return results
