"""Many games stepped by one call."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from petri import kernels
from petri.aec import forfeits
from petri.agents import Agent
from petri.errors import InvalidInputError, OutOfOrderError
from petri.game import Game
from petri.loading import load_agent
from petri.record import Array
from petri.registry import make_game
from petri.rng import check_seed, generators, spawn
from petri.threads import MAX_THREADS, run_slices

_GAMES_PER_THREAD = 64
"""With fewer, handing work to another thread takes longer than doing it."""


class Step(NamedTuple):
    """What `Batch.reset` and `Batch.step` return.

    Where a game ended, the first three fields show its successor, and the rest tell of the game that ended.
    """

    observation: Array
    """(num_envs, ...), for the player to move."""
    action_mask: Array
    """(num_envs, actions) int8."""
    player: Array
    """(num_envs,) int64: the seat to move."""
    rewards: Array
    """(num_envs, players) float32: what the step paid to every seat."""
    scores: Array
    """(num_envs, players) int32, after the step."""
    terminated: Array
    """(num_envs,) bool."""
    truncated: Array
    """(num_envs,) bool."""
    illegal: Array
    """(num_envs,) bool: the game was forfeited, under `illegal_action="lose"`."""
    final_observation: Array
    """(truncated.sum(), ...): the last observation of each truncated game, in order, for the seat next to move."""


def check_count(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise InvalidInputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


class Batch:
    """`num_envs` games in step with each other. A game that ends restarts in the same step.

    Args:
        game: a game's name, or a Game.
        num_envs: how many games.
        seed: decides every game, and the moves of `sample`, whatever the number of threads.
        threads: how many threads share the work. A small batch uses fewer.
        copy: if False, every step overwrites the arrays that the last one returned.
        observation, illegal_action, **parameters: as for `Env`.
    """

    def __init__(
        self,
        game: str | Game,
        /,
        num_envs: int,
        seed: int | None = None,
        threads: int = 1,
        *,
        copy: bool = True,
        observation: str | None = None,
        illegal_action: str = "raise",
        **parameters: Any,
    ) -> None:
        self.game = make_game(game, **parameters)
        self.view = self.game.view(observation)
        self.num_envs = check_count("num_envs", num_envs, 1, 2**31)
        self.game.check_memory(self.num_envs, 2 * self.view.nbytes + self.game.num_actions)
        self._threads = min(check_count("threads", threads, 1, MAX_THREADS), self.num_envs)
        self._copy = copy
        self._forfeit = forfeits(illegal_action)
        self._seed: int | None = check_seed(seed)
        self._states: Array | None = None
        self._prepare()

    def _prepare(self) -> None:
        """Make all that a pickle leaves out."""
        self._all = np.arange(self.num_envs)
        self._agents: dict[str, Agent] = {}
        self._buffers = None if self._copy else self._new_buffers()
        self._last_views = np.zeros((self.num_envs, *self.view.shape), self.view.dtype)  # Untouched pages are free.

    def __getstate__(self) -> dict[str, Any]:
        made = ("_all", "_agents", "_buffers", "_last_views")
        return {key: value for key, value in vars(self).items() if key not in made}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        if self._states is not None:
            self._states = self._states.view(self.game.state_dtype)
        self._prepare()

    def __repr__(self) -> str:
        return f"<batch of {self.num_envs} games of {self.game.name}>"

    @property
    def states(self) -> Array:
        """The games' live states, for agents and trainers."""
        if self._states is None:
            raise OutOfOrderError("call reset() first")
        return self._states

    @property
    def seeds(self) -> Array:
        """The seed of each game in progress. `env.reset(seed=...)` with it starts the same game."""
        return self.states["seed"].copy()

    def _new_buffers(self) -> tuple[Array, ...]:
        games, game = self.num_envs, self.game
        return (
            np.empty((games, *self.view.shape), self.view.dtype),
            np.empty((games, game.num_actions), np.int8),
            np.empty(games, np.int64),
            np.empty((games, game.players), np.float32),
            np.empty((games, game.players), np.int32),
            np.empty((3, games), np.bool_),
        )

    def _run(self, work: Any, games_per_thread: int = _GAMES_PER_THREAD) -> list[Any]:
        return run_slices(work, self.num_envs, min(self._threads, self.num_envs // games_per_thread))

    def reset(self, seed: int | None = None) -> Step:
        """Start new games. Without a seed, the first call uses the batch's, and later calls go on from it."""
        if seed is None:
            seed = self._seed if self._states is None else int(spawn(self._seed, 1, stream=2)[0])
        self._seed = check_seed(seed)
        self._states = self.game.start(spawn(self._seed, self.num_envs))
        self._rngs = generators(self._seed, self.num_envs)
        views, masks, players, rewards, scores, flags = self._buffers or self._new_buffers()
        views[:], masks[:] = self.game.observe(self.view, self._states, self._all)
        rewards[:], scores[:] = self.game.results(self._states)
        players[:] = self._states["player"]
        flags[:] = False
        return Step(views, masks, players, rewards, scores, flags[0], flags[1], flags[2], self._last_views[:0])

    def step(self, actions: Any) -> Step:
        """Take one action in each game. If any is refused, ValueError says why and no game changes."""
        game, states, moves = self.game, self.states, self._checked(actions)
        buffers = self._buffers or self._new_buffers()
        step = game.kernel(kernels.step_games, self.view.write)

        def work(first: int, stop: int) -> Any:
            return step(game.boards, states, moves, *buffers, self._last_views, first, stop, game.scratch())

        truncations = sum(self._run(work))
        views, masks, players, rewards, scores, flags = buffers
        last_views = self._last_views[flags[1]] if truncations else self._last_views[:0]
        return Step(views, masks, players, rewards, scores, flags[0], flags[1], flags[2], last_views)

    def _checked(self, actions: Any) -> Array:
        game, states = self.game, self.states
        try:
            given = np.asarray(actions)
        except (ValueError, TypeError) as error:
            raise InvalidInputError(f"actions must be an array of {self.num_envs} integers: {error}") from None
        if given.dtype.kind not in "iu" or given.shape != (self.num_envs,):
            raise InvalidInputError(
                f"actions must be integers of shape ({self.num_envs},), not {given.dtype} of shape {given.shape}"
            )
        moves = given.astype(np.int64)  # A copy, which nothing can change after it is checked.
        refused = game.kernel(kernels.first_refused)(game.boards, states, moves, game.num_actions, self._forfeit)
        if refused >= 0:
            raise game.refusal(states[refused : refused + 1], int(given[refused]), f"game {refused}: ")
        return moves

    def sample(self, agent: str | Agent = "random") -> Array:
        """An agent's move in every game. It takes whatever `load_agent` does, and leaves the games as they are."""
        states = self.states
        if isinstance(agent, str) and agent not in self._agents:
            self._agents[agent] = load_agent(agent)
        player = self._agents[agent] if isinstance(agent, str) else load_agent(agent)
        player.check(self.game)

        def work(first: int, stop: int) -> Array:
            return player.choose(self.game, states, self._all[first:stop], self._rngs)

        if self._threads == 1 or not player.thread_safe:
            return work(0, self.num_envs)
        return np.concatenate(self._run(work))

    def observe(self, seat: int) -> dict[str, Array]:
        """One seat's `observation` and `action_mask` in every game, as new arrays, whoever is to move."""
        seat = check_count("seat", seat, 0, self.game.players - 1)
        views, masks = self.game.observe(self.view, self.states, self._all, seat)
        return {"observation": views, "action_mask": masks}

    def state(self) -> Array:
        """Everything in every game, hidden cards too, from the side of seat 0."""
        return self.game.observe(self.game.full_view(self.view), self.states, self._all, 0)[0]

    def position(self, index: int) -> dict[str, Any]:
        """One game as a JSON-ready dict."""
        index = check_count("index", index, 0, self.num_envs - 1)
        return self.game.position(self.states[index : index + 1])
