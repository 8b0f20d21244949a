"""What a benchmark's rules make of a run: its track, and where it breaks them.

A run is judged by its record of what it used. Its config is judged in the same way, as the record that it would leave,
before a study begins and wherever the real record is missing or incomplete. Nothing here looks at a file.
"""

from collections.abc import Iterable
from typing import Any

from petri.agents.spec import AgentSpec
from petri.core.game import Game
from petri.core.spec import GameSpec, same_game
from petri.core.usage import Usage
from petri.evaluation.benchmark import Benchmark, Task

from ..config import BUILT_IN, Config
from ..networks.encoder import uses_features


def league_of(config: Config) -> list[AgentSpec]:
    """The fixed opponents that it meets."""
    meets_them = config.algorithm != "psro" and config.league.self_play < 1
    return [AgentSpec.parse(name) for name in config.league.opponents if meets_them]


def declared_usage(config: Config) -> Usage:
    """What a config says that its run uses. A user's algorithm need not use the network that is named by default."""
    league, games = league_of(config), config.games()
    has_network = config.algorithm in BUILT_IN or config.network.name != "auto"
    reads = {
        "features": has_network and uses_features(config.network, games[0]),
        "turns": config.algorithm == "expert" and config.search.method == "turns",
    }
    weights = [it.target for it in league if it.source in ("shipped", "path")]
    is_perturbed = config.algorithm == "expert" and config.settings.get("openings", {}).get("perturbed")
    return Usage(
        games=[GameSpec.of(game).stored() for game in games],
        agents=_kinds(league) + ["careful"] * bool(is_perturbed),
        weights=weights + ([] if config.start_from is None else [config.start_from]),
        hand_made=[name for name, is_read in reads.items() if is_read],
    )


def _kinds(agents: Iterable[AgentSpec]) -> list[str]:
    """As a record names the built-in ones: `mcts:8` is `mcts`. A user's class is its import path."""
    kinds = {"built-in": lambda it: it.target.partition(":")[0], "class": lambda it: it.target}
    return [kinds[it.source](it) for it in agents if it.source in kinds]


def trains_on(games: Iterable[dict[str, Any]], task: Task) -> bool:
    """Whether a record's games are all the task's. One may keep to the first few of the task's generated boards."""
    whole = task.make_game()
    return all(
        (it["game"], it["game_version"]) == (whole.name, whole.version)
        and _is_part_of(GameSpec(**it).make_stored_game(), whole)
        for it in games
    )


def _is_part_of(game: Game, whole: Game) -> bool:
    some, every = (it.parameters().get("num_boards", 0) for it in (game, whole))  # 0 is all that there are.
    if some and (not every or some < every):
        whole = type(whole)(**whole.parameters() | {"num_boards": some})
    return same_game(game, whole)


def violations(benchmark: Benchmark, task: str, used: Usage, aim: int | None = None) -> list[str]:
    """Each way in which training breaks a task's rules, in words. `aim` is the steps that a run set out to take."""
    own, found = benchmark.tasks[task], []
    if not trains_on(used.games, own):
        found.append(f"it trains on another game than that of {task}")
    aims_within = aim is not None and aim <= own.budget
    if used.steps > own.budget * (1 + benchmark.rules.overrun * aims_within):
        found.append(f"it took {used.steps:,} steps, and the budget is {own.budget:,}")
    forbidden = {*benchmark.rules.forbidden_opponents, *_kinds(map(AgentSpec.parse, own.opponents))}
    found += [f"it trains against {name}, which the rules forbid" for name in used.agents if name in forbidden]
    return found + [f"it uses weights that were trained outside its budget: {name}" for name in used.weights]
