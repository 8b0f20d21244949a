"""Who judges a trial. Nothing that a benchmark scores with may have a say in which settings win. No torch.

A trial plays on the game that it trained on, and so never on a task's held-out boards. Its games have seeds of their
own. Its opponents are a ladder of Petri's unlearned agents, none of which is on a panel, or is much like one that is.
"""

import math
import statistics
from collections.abc import Iterable, Iterator, Mapping

from petri.agents.base import Agent
from petri.agents.mcts import MAX_SIMULATIONS
from petri.agents.spec import AgentSpec
from petri.core.game import Game
from petri.errors import InvalidInputError
from petri.evaluation.benchmark import NASH_CONV_RANGE, SHIPPED, Benchmark, load_benchmark
from petri.evaluation.match import play_match
from petri.exact.exploitability import exploitability

NASH_CONV = "nash_conv"
_LADDER = {"careful": 100, "mcts:4": 800, "mcts:20": 800, "mcts:200": 300}
_LADDER_OF_LONG_TURNS = {"careful": 100, "mcts:8": 300, "planner:3": 400, "planner:30": 150}
"""With the games against each. Weak settings differ against the first, and strong ones against the last."""
_APART = 1.5
"""Searches of one kind count as different opponents if their sizes differ by this factor."""
_SEED = 2**41
"""Far from the seeds of benchmarks, of evaluations and of the matches that people play."""


def scored_with(game: Game, benchmark: Benchmark | None) -> set[str]:
    """The `_identity` of each agent that this benchmark or a shipped one scores with on any task of the game."""
    found = set()
    for each in filter(None, (benchmark, *map(load_benchmark, SHIPPED))):
        for task in (task for task in each.tasks.values() if task.game == game.name):
            names = [*task.opponents, each.curve.opponent]
            found |= {each.fingerprints.get(name) or _identity(each.agent(name)) for name in names}
    return found


def _identity(agent: AgentSpec) -> str:
    """The shipped agents count as one, since each version keeps or trains on the networks of the one before."""
    return "best" if agent.source == "shipped" else agent.fingerprint().partition("+")[0]


def usual_judges(game: Game, barred: Iterable[str]) -> dict[str, int]:
    """The game's ladder. A rung that is barred gives way to the nearest that is not."""
    judges, barred = dict[str, int](), set(barred)
    for rung, games in (_LADDER if game.turns is None else _LADDER_OF_LONG_TURNS).items():
        free = (name for name in _near(rung) if not any(_are_alike(name, other) for other in (*barred, *judges)))
        if name := next(free, None):
            judges[name] = games + -games % game.num_teams
    return judges


def _near(rung: str) -> Iterator[str]:
    kind, _, size = rung.partition(":")
    if not size:
        yield from (rung, "random", "mcts:1")
        return
    sizes = range(1, min(4 * int(size), MAX_SIMULATIONS) + 1)
    yield from (f"{kind}:{it}" for it in sorted(sizes, key=lambda it: abs(math.log(it / int(size)))))


def _are_alike(one: str, other: str) -> bool:
    (kind, _, size), (other_kind, _, other_size) = one.partition(":"), other.partition(":")
    if kind != other_kind or not (size and other_size):
        return one == other
    return max(int(size), int(other_size)) < _APART * min(int(size), int(other_size))


def check_judges(judges: Iterable[str], scored: set[str]) -> None:
    """A user's own choice need only be on no panel."""
    if taken := [name for name in judges if _identity(AgentSpec.parse(name)) in scored]:
        raise InvalidInputError(f"a benchmark scores with {taken[0]}, so it cannot judge trials; choose another judge")


def judge(agent: Agent, games: list[Game], judges: Mapping[str, int], seed: int, trust: bool) -> dict[str, float]:
    """The score against each judge or, if there are none, NashConv. Either is the mean over the games' setups."""
    if not judges:
        return {NASH_CONV: statistics.fmean(exploitability(it, agent, seed=_SEED + seed).nash_conv for it in games)}

    def score(game: Game, name: str) -> float:
        seats = [agent, *[name] * (game.num_teams - 1)]
        return play_match(game, seats, judges[name], _SEED + seed, trust=trust, keep_actions=False).score()

    return {name: statistics.fmean(score(game, name) for game in games) for name in judges}


def merit(figures: Mapping[str, float]) -> float:
    """Higher is better. It is the mean score, or NashConv on a log scale, on which 1 gives 0 and 0.001 gives 1."""
    if NASH_CONV in figures:
        return -math.log10(max(figures[NASH_CONV], NASH_CONV_RANGE[0])) / 3
    return statistics.fmean(figures.values())
