"""Replay buffers. They keep seeds and actions, a few bytes a move, and play the games again for each sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from petri.compiled.record import Array
from petri.core.checks import check_count
from petri.core.game import Game
from petri.errors import InvalidInputError, OutOfOrderError

from ..agents.network import NetworkAgent
from ..checkpoint import checked, load_generator
from ..networks.encoder import Encoder
from ..networks.inputs import Inputs
from . import episodes
from .targets import Targets
from .transitions import ENDED, PENDING, Transitions

MAX_CAPACITY = 100_000_000
MAX_N_STEP = 4096


@dataclass(frozen=True)
class Sample(Targets):
    """N moves from a buffer."""

    inputs: Inputs
    """What the mover saw."""
    actions: Array
    """(N,) int64: action numbers."""
    rewards: Array
    """(N,) float32: all that the mover was paid until its next move, or the end of the game."""
    done: Array
    """(N,) bool: whether the game ended first."""
    next_inputs: Inputs
    """What the same seat saw at its next move. Where `done`, it repeats `inputs`."""
    discounts: Array
    """(N,) float32: the weight of that position's value in the return: 0 where `done`, else a power of `gamma`."""
    episodes: Array
    steps: Array
    games: tuple[Game, ...]
    """As in `Transitions`."""

    @property
    def chosen(self) -> Array:
        """(N,): the moves made, as indices into the legal moves of `inputs`."""
        return self.inputs.find(self.actions)


