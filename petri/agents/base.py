"""What every agent offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from petri.aec import Env, whole_action
from petri.agents.probabilities import of_policy
from petri.compiled.record import Array
from petri.compiled.rng import check_seed, generators
from petri.compiled.threads import run_slices
from petri.core import determinization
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
    game.kernel(determinization.estimate, game.know_how)(
        game.boards, states[which], which, rngs, game.scratch(), values
    )
    own: Array = values[np.arange(len(which)), states["player"][which]]
    return own


class CompiledAgent(Agent):
    """Plays by a kernel of `petri.agents.builtin`."""

    thread_safe = True

    def __init__(self, policy: Callable[..., None], seed: int | None = None) -> None:
        super().__init__(policy.__name__, seed)
        self._policy = policy
        self._last: tuple[Game, Callable[..., None], tuple[Array, Array, Array]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": None}

    def act(self, env: Any) -> int:
        """The same as `choose`, with the kernel and the scratch kept, since making them takes longer than a move."""
        inner = running_env(env)
        game = inner.game
        if self._last is None or self._last[0] is not game:
            scratch = np.empty(1, np.int64), game.scratch(), np.empty(game.num_actions)
            self._last = game, game.kernel(self._policy, game.know_how), scratch
        _, policy, scratch = self._last
        policy(game.boards, inner.states, ONLY_GAME, self._rngs, *scratch)
        move: int = scratch[0].item()
        return move

    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        moves = np.empty(len(which), np.int64)
        policy = game.kernel(self._policy, game.know_how)
        policy(game.boards, states, which, rngs, moves, game.scratch(), np.empty(game.num_actions))
        return moves

    def probabilities(self, game: Game, states: Array, which: Array) -> Array | None:
        return of_policy(self._policy, game, states, which)

    def values(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        return static_values(game, states, which, rngs)


class UserAgent(Agent):
    """Lets any object with `act(env)` play in batches, matches and training. It gets a copy of each game."""

    def __init__(self, name: str, player: Any) -> None:
        super().__init__(name, 0)
        self._player = player
        self._env: Env | None = None

    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        if self._env is None or self._env.game is not game:
            self._env = Env(game, observation=getattr(self._player, "observation", None))
        moves = np.empty(len(which), np.int64)
        for row, index in enumerate(which):
            self._env.adopt(states[index : index + 1].copy())
            action = whole_action(self._player.act(self._env))
            if action not in game.legal_actions(states, index):
                raise game.refusal(states[index : index + 1], action, f"{self.name}: ")
            moves[row] = action
        return moves
