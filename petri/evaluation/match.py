"""Matches: agents play each other in every seating, with paired seeds."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from petri.agents.base import Agent
from petri.agents.labelled import apart_from
from petri.agents.language import Answer, language_agent_in
from petri.agents.loading import load_agent
from petri.compiled.record import Array
from petri.compiled.rng import check_seed, generators
from petri.compiled.threads import MAX_THREADS
from petri.core.checks import check_count, play_checked
from petri.core.game import Game
from petri.core.registry import make_game
from petri.core.rules import RUNNING
from petri.errors import InvalidInputError
from petri.evaluation.intervals import score_interval
from petri.evaluation.records import NO_OPENING, GameRecords
from petri.evaluation.records import GameRecord as GameRecord
from petri.evaluation.results import Row, flat, random_share
from petri.evaluation.seating import round_seeds, usual_seatings
from petri.files.schema import fold_keys

MAX_GAMES = 1_000_000
_USUAL_GAMES = 200
_GAMES_AT_ONCE = 500
_BYTES_AT_ONCE = 2**28

Agents = Sequence[Any] | Mapping[str, Any]
"""Whatever `load_agent` takes, in a list or under the names to show."""


@dataclass(frozen=True)
class Match:
    """A match's result. Going through it gives a flat row for each agent, so `pandas.DataFrame` takes it."""

    names: tuple[str, ...]
    """Of the agents, in the order given."""
    games: Sequence[GameRecord]
    """Each has its `seed`, `seats`, `actions`, `rewards` and `scores`, and a language model's `answers`."""

    def score(self, agent: int = 0) -> float:
        """An agent's mean points: 1 for a win and ½ for a draw."""
        return float(self._points()[:, agent].mean())

    def interval(self, agent: int = 0) -> tuple[float, float]:
        """The 95% interval of that score. The games of a seed or an opening are one sample, and forced repeats none."""
        return self._interval(self._points()[:, agent])

    @property
    def distinct_games(self) -> int:
        """How many of the games differ in their actions."""
        return GameRecords.of(self.games).distinct

    @property
    def balanced(self) -> bool:
        """Whether every agent had every seat equally often."""
        return all(np.ptp(np.bincount(own, minlength=len(self.names))) == 0 for own in self._seats().T)

    def summary(self) -> dict[str, Any]:
        """The result, as `petri match --json` prints it."""
        agents, seats = [], range(len(self.names))
        columns = self.names, self._points().T, self._seats().T, GameRecords.of(self.games).random_moves()
        for name, points, held, counts in zip(*columns, strict=True):
            by_seat = [_in_seat(seat, points[held == seat]) for seat in seats]
            agents.append({"name": name, **self._tally(points), **random_share(*counts), "by_seat": by_seat})
        by_seat_alone = GameRecords.of(self.games).points
        return {
            "games": len(self.games),
            "distinct_games": self.distinct_games,
            "balanced": self.balanced,
            "agents": agents,
            "seats": [{"seat": seat, **self._tally(by_seat_alone[:, seat])} for seat in seats],
        }

    def __iter__(self) -> Iterator[Row]:
        return map(flat, self.summary()["agents"])

    def _seats(self) -> Array:
        return GameRecords.of(self.games).rows["seats"]

    def _points(self) -> Array:
        """(games, agents)."""
        games = GameRecords.of(self.games)
        return games.by_agent(games.points)

    def _tally(self, points: Array) -> Row:
        counts = {name: int((points == worth).sum()) for name, worth in (("wins", 1), ("draws", 0.5), ("losses", 0))}
        return {**counts, "score": float(points.mean()), "interval": list(self._interval(points))}

    def _interval(self, points: Array) -> tuple[float, float]:
        """For the mean of a figure from 0 to 1 for each game."""
        places, rounds = self._samples
        low, high = score_interval(np.bincount(rounds, points[places]), np.bincount(rounds))
        return min(low, float(points.mean())), max(high, float(points.mean()))

    @functools.cached_property
    def _samples(self) -> tuple[Array, Array]:
        return GameRecords.of(self.games).samples()


def _in_seat(seat: int, points: Array) -> Row:
    return {"seat": seat, "games": len(points), "score": float(points.mean()) if len(points) else None}


def play_match(
    game: str | Game,
    agents: Agents,
    games: int | None = None,
    seed: int | None = 0,
    *,
    threads: int = 1,
    progress: Callable[[int], None] | None = None,
    trust: bool = False,
    keep_actions: bool = True,
    **parameters: Any,
) -> Match:
    """Play agents against each other. Each seed is played in every rotation of one order round the table.

    Args:
        game: a name or a Game. `parameters`, such as `variant`, are those of `make_game`. A game given by name has as
            many players as there are agents, if it can and its preset does not say.
        agents: one for each seat or for each team, as `load_agent` takes them: names, paths, classes or objects. A dict
            gives them the names to show. With one for each seat of `T` teams, agents `i` and `i + T` are partners.
        games: a multiple of the agents gives every agent every seat equally often. The default is the first from 200.
        threads: the result does not depend on it.
        progress: hears how many games have just ended.
        trust: as for `load_agent`.
        keep_actions: whether `Match.games` can be read. They take one or two bytes an action.
    """
    seed, entrants = check_seed(seed), named_agents(agents)
    chosen = game_for(game, len(entrants), parameters)
    games = usual_games(len(entrants)) if games is None else check_count("games", games, 1, MAX_GAMES)
    players = [load_agent(agent, seed, trust=trust) for _, agent in entrants]
    parts = play_games(chosen, players, games, seed, threads=threads, progress=progress)
    names = (label or player.name for (label, _), player in zip(entrants, players, strict=True))
    return Match(tuple(names), GameRecords.joined(parts, keep_actions))


