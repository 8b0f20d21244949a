"""A comparison as the JSON that marl-eval reads (Gorsane et al., 2022)."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

_FEWEST_POINTS = 8


def as_marl_eval(comparison: dict[str, Any], track: dict[str, Any]) -> dict[str, Any] | None:
    """marl-eval wants the same methods, runs and points on every task, and spaces an environment's points evenly.

    So this has the ranked methods that have curves, as many seeds as the fewest of them, each curve read off at even
    parts of the budget, and an environment for each budget.
    """
    budgets = {task: comparison["budgets"][task] for task in comparison["ranked_tasks"]}
    methods = {
        method["label"]: method["tasks"]
        for method in track["methods"]
        if method["iqm"] and all(_has_curves(method["tasks"][task]) for task in budgets)
    }
    if not methods:
        return None
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    seeds = range(min(len(cells[task]["curves"]) for cells in methods.values() for task in budgets))
    points, names = max(_FEWEST_POINTS, comparison["curve"]["points"]), _names(methods)
    for task, budget in budgets.items():
        steps = [budget * number // points for number in range(1, points + 1)]
        metric = comparison["ranked_by"][task]
        found["petri" if len(set(budgets.values())) == 1 else f"petri-{budget}"][task] = {
            name: {f"run_{seed}": _run(cells[task], metric, seed, steps) for seed in seeds}
            for name, cells in zip(names, methods.values(), strict=True)
        }
    return dict(found)


def _names(labels: Iterable[str]) -> list[str]:
    """marl-eval refuses commas, puts names in lower and then upper case, and keeps the key `extra` for itself."""
    taken = {"EXTRA": ""}
    for label in labels:
        numbered = (label.replace(",", ";") + f" ({number})" * (number > 1) for number in itertools.count(1))
        name = next(it for it in numbered if it.lower().upper() not in taken)
        taken[name.lower().upper()] = name
    return list(taken.values())[1:]


def _has_curves(cell: dict[str, Any]) -> bool:
    return len(cell["curves"]) == len(cell["score"]["seeds"])


def _run(cell: dict[str, Any], metric: str, seed: int, steps: list[int]) -> dict[str, Any]:
    """Up to its first evaluation a curve rises from 0, so that no figure shows before it was reached."""
    curve = cell["curves"][seed]
    scores = np.interp(steps, [0, *curve["steps"]], [0, *curve["score"]]).tolist()
    run = {f"step_{index + 1}": {"step_count": at, "score": [scores[index]]} for index, at in enumerate(steps)}
    return run | {"absolute_metrics": {"score": [cell[metric]["seeds"][seed]]}}
