"""What every agent offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from petri.aec import Env
from petri.compiled.record import Array
from petri.compiled.rng import check_seed, generators
from petri.compiled.threads import run_slices
from petri.core import kernels
from petri.core.game import ONLY_GAME, Game
from petri.core.rules import RUNNING
from petri.errors import InvalidInputError, OutOfOrderError


def running_env(env: Any) -> Env:
    """The Petri environment inside any wrappers, in which somebody must be to move."""
    if type(env) is not Env:
        inner = getattr(env, "unwrapped", env)
        if not isinstance(inner := getattr(inner, "aec", inner), Env):
            raise InvalidInputError(f"an agent needs a Petri environment, not {type(env).__name__}")
        env = inner
    if env.status != RUNNING:
        raise OutOfOrderError("nobody is to move: no game is running; call reset()")
    found: Env = env
    return found


class Agent(ABC):
    """Chooses moves from what the player to move may see."""

    thread_safe = False
    """Whether `choose` may run on several threads at once, for different games."""
    remembers = False
    """Whether its moves depend on the positions in which it moved earlier in the same game."""

    def __init__(self, name: str, seed: int | None = None) -> None:
        self.name = name
        self._rngs = generators(check_seed(seed), 1)

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    def check(self, game: Game) -> None:
        """Raise InvalidInputError if the agent cannot play this game."""

    @abstractmethod
    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        """A legal int64 action for each of the running games `states[which]`. Game `g` draws from `rngs[g]`."""

    def probabilities(self, game: Game, states: Array, which: Array) -> Array | None:
        """(len(which), actions): how likely `choose` is to take each action. None if the agent cannot say exactly."""
        return None

    def values(self, game: Game, states: Array, which: Array, rngs: Array) -> Array | None:
        """(len(which),): the reward that it expects for the player to move. None if the agent has no opinion."""
        return None

    def choose_on_threads(self, game: Game, states: Array, which: Array, rngs: Array, threads: int) -> Array:
        """`choose`, with the games shared among threads if the agent allows it."""
        if threads == 1 or not self.thread_safe:
            return self.choose(game, states, which, rngs)

        def choose(first: int, stop: int) -> Array:
            return self.choose(game, states, which[first:stop], rngs)

        return np.concatenate(run_slices(choose, len(which), min(threads, len(which))))

    def act(self, env: Any) -> int:
        """The move for the player to move in a Petri environment, wrapped or not."""
        inner = running_env(env)
        self.check(inner.game)
        return int(self.choose(inner.game, inner.states, ONLY_GAME, self._rngs)[0])


def static_values(game: Game, states: Array, which: Array, rngs: Array) -> Array:
    """`Agent.values` by the game's own estimate, which search uses at its leaves."""
    values = np.empty((len(which), game.players))
    estimate = game.kernel(kernels.estimate_values, game.know_how)
    estimate(game.boards, states[which], which, rngs, game.scratch(), values)
    own: Array = values[np.arange(len(which)), states["player"][which]]
    return own
