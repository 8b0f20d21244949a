"""What is timed. In every workload a step is: choose a legal action, take it, produce the observation and mask.

A workload is a function that plays a little and returns the number of steps. It is warm when it is handed over.
"""

import importlib
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from petri.aec import Env
from petri.agents.loading import load_agent
from petri.batch import Batch
from petri.compiled.record import Array
from petri.compiled.rng import generators
from petri.core.game import Game

_WARM_STEPS = 1000
"""Several games long, so that a batch's games are spread over all their phases."""


@dataclass(frozen=True)
class Workload:
    play: Callable[[], int]
    bytes_per_step: int
    """Of one observation and one mask."""


def _aec_loop(env: Any, choose: Callable[[Array], int]) -> Workload:
    env.reset(seed=0)
    size = sum(array.nbytes for array in env.last()[0].values())

    def play() -> int:
        for _ in range(100):
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.reset()
                observation = env.last()[0]
            env.step(choose(observation["action_mask"]))
        return 100

    play()
    return Workload(play, size)


def petri_aec(game: Game, view: str) -> Workload:
    env, careful = Env(game, observation=view), load_agent("careful", 0)
    return _aec_loop(env, lambda _: careful.act(env))


def pettingzoo_aec(name: str) -> Workload:
    draw = random.Random(0).randrange

    def choose(mask: Array) -> int:
        legal = mask.nonzero()[0]
        return int(legal[draw(len(legal))])

    return _aec_loop(importlib.import_module(f"pettingzoo.classic.{name}").env(), choose)


def petri_batch(game: Game, view: str, size: int, threads: int, copy: bool, seed: int = 0) -> Workload:
    batch = Batch(game, size, seed, threads, copy=copy, observation=view)
    batch.reset()
    spread(batch)
    rounds = max(1, 4096 // size)

    def play() -> int:
        for _ in range(rounds):
            batch.step("careful")
        return rounds * size

    play()
    return Workload(play, batch.view.nbytes + game.num_actions)


def spread(batch: Batch) -> None:
    """Put each game at a moment drawn evenly from long careful play. This skips the observations, to be quick."""
    game, generator, careful = batch.game, np.random.default_rng(0), load_agent("careful")
    states, rngs = batch.states.copy(), generators(0, batch.num_envs)
    every = np.arange(len(states))
    waits = generator.integers(_WARM_STEPS // 2, _WARM_STEPS, len(states))
    for step in range(_WARM_STEPS):
        which = every[waits > step]
        game.play(states, which, careful.choose(game, states, which, rngs))
        ended = np.flatnonzero(states["status"])
        states[ended] = game.start(generator.integers(2**53, size=len(ended)))
    batch.adopt(states)


def zeroing(game: Game, view: str, size: int) -> Workload:
    """The limit for any batch that writes its outputs whole."""
    chosen = game.view(view)
    buffers = np.ones((size, chosen.nbytes), np.int8), np.ones((size, game.num_actions), np.int8)

    def play() -> int:
        for _ in range(16):
            for buffer in buffers:
                buffer.fill(0)
        return 16 * size

    return Workload(play, chosen.nbytes + game.num_actions)


def open_spiel(name: str) -> Workload:
    """It writes observations into one NumPy buffer, which is far quicker than `observation_tensor`'s list."""
    game = importlib.import_module("pyspiel").load_game(name)
    observer = importlib.import_module("open_spiel.python.observation").make_observation(game)
    state, choose = game.new_initial_state(), random.Random(0).choice

    def play() -> int:
        nonlocal state
        for _ in range(500):
            state.apply_action(choose(state.legal_actions()))
            if state.is_terminal():
                state = game.new_initial_state()
            observer.set_from(state, state.current_player())
            state.legal_actions_mask()
        return 500

    return Workload(play, observer.tensor.nbytes + 4 * game.num_distinct_actions())


def pgx(name: str, size: int) -> Workload:
    """One jitted, vmapped call chooses, steps and restarts. Calls queue up, and only the last is waited for."""
    jax = importlib.import_module("jax")
    env = importlib.import_module("pgx").make(name)
    step = jax.vmap(importlib.import_module("pgx.experimental").auto_reset(env.step, env.init))

    def advance(state: Any, key: Any) -> Any:
        key, choice, chance = jax.random.split(key, 3)
        counts = state.legal_action_mask.cumsum(1)  # One random number a game: `categorical` draws one an action.
        actions = (counts <= jax.random.randint(choice, (size, 1), 0, counts[:, -1:])).sum(1)
        return step(state, actions, jax.random.split(chance, size)), key

    compiled = jax.jit(advance, donate_argnums=0)
    carry = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.PRNGKey(0), size)), jax.random.PRNGKey(1)
    each = (carry[0].observation.nbytes + carry[0].legal_action_mask.nbytes) // size

    def play() -> int:
        nonlocal carry
        for _ in range(4):
            carry = compiled(*carry)
        jax.block_until_ready(carry)
        return 4 * size

    play()
    return Workload(play, each)
