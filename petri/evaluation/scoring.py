"""An agent's matches against the panel of a benchmark's task."""

import contextlib
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from petri.agents.base import Agent
from petri.agents.loading import load_agent
from petri.errors import NewSetupWarning, choose
from petri.evaluation.benchmark import Benchmark, BenchmarkLike, Task, load_benchmark
from petri.evaluation.match import Match, play_match
from petri.evaluation.results import Results


def score(
    agent: Any,
    task: str,
    opponents: list[str] | None = None,
    *,
    benchmark: BenchmarkLike = None,
    threads: int = 1,
    progress: Callable[[int], None] | None = None,
    trust: bool = False,
) -> Results:
    """Play an agent against the panel of a benchmark's task. Returns a row for each opponent.

    Args:
        agent: as `load_agent` takes it: a name, a path, a class or an object.
        task: such as `fungal-small-v3`.
        opponents: only these of the panel.
        benchmark: the path of a benchmark's file, for a task that does not ship.
        threads: the result does not depend on it.
        progress: hears how many games have just ended.
        trust: as for `load_agent`, and for the classes that a benchmark's file names.
    """
    benchmark = load_benchmark(benchmark, tasks=[task], trust=trust)
    task, rows = choose("task", task, benchmark.tasks), []
    player = load_agent(agent, benchmark.seed, trust=trust)
    for name, games in chosen_panel(benchmark.tasks[task], opponents).items():
        options: dict[str, Any] = {"threads": threads, "progress": progress, "trust": trust, "keep_actions": False}
        found = task_match(benchmark, task, player, name, games, **options).summary()
        own = {key: value for key, value in found["agents"][0].items() if key != "name"}
        rows.append({"opponent": name, "games": found["games"], "distinct_games": found["distinct_games"], **own})
    about = {"agent": player.name, "task": task}
    summary = {"benchmark": benchmark.name, **about, "budget": benchmark.tasks[task].budget, "results": rows}
    return Results((about | row for row in rows), summary)


def chosen_panel(task: Task, opponents: str | Iterable[str] | None) -> dict[str, int]:
    """Those opponents, or else all, with the games against each."""
    names = [opponents] if isinstance(opponents, str) else opponents or task.panel
    return {name: task.panel[name] for name in (choose("opponent", it, task.panel) for it in names)}


def task_match(
    benchmark: Benchmark, task: str, agent: Agent, other: str, games: int, *, as_partner: bool = False, **options: Any
) -> Match:
    """The agent is the match's first, and `other` holds every other team. `options` are those of `play_match`.

    `as_partner` seats `other` beside the agent instead, against a team of the task's `partners_against`.
    """
    game, rival = benchmark.tasks[task].scored_game(), benchmark.tasks[task].partners_against
    others: Sequence[str] = [rival, other, rival] if as_partner else [other] * (game.num_teams - 1)
    with on_any_board():
        return play_match(game, [agent, *map(benchmark.agent, others)], games, benchmark.seed, **options)


def on_any_board() -> contextlib.AbstractContextManager[None]:
    """A task may be scored on boards that are new to the agents. That is its point, so it is no cause for a warning."""
    return warnings.catch_warnings(action="ignore", category=NewSetupWarning)
