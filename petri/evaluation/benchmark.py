"""The benchmark protocol: fixed tasks, budgets, opponents and seeds, so that two papers can compare numbers.

Each version is a file in `tasks/`, which never changes once it is released.
"""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from petri.agents.loading import load_agent
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError, choose
from petri.evaluation.match import play_match

_V1 = tomllib.loads((Path(__file__).with_name("tasks") / "v1.toml").read_text("utf-8"))
VERSION: int = _V1["version"]
SEED: int = _V1["seed"]
OPPONENTS: dict[str, int] = _V1["opponents"]
"""With the games against each."""


class Task(GameSpec):
    budget: int
    """Environment steps for training: every seat's, and a search's simulated ones not counted."""


# Validating them would import every game along with Petri.
TASKS = {name: Task.model_construct(**task) for name, task in _V1["tasks"].items()}


def score(
    agent: Any,
    task: str,
    opponents: list[str] | None = None,
    *,
    threads: int = 1,
    progress: Callable[[int], None] | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """An agent's result on a task, as `petri score --json` prints it. `opponents` picks some of the protocol's."""
    if str(task).strip().lower().endswith("-v2"):
        raise InvalidInputError(f"this scores version 1 of the benchmark; for {task}, use petri_training.score_method")
    task, names = choose("task", task, TASKS), chosen_opponents(opponents)
    game, player, results = TASKS[task].make_game(), load_agent(agent, SEED, trust=trust), []
    for name in names:
        match = play_match(
            game, [player, name], OPPONENTS[name], SEED, threads=threads, progress=progress, keep_actions=False
        )
        summary = match.summary()
        own = {key: value for key, value in summary["agents"][0].items() if key != "name"}
        results.append(
            {"opponent": name, "games": summary["games"], "distinct_games": summary["distinct_games"], **own}
        )
    return {"protocol": VERSION, "task": task, "budget": TASKS[task].budget, "agent": player.name, "results": results}


def chosen_opponents(names: list[str] | None) -> list[str]:
    given = [names] if isinstance(names, str) else names or OPPONENTS
    return list(dict.fromkeys(choose("opponent", name, OPPONENTS) for name in given))
