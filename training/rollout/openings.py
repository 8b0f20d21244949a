"""Where training games begin and how long they last, so that most moves are made where games are decided."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, cast

import numpy as np
from pydantic import Field

from petri.agents.base import Agent
from petri.agents.loading import load_agent
from petri.compiled.record import Array
from petri.compiled.rng import SEED_BITS, generators
from petri.core.game import ChooseBoards, Game
from petri.files.schema import Count, Model, Natural
from petri.search.planning import begin_turns

from ..checkpoint import load_generator
from ..config import Share
from . import episodes
from .episodes import Episode

_KEPT = 0.05
"""The share of the opening positions that go into the archive."""
_DRAWS = 12
"""The setups among which an even one is looked for."""


class Openings(Model):
    archived: Share = 0.7
    """The share of the games that begin from a position of an earlier game."""
    steps: Count = 100
    """Such a position is within so many steps of the start."""
    capacity: Annotated[Count, Field(le=100_000)] = 4096
    perturbed: Share = 0.2
    """The share of the games in which `careful` plays the first turn from there."""
    lopsided: Share = 1.0
    """A setup that the network values beyond this, for either side, gives way to another. 1 takes every setup."""
    horizon: Natural = 0
    """The step at which a game is cut short, and valued by the network. 0 is never."""
    played_out: Share = 0.1
    """The share of the games that pass the horizon, so that the network keeps learning the end."""


class StartStates:
    """The latest opening positions of one setup, whoever played them: the learner, the league or an attacker."""

    choose_boards: ChooseBoards | None = None
    """For the games that begin at the start. One from the archive stays on its board."""

    def __init__(self, settings: Openings, game: Game, setup: int, seed: int, judge: Agent) -> None:
        self._settings, self._game, self._setup, self._judge = settings, game, setup, judge
        self._generator, self._careful = np.random.default_rng([seed, 1]), load_agent("careful", 0)
        self._kept: list[Episode] = []
        self._seeks_even = settings.lopsided < 1 and _draws_its_setup(game)

    def offer(self, states: Array, played: Callable[[Array], Array]) -> None:
        """Keep a few of these positions, to which the episodes `played(games)` led."""
        early = (states["steps"] > 0) & (states["steps"] <= self._settings.steps)
        drawn = np.flatnonzero(early & (self._generator.random(len(states)) < _KEPT))
        for episode in played(drawn[begin_turns(self._game, states, drawn)]):
            self._kept.append(Episode(self._setup, episode.seed, episode.actions[:]))
        del self._kept[: -self._settings.capacity]

    def are_cut(self, states: Array) -> Array:
        if not self._settings.horizon:
            return np.zeros(len(states), np.bool_)
        draws = self._generator.random(len(states))
        cut: Array = (states["steps"] == self._settings.horizon) & (draws >= self._settings.played_out)
        return cut

    def begin(self, count: int) -> tuple[Array, list[Episode]]:
        """New games, and the episodes that lead to them."""
        game, settings, random = self._game, self._settings, self._generator
        seeds = random.integers(2**SEED_BITS, size=count)
        archived = random.random(count) < settings.archived * bool(self._kept)
        seeds[~archived] = game.chosen_seeds(self.choose_boards, seeds[~archived])
        if self._seeks_even and not archived.all():
            seeds[~archived] = self._even(seeds[~archived])
        begun = [Episode(self._setup, seed) for seed in seeds.tolist()]
        for row in np.flatnonzero(archived):
            kept = self._kept[random.integers(len(self._kept))]
            begun[row] = Episode(self._setup, kept.seed, kept.actions[:])
        states, lengths = game.start([it.seed for it in begun]), np.array([len(it.actions) for it in begun])
        game.play(states, np.repeat(np.arange(count), lengths), episodes.actions_of(begun, 0 * lengths, lengths))

        unperturbed, rngs = states.copy(), random.integers(2**63, size=(count, 1), dtype=np.uint64)
        rows = np.flatnonzero(random.random(count) < settings.perturbed)
        while len(rows):
            game.play(states, rows, moves := self._careful.choose(game, states, rows, rngs))
            for moved, move in zip(rows.tolist(), moves.tolist(), strict=True):
                begun[moved].actions.append(move)
            rows = rows[~begin_turns(game, states, rows)]
        for row in np.flatnonzero(states["status"]):
            states[row] = unperturbed[row]
            del begun[row].actions[lengths[row] :]
        return states, begun

    def _even(self, seeds: Array) -> Array:
        """Each seed, or the first of some others whose setup is not lopsided, or else the most even of them."""
        game, others = self._game, self._generator.integers(2**SEED_BITS, size=len(seeds) * (_DRAWS - 1))
        drawn = np.concatenate([seeds, game.chosen_seeds(self.choose_boards, others)])
        values = self._judge.values(game, game.start(drawn), np.arange(len(drawn)), generators(0, len(drawn)))
        leans = np.abs(cast(Array, values)).clip(self._settings.lopsided).reshape(_DRAWS, -1)
        even: Array = drawn.reshape(_DRAWS, -1)[leans.argmin(axis=0), np.arange(len(seeds))]
        return even

    def state_dict(self) -> dict[str, Any]:
        lengths = np.array([len(episode.actions) for episode in self._kept], np.int64)
        return episodes.pack(self._kept, lengths) | {"generator": self._generator.bit_generator.state}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        load_generator(self._generator, state["generator"])
        self._kept = episodes.unpack(self._game, self._setup, state, state["seeds"].size)
        if episodes.running_lengths(self._game, self._kept) != [len(it.actions) for it in self._kept]:
            raise ValueError("a start state is that of a finished game")


def _draws_its_setup(game: Game) -> bool:
    first, *others = map(game.position, game.start(range(_DRAWS))[:, None])
    return any(other != first for other in others)
