"""Ways to drive an environment, shared by the tests of every game."""

import copy
import json
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import petri
from petri.core.registry import game_class, game_names

PRESETS = [(game, variant) for game in game_names() for variant in game_class(game).variants]
MOSTLY_CAREFUL = ("careful",) * 7 + ("random",)
"""Careful play builds things. A little uniform play adds the sacrifices, passes and redraws that it never makes."""

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck])


def started(game: str, seed: int = 0, position: Any = None, **options: Any) -> petri.Env:
    env = petri.make(game, **options)
    env.reset(seed=seed, options={"position": position})
    return env


def legal(env: petri.Env) -> set[int]:
    return set(np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist())


def over(env: petri.Env) -> bool:
    return env.terminations[env.agent_selection] or env.truncations[env.agent_selection]


def scores(env: petri.Env) -> list[int]:
    return [env.infos[agent]["score"] for agent in env.possible_agents]


def rewards(env: petri.Env) -> list[float]:
    return [env.rewards[agent] for agent in env.possible_agents]


def play(env: petri.Env, *actions: int) -> petri.Env:
    for action in actions:
        env.step(action)
    return env


def moves(env: petri.Env, agents: tuple[str, ...] = MOSTLY_CAREFUL, seed: int = 0) -> Iterator[int]:
    """Play to the end. Each action is yielded before it is taken."""
    players, rng = [petri.load_agent(name, seed=seed + index) for index, name in enumerate(agents)], random.Random(seed)
    while not over(env):
        action = rng.choice(players).act(env)
        yield action
        env.step(action)


def advance(env: petri.Env, steps: int, seed: int = 0) -> petri.Env:
    for _ in zip(range(steps + 1), moves(env, seed=seed), strict=False):
        pass
    return env


def seen(env: petri.Env, agent: str) -> tuple[Any, ...]:
    """All that one seat is told."""
    arrays = env.observe(agent)
    flags = env.rewards[agent], env.terminations[agent], env.truncations[agent]
    return arrays["observation"].tobytes(), arrays["action_mask"].tobytes(), dict(env.infos[agent]), flags


def snapshot(env: petri.Env) -> tuple[Any, ...]:
    return env.position(), env.agent_selection, [seen(env, agent) for agent in env.possible_agents]


def through_json(env: petri.Env) -> petri.Env:
    """Another environment, set to this one's position by way of JSON text."""
    other = copy.deepcopy(env)
    other.reset(seed=1, options={"position": json.loads(json.dumps(env.position()))})
    return other


def assert_refused(env: petri.Env, action: Any, reason: str, error: type[Exception] = petri.IllegalActionError) -> None:
    before = env.states.tobytes(), snapshot(env)
    with pytest.raises(error, match=reason):
        env.step(action)
    assert (env.states.tobytes(), snapshot(env)) == before


def assert_the_mask_is_the_law(env: petri.Env) -> None:
    """Try every action on a copy of the game. Those of the mask work, and all others forfeit."""
    count = env.game.num_actions
    copies = np.repeat(env.states, count)
    env.game.play(copies, np.arange(count), np.arange(count))
    assert set(np.flatnonzero(copies["status"] != petri.core.rules.FORFEITED).tolist()) == legal(env)