class ReplayBuffer:
    """The latest `capacity` moves. Samples are read as the network of `agent` reads positions.

    With `n_step`, a sample's next move is so many of the seat's own moves on, or else its last in the rollout, and the
    rewards on the way are discounted by `gamma`.
    """

    def __init__(self, agent: NetworkAgent, capacity: int, seed: int, *, n_step: int = 1, gamma: float = 1.0) -> None:
        if agent.remembers:
            raise InvalidInputError(
                "a replay buffer holds single positions, so it needs network.stack of 1, and no memory"
            )
        self.capacity, self._added = check_count("capacity", capacity, 1, MAX_CAPACITY), 0
        self._n_step, self._gamma = check_count("n_step", n_step, 1, MAX_N_STEP), gamma
        self._encoders = [Encoder(game, agent.policy.config) for game in agent.trained_for]
        self._generator = np.random.default_rng([seed, capacity])
        self._episodes = np.full(capacity, None, object)
        self._steps, self._next_steps, self._actions = (np.zeros(capacity, np.int64) for _ in range(3))
        self._rewards, self._discounts = np.zeros(capacity, np.float32), np.zeros(capacity, np.float32)
        self._loaded: list[episodes.Episode] = []
        """From a checkpoint, until the next rollout shows which of them go on."""

    def __len__(self) -> int:
        return min(self._added, self.capacity)

    def _slots(self, count: int) -> Array:
        """Where each of the next moves goes. One past the capacity is dropped."""
        return (self._added + np.arange(count)) % self.capacity

    def add(self, rollout: Transitions, rows: Array | None = None) -> None:
        """Keep a rollout's ready moves, or only those of them that are among `rows`."""
        if self._loaded:
            episodes.rejoin(self._loaded, rollout.episodes.tolist(), self._episodes[: len(self)])
            self._loaded = []
        rows = rollout.ready if rows is None else np.intersect1d(rollout.ready, rows)
        slots, self._added = self._slots(len(rows)), self._added + len(rows)
        rows, slots = rows[slots < self.capacity], slots[slots < self.capacity]
        self._episodes[slots], self._steps[slots] = rollout.episodes[rows], rollout.steps[rows]
        later, self._rewards[slots], self._discounts[slots] = self._followed(rollout, rows)
        self._next_steps[slots] = rollout.steps[np.where(later == ENDED, rows, later)]
        self._actions[slots] = rollout.actions[rows]

    def _followed(self, rollout: Transitions, rows: Array) -> tuple[Array, Array, Array]:
        """The row that each leads to, or ENDED; the rewards on the way; and the discount at the end of it."""
        later, rewards, discounts = rows.copy(), np.zeros(len(rows)), np.ones(len(rows))
        going = np.arange(len(rows))
        for _ in range(self._n_step):
            rewards[going] += discounts[going] * rollout.rewards[later[going]]
            discounts[going] *= self._gamma
            later[going] = rollout.successors[later[going]]
            if not len(going := going[(later[going] != ENDED) & (rollout.successors[later[going]] != PENDING)]):
                break
        return later, rewards, discounts * (later != ENDED)

    def sample(self, count: int, *, successors: bool = True) -> Sample:
        """Moves drawn evenly, with replacement. Without `successors`, `next_inputs` only repeats `inputs`."""
        if not len(self):
            raise OutOfOrderError("the buffer is empty; add a rollout first")
        drawn = self._generator.integers(len(self), size=count)
        setups = np.array([episode.setup for episode in self._episodes[drawn].tolist()])
        present = np.bincount(setups).nonzero()[0].tolist()
        parts = [self._encode(setup, drawn[setups == setup], successors) for setup in present]
        now, later = ([part[moment] for part in parts] for moment in (0, -1))
        slots = drawn[np.argsort(setups, kind="stable")]
        done = self._next_steps[slots] == self._steps[slots]
        origins = self._episodes[slots], self._steps[slots], tuple(encoder.game for encoder in self._encoders)
        own = self._actions[slots], self._rewards[slots], done, Inputs.join(later), self._discounts[slots]
        return Sample(Inputs.join(now), *own, *origins)

    def _encode(self, setup: int, slots: Array, successors: bool) -> list[Inputs]:
        encode, games, rows = self._encoders[setup], self._episodes[slots].tolist(), np.arange(len(slots))
        states, inputs = encode.game.start([episode.seed for episode in games]), []
        for stops in (self._steps[slots], self._next_steps[slots])[: 1 + successors]:
            firsts = states["steps"].copy()
            encode.game.play(states, np.repeat(rows, stops - firsts), episodes.actions_of(games, firsts, stops))
            inputs.append(encode(states, rows))
        return inputs

    def state_dict(self) -> dict[str, Any]:
        filled = slice(len(self))
        games = sorted(dict.fromkeys(self._episodes[filled].tolist()), key=lambda episode: episode.setup)
        numbers = {episode: number for number, episode in enumerate(games)}
        owners = np.array([numbers[episode] for episode in self._episodes[filled]], np.int64)
        lengths, setups = np.array([(len(it.actions), it.setup) for it in games], np.int64).reshape(-1, 2).T
        by_setup = [
            episodes.pack([episode for episode in games if episode.setup == setup], lengths[setups == setup])
            for setup in range(len(self._encoders))
        ]
        columns = ("steps", "next_steps", "actions", "rewards", "discounts")
        rows = {name: getattr(self, f"_{name}")[filled] for name in columns}
        generator = self._generator.bit_generator.state
        return {"added": self._added, "generator": generator, "games": by_setup, "owners": owners, **rows}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._added, games = check_count("added", state["added"], 0, 2**62), []
        running: list[int] = []
        load_generator(self._generator, state["generator"])
        for setup, (encoder, saved) in enumerate(zip(self._encoders, state["games"], strict=True)):
            games += (own := episodes.unpack(encoder.game, setup, saved, saved["seeds"].size))
            running += episodes.running_lengths(encoder.game, own)
        filled, shape, last_action = slice(len(self)), (len(self),), self._encoders[0].game.num_actions - 1
        owners = checked(state, "owners", np.int64, shape, 0, len(games) - 1)
        self._episodes[filled], lengths = np.array(games, object)[owners], np.array(running, np.int64)[owners]
        self._loaded = games
        self._next_steps[filled] = checked(state, "next_steps", np.int64, shape, 0, lengths)
        self._steps[filled] = checked(state, "steps", np.int64, shape, 0, self._next_steps[filled])
        self._actions[filled] = checked(state, "actions", np.int64, shape, 0, last_action)
        self._rewards[filled] = checked(state, "rewards", np.float32, shape)
        one_step = np.float32(self._gamma) * (self._next_steps[filled] != self._steps[filled])  # As 0.2 stored them.
        self._discounts[filled] = checked({"discounts": one_step, **state}, "discounts", np.float32, shape)


class Reservoir(ReplayBuffer):
    """An even sample of all the moves that were ever added (Vitter, 1985)."""

    def _slots(self, count: int) -> Array:
        seen = self._added + np.arange(count)
        return np.where(seen < self.capacity, seen, self._generator.integers(seen + 1))
