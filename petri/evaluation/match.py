"""Matches: agents play each other with rotated seats and paired seeds."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from petri.agents.base import Agent
from petri.compiled.record import Array
from petri.compiled.rng import check_seed, generators, spawn
from petri.compiled.threads import MAX_THREADS
from petri.core.checks import check_count, play_checked
from petri.core.game import Game
from petri.core.rules import RUNNING
from petri.errors import InvalidInputError

MAX_GAMES = 1_000_000
_GAMES_AT_ONCE = 500
_BYTES_AT_ONCE = 2**28


@dataclass(frozen=True)
class Played:
    """One finished game."""

    seed: int
    seats: tuple[int, ...]
    """The seat of each agent of the match."""
    actions: tuple[int, ...]
    rewards: tuple[float, ...]
    """By seat."""
    scores: tuple[int, ...]
    """By seat."""

    def points(self, agent: int) -> float:
        """1 for first place alone, ½ for a shared first place, else 0."""
        best = max(self.rewards)
        return 0.0 if self.rewards[self.seats[agent]] < best else 1.0 if self.rewards.count(best) == 1 else 0.5


def wilson_interval(score: float, games: int) -> tuple[float, float]:
    """A 95% interval for a mean of points. Draws lower the true variance, so with them it errs on the wide side."""
    spread = 1.959964**2 / games
    centre = (score + spread / 2) / (1 + spread)
    half = math.sqrt(spread * score * (1 - score) + spread**2 / 4) / (1 + spread)
    return min(score, max(0.0, centre - half)), max(score, min(1.0, centre + half))


@dataclass(frozen=True)
class Match:
    names: tuple[str, ...]
    games: tuple[Played, ...]

    def score(self, agent: int = 0) -> float:
        return sum(game.points(agent) for game in self.games) / len(self.games)

    @property
    def distinct_games(self) -> int:
        return len({game.actions for game in self.games})

    def summary(self) -> dict[str, Any]:
        """The result, as `petri match --json` prints it."""
        agents = []
        for index, name in enumerate(self.names):
            points, score = [game.points(index) for game in self.games], self.score(index)
            counts = {"wins": points.count(1.0), "draws": points.count(0.5), "losses": points.count(0.0)}
            interval = list(wilson_interval(score, len(points)))
            agents.append({"name": name, **counts, "score": score, "interval": interval})
        return {"games": len(self.games), "distinct_games": self.distinct_games, "agents": agents}


def play_match(
    game: Game,
    agents: Sequence[Agent],
    games: int,
    seed: int | None = 0,
    *,
    threads: int = 1,
    progress: Callable[[int], None] | None = None,
) -> Match:
    """Play `games` games with one agent for each seat. The result does not depend on `threads`.

    Each seed is played once in every rotation of the seats. `progress` hears how many games have just ended.
    """
    games, seed = check_count("games", games, 1, MAX_GAMES), check_seed(seed)
    threads = check_count("threads", threads, 1, MAX_THREADS)
    if len(agents) != game.players:
        raise InvalidInputError(
            f"this game of {game.name} has {game.players} seats, but there are {len(agents)} agents"
        )
    for agent in agents:
        agent.check(game)
    numbers = np.arange(games)
    seeds = spawn(seed, games)[numbers // game.players]
    seats = (numbers[:, None] + np.arange(game.players)) % game.players
    rngs = [generators(seed, games, stream=3 + index) for index in range(len(agents))]
    at_once = max(1, min(_GAMES_AT_ONCE, _BYTES_AT_ONCE // game.state_dtype.itemsize))
    played: list[Played] = []
    for first in range(0, games, at_once):
        part = slice(first, first + at_once)
        played += _play(game, agents, seeds[part], seats[part], [rng[part] for rng in rngs], threads, progress)
    return Match(tuple(agent.name for agent in agents), tuple(played))


def _play(
    game: Game,
    agents: Sequence[Agent],
    seeds: Array,
    seats: Array,
    rngs: list[Array],
    threads: int,
    progress: Callable[[int], None] | None,
) -> Iterator[Played]:
    states = game.start(seeds)
    actions: list[list[int]] = [[] for _ in seeds]
    running = len(seeds)
    while running:
        for index, agent in enumerate(agents):
            which = np.flatnonzero((states["status"] == RUNNING) & (states["player"] == seats[:, index]))
            if len(which):
                moves = np.asarray(agent.choose_on_threads(game, states, which, rngs[index], threads))
                play_checked(game, states, which, moves, agent.name)
                for number, move in zip(which.tolist(), moves.tolist(), strict=True):
                    actions[number].append(move)
        before, running = running, int((states["status"] == RUNNING).sum())
        if progress:
            progress(before - running)
    rewards, scores = game.results(states)
    for seed, *rows in zip(seeds.tolist(), seats.tolist(), actions, rewards.tolist(), scores.tolist(), strict=True):
        yield Played(seed, *map(tuple, rows))
