"""A comparison as the JSON that marl-eval reads (Gorsane et al., 2022)."""

from collections import defaultdict
from typing import Any

import numpy as np

from ..benchmark.tasks import TASKS

_STEPS = 8


def as_marl_eval(track: dict[str, Any], tasks: list[str]) -> dict[str, Any] | None:
    """It wants the same methods, runs and steps on every task. So this has the ranked methods that have curves, as
    many seeds as the fewest of them, and each curve read off at eighths of the budget.
    """
    cells = {
        (task, method["label"]): method["tasks"][task]
        for method in track["methods"]
        if method["iqm"] and all(_has_curves(method["tasks"][task]) for task in tasks)
        for task in tasks
    }
    if not cells:
        return None
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    seeds = range(min(len(cell["curves"]) for cell in cells.values()))
    for (task, label), cell in cells.items():
        found[task][label] = {f"run_{seed}": _run(task, cell, seed) for seed in seeds}
    return {"petri": dict(found)}


def _has_curves(cell: dict[str, Any]) -> bool:
    return len(cell["curves"]) == len(cell["score"]["seeds"])


def _run(task: str, cell: dict[str, Any], seed: int) -> dict[str, Any]:
    curve, run = cell["curves"][seed], {}
    for number in range(1, _STEPS + 1):
        steps = TASKS[task].budget * number // _STEPS
        run[f"step_{number}"] = {
            "step_count": steps,
            "score": [float(np.interp(steps, curve["steps"], curve["score"]))],
        }
    return run | {"absolute_metrics": {"score": [cell["score"]["seeds"][seed]]}}