def usual_games(agents: int) -> int:
    """The fewest games from 200 up that give each of the agents every seat equally often."""
    return _USUAL_GAMES + -_USUAL_GAMES % max(1, agents)


def named_agents(agents: Agents) -> list[tuple[str | None, Any]]:
    """Each with the name that it was given, if any."""
    if isinstance(agents, Mapping):
        return [(str(label), agent) for label, agent in agents.items()]
    if isinstance(agents, str) or not hasattr(agents, "__iter__"):
        raise InvalidInputError(f"agents is a list of agents, or a dict of them by name, not {agents!r}")
    return [(None, agent) for agent in agents]


def game_for(game: str | Game, seats: int | None, parameters: Mapping[str, Any]) -> Game:
    """The number of players follows `seats` in a game, given by name, where it can vary and is not set.

    A preset sets it by having another number than the game's default.
    """
    given = fold_keys(parameters)
    if isinstance(game, str) and seats is not None and "players" not in given:
        preset = make_game(game, variant=given.get("variant"))
        if "players" in preset.parameters() and seats != preset.players == make_game(game).players:
            given["players"] = seats
    return make_game(game, **given)


def play_games(
    game: Game,
    agents: Sequence[Agent],
    games: int,
    seed: int,
    seatings: Array | None = None,
    *,
    threads: int = 1,
    progress: Callable[[int], None] | None = None,
) -> Iterator[GameRecords]:
    """A match's games, some hundreds at a time. `seatings` is a table of `petri.evaluation.seating`."""
    threads = check_count("threads", threads, 1, MAX_THREADS)
    if len(agents) not in (game.players, game.num_teams):
        teams = f" in {game.num_teams} teams" * (game.num_teams < game.players)
        raise InvalidInputError(
            f"this game of {game.name} has {game.players} seats{teams}, but there are {len(agents)} agents"
        )
    for agent in agents:
        agent.check(game)
    # Any rotation that could repeat a game seats a twin in the first agent's place, so only its twins need parting.
    agents = [agents[0], *(apart_from(agent, agents[0], index) for index, agent in enumerate(agents[1:], 1))]
    if seatings is None:
        seatings = usual_seatings(game, len(agents), seed)
    seeds = round_seeds(game, seed, math.ceil(games / len(agents)))
    rngs = [generators(seed, games, stream=3 + index) for index in range(len(agents))]
    at_once = max(1, min(_GAMES_AT_ONCE, _BYTES_AT_ONCE // game.state_dtype.itemsize))
    for first in range(0, games, at_once):
        numbers = np.arange(first, min(first + at_once, games))
        seats, own = seatings[numbers % len(seatings)], [rng[numbers] for rng in rngs]
        yield _play(game, agents, seeds[numbers // len(agents)], seats, own, threads, progress)


def _play(
    game: Game,
    agents: Sequence[Agent],
    seeds: Array,
    seats: Array,
    rngs: list[Array],
    threads: int,
    progress: Callable[[int], None] | None,
) -> GameRecords:
    states, running = game.start(seeds), len(seeds)
    moved, actions, answers = [], [], defaultdict[int, list[Answer]](list)
    while running:
        for index, agent in enumerate(agents):
            which = np.flatnonzero((states["status"] == RUNNING) & (states["player"] % len(agents) == seats[:, index]))
            if len(which):
                moves = np.asarray(agent.choose_on_threads(game, states, which, rngs[index], threads))
                play_checked(game, states, which, moves, agent.name)
                moved.append(which)
                actions.append(moves.astype(np.int32))
                if model := language_agent_in(agent):
                    for place, answer in model.answers.items():
                        answers[place].append(answer)
        before, running = running, int((states["status"] == RUNNING).sum())
        if progress:
            progress(before - running)
    teams = game.num_teams if game.num_teams < game.players else 0
    openings = game.board_numbers(states) if game.openings else NO_OPENING
    return GameRecords.pack(
        seeds, seats, *game.results(states), _by_game(len(seeds), moved, actions), teams, dict(answers), openings
    )


def _by_game(games: int, moved: list[Array], actions: list[Array]) -> list[Array]:
    """Each game's actions, from the games that moved in each call and what they played."""
    owners, played = (np.concatenate([np.zeros(0, np.int32), *calls]) for calls in (moved, actions))
    return np.split(played[np.argsort(owners, kind="stable")], np.cumsum(np.bincount(owners, minlength=games))[:-1])
