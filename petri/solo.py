"""Games in which a learner holds one seat and an agent holds the others: the core of the single-agent front ends."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from petri.aec import forfeits
from petri.agents.loading import load_agent
from petri.compiled.jit import bind
from petri.compiled.record import Array
from petri.core import kernels
from petri.core.checks import check_count, checked_actions, play_checked
from petri.core.game import Game
from petri.core.registry import make_game
from petri.core.rewards import check_weight, margins
from petri.core.rules import FORFEITED, RUNNING, TRUNCATED
from petri.errors import InvalidInputError, OutOfOrderError, choose

_DEALS = 100
"""How many games in a row may end before the learner's first move."""
_STREAM = np.uint64(0x5851F42D4C957F2D)
"""Parts the opponent's random numbers from the game's."""


class Outcome(NamedTuple):
    """What the learner's move and the replies to it came to, in each game."""

    rewards: Array
    terminated: Array
    truncated: Array


class Solo:
    """Between calls, the learner is to move in every running game. A game's seed decides its seat and the replies.

    Args:
        game: a game's name, or a Game.
        num_envs: how many games.
        opponent: whatever `load_agent` takes.
        seat: the learner's, or "random" for a new one in each game.
        trust: for `load_agent`.
        illegal_action, observation, dense_reward, **parameters: as for `Env`, but an illegal move loses by default.
    """

    def __init__(
        self,
        game: str | Game,
        num_envs: int,
        *,
        opponent: Any = "heuristic",
        seat: int | str = "random",
        trust: bool = False,
        illegal_action: str = "lose",
        observation: str | None = None,
        dense_reward: float = 0.0,
        **parameters: Any,
    ) -> None:
        self.game = make_game(game, **parameters)
        self.view = self.game.view(observation)
        self.num_envs = check_count("num_envs", num_envs, 1, 2**31)
        self.game.check_memory(self.num_envs, self.view.nbytes + self.game.num_actions)
        if isinstance(seat, str):
            choose("seat", seat, ["random"])
        self._seat = None if isinstance(seat, str) else check_count("seat", seat, 0, self.game.players - 1)
        self._opponent = load_agent(opponent, 0, trust=trust)
        self._opponent.check(self.game)
        self._forfeit, self._dense, self._warned = forfeits(illegal_action), check_weight(dense_reward), False
        self._all = np.arange(self.num_envs)
        self._states: Array | None = None
        self.seats = np.zeros(self.num_envs, np.int64)
        self.rngs = np.zeros((self.num_envs, 1), np.uint64)

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        if self._states is not None:
            self._states = self.game.unpickled(self._states)

    @property
    def states(self) -> Array:
        if self._states is None:
            raise OutOfOrderError("call reset() first")
        return self._states

    def start(self, seeds: Any, position: Any = None) -> None:
        """Begin every game anew, from a position if there is one. Where that is refused, nothing changes."""
        states, seats, rngs = np.zeros(self.num_envs, self.game.state_dtype), self.seats.copy(), self.rngs.copy()
        self._deal(states, seats, rngs, self._all, np.asarray(seeds, np.int64), position)
        self._states, self.seats, self.rngs = states, seats, rngs

    def adopt(self, states: Array, rngs: Array) -> None:
        """Go on from running games, with the learner in each mover's seat. `rngs` are the opponent's."""
        self._states, self.seats, self.rngs = states, states["player"].astype(np.int64), rngs

    def restart(self, which: Array) -> None:
        """Follow these games with new ones."""
        self._deal(self.states, self.seats, self.rngs, which, _following(self.states["seed"][which]), None)

    def _deal(self, states: Array, seats: Array, rngs: Array, which: Array, seeds: Array, position: Any) -> None:
        for _ in range(_DEALS):
            states[which] = self.game.start(seeds)
            for index in which if position is not None else ():
                self.game.restore(states[index : index + 1], position)
            seats[which] = _following(seeds) % self.game.players if self._seat is None else self._seat
            rngs[which, 0] = seeds.astype(np.uint64) ^ _STREAM
            self._reply(states, seats, rngs)
            missed = states["status"][which] != RUNNING
            if not missed.any():
                return
            which, seeds = which[missed], _following(seeds[missed])
        raise InvalidInputError(f"{_DEALS} games in a row ended before the learner's first move; choose another seat")

    def _reply(self, states: Array, seats: Array, rngs: Array) -> None:
        while len(which := np.flatnonzero((states["status"] == RUNNING) & (states["player"] != seats))):
            moves = self._opponent.choose(self.game, states, which, rngs)
            play_checked(self.game, states, which, moves, self._opponent.name)

    def step(self, actions: Any) -> Outcome:
        """The learner is paid whoever ends the game. Games that end stay as they are until `restart`."""
        game, states, own = self.game, self.states, (self._all, self.seats)
        if states["status"].any():
            raise OutOfOrderError("the game is over; call reset()")
        moves = checked_actions(game, states, actions, self._forfeit)
        before = margins(game.results(states)[1])[own] if self._dense else 0.0
        game.play(states, self._all, moves)
        self._reply(states, self.seats, self.rngs)
        rewards, scores = game.results(states)
        status = states["status"]
        if not self._warned and (status == FORFEITED).any():
            self._warned = True
            warnings.warn(
                "an illegal action lost a game. Choose by info['action_mask'] or action_masks(), "
                "or pass illegal_action='raise' to hear why",
                stacklevel=3,
            )
        paid = rewards[own] + (self._dense * (margins(scores)[own] - before) if self._dense else 0.0)
        return Outcome(paid, (status != RUNNING) & (status != TRUNCATED), status == TRUNCATED)

    def observe(self, which: Array | None = None) -> tuple[Array, dict[str, Array]]:
        """The learner's observations, and its `action_mask`, `score`, `seat` and `illegal`, all as new arrays."""
        game, states, which = self.game, self.states, self._all if which is None else which
        if states["status"][which].any():  # In a finished game the learner need not be the mover.
            each = [game.observe(self.view, states, which[[row]], int(self.seats[at])) for row, at in enumerate(which)]
            views, masks = map(np.concatenate, zip(*each, strict=True))
        else:
            views, masks = game.observe(self.view, states, which)
        return views, {
            "action_mask": masks,
            "score": game.results(states)[1][which, self.seats[which]].astype(np.int64),
            "seat": self.seats[which],
            "illegal": (states["status"][which] == FORFEITED).astype(np.int64),
        }


def _following(seeds: Array) -> Array:
    return np.array([bind(kernels.following_seed)(seed) for seed in seeds.tolist()], np.int64)


def one_info(infos: dict[str, Array], row: int) -> dict[str, Any]:
    """One game's part of what `Solo.observe` gives."""
    return {key: values[row] if values.ndim > 1 else int(values[row]) for key, values in infos.items()}
