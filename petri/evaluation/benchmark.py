"""The benchmark protocol: fixed tasks, budgets, opponents and seeds, so that two papers can compare numbers.

A released version never changes. A change to any figure here is a new version beside the old.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from petri.agents.base import Agent
from petri.agents.loading import load_agent
from petri.core.registry import make_game
from petri.errors import choose
from petri.evaluation.match import play_match

VERSION = 1
SEED = 1_000_003
OPPONENTS = {"careful": 1000, "heuristic": 1000, "mcts:400": 200}
"""With the games against each."""


@dataclass(frozen=True)
class Task:
    game: str
    parameters: dict[str, Any]
    budget: int
    """Environment steps for training: every seat's, and a search's simulated ones not counted."""


TASKS = {
    "fungal-small": Task("fungal", {"variant": "small"}, 1_000_000),
    "fungal-standard": Task("fungal", {"variant": "standard"}, 20_000_000),
    "penicillin-small": Task("penicillin", {"variant": "small"}, 1_000_000),
    "penicillin-standard": Task("penicillin", {"variant": "standard"}, 20_000_000),
    "penicillin-random": Task("penicillin", {"variant": "standard", "random_setup": True}, 20_000_000),
}


def score(
    agent: Agent,
    task: str,
    opponents: list[str] | None = None,
    *,
    threads: int = 1,
    progress: Callable[[int], None] | None = None,
) -> dict[str, Any]:
    """An agent's result on a task, as `petri score --json` prints it. `opponents` picks some of the protocol's."""
    task = choose("task", task, TASKS)
    game, results = make_game(TASKS[task].game, **TASKS[task].parameters), []
    for name in chosen_opponents(opponents):
        match = play_match(game, [agent, load_agent(name)], OPPONENTS[name], SEED, threads=threads, progress=progress)
        summary = match.summary()
        own = {key: value for key, value in summary.pop("agents")[0].items() if key != "name"}
        results.append({"opponent": name, **summary, **own})
    return {"protocol": VERSION, "task": task, "budget": TASKS[task].budget, "agent": agent.name, "results": results}


def chosen_opponents(names: list[str] | None) -> list[str]:
    return list(dict.fromkeys(choose("opponent", name, OPPONENTS) for name in names or OPPONENTS))
