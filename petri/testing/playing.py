"""Ways to drive an environment in a test, and to compare what it shows."""

import copy
import json
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

from petri.aec import Env
from petri.agents.loading import load_agent
from petri.core.feature_arrays import feature_versions
from petri.core.game import Game
from petri.core.rules import FORFEITED
from petri.errors import IllegalActionError

MOSTLY_CAREFUL = ("careful",) * 7 + ("random",)
"""Careful play builds things. A little uniform play adds the sacrifices, passes and redraws that it never makes."""


def started(game: str | Game, seed: int = 0, position: Any = None, **options: Any) -> Env:
    env = Env(game, **options)
    env.reset(seed=seed, options={"position": position})
    return env


def legal(env: Env) -> set[int]:
    return set(np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist())


def over(env: Env) -> bool:
    return env.terminations[env.agent_selection] or env.truncations[env.agent_selection]


def scores(env: Env) -> list[int]:
    return [env.infos[agent]["score"] for agent in env.possible_agents]


def rewards(env: Env) -> list[float]:
    return [env.rewards[agent] for agent in env.possible_agents]


def play(env: Env, *actions: int) -> Env:
    for action in actions:
        env.step(action)
    return env


def moves(env: Env, agents: tuple[str, ...] = MOSTLY_CAREFUL, seed: int = 0) -> Iterator[int]:
    """Play to the end. Each action is yielded before it is taken."""
    players, rng = [load_agent(name, seed=seed + index) for index, name in enumerate(agents)], random.Random(seed)
    while not over(env):
        action = rng.choice(players).act(env)
        yield action
        env.step(action)


def advance(env: Env, steps: int, seed: int = 0) -> Env:
    for _ in zip(range(steps + 1), moves(env, seed=seed), strict=False):
        pass
    return env


def seen(env: Env, agent: str) -> tuple[Any, ...]:
    """All that one seat is told."""
    arrays = env.observe(agent)
    flags = env.rewards[agent], env.terminations[agent], env.truncations[agent]
    return arrays["observation"].tobytes(), arrays["action_mask"].tobytes(), dict(env.infos[agent]), flags


def features_seen(env: Env) -> dict[tuple[str, str], bytes]:
    """Each array of each version of the features."""
    return {
        (version, name): array.tobytes()
        for version in feature_versions(env.game)
        for name, array in vars(env.features(version)).items()
        if isinstance(array, np.ndarray)
    }


def snapshot(env: Env) -> tuple[Any, ...]:
    return env.position(), env.agent_selection, [seen(env, agent) for agent in env.possible_agents]


def through_json(env: Env) -> Env:
    """Another environment, set to this one's position by way of JSON text."""
    other = copy.deepcopy(env)
    other.reset(seed=1, options={"position": json.loads(json.dumps(env.position()))})
    return other


def assert_refused(env: Env, action: Any, reason: str, error: type[Exception] = IllegalActionError) -> None:
    before = env.states.tobytes(), snapshot(env)
    with pytest.raises(error, match=reason):
        env.step(action)
    assert (env.states.tobytes(), snapshot(env)) == before


def assert_the_mask_is_the_law(env: Env) -> None:
    """Try every action on a copy of the game. Those of the mask work, and all others forfeit."""
    count = env.game.num_actions
    copies = np.repeat(env.states, count)
    env.game.play(copies, np.arange(count), np.arange(count))
    assert set(np.flatnonzero(copies["status"] != FORFEITED).tolist()) == legal(env)
