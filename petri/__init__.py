"""Petri: compiled multi-agent environments, with the agents and ratings that make them a benchmark."""

import functools
from typing import Any

import gymnasium
import pettingzoo

from petri._released import moved_from
from petri.aec import Env
from petri.agents.base import Agent
from petri.agents.loading import load_agent
from petri.batch import Batch, Step
from petri.core.registry import game_names
from petri.errors import IllegalActionError, InvalidInputError, OutOfOrderError, PetriError
from petri.parallel import Parallel

__version__ = "0.1.0"
__all__ = [
    "Agent",
    "Batch",
    "Env",
    "IllegalActionError",
    "InvalidInputError",
    "OutOfOrderError",
    "PetriError",
    "Step",
    "load_agent",
    "make",
    "make_batch",
]
__getattr__ = moved_from(__name__)


def make(game: str, **options: Any) -> Env:
    """A PettingZoo AEC environment. `Env` lists the options."""
    return Env(game, **options)


def make_batch(game: str, num_envs: int, seed: int | None = None, threads: int = 1, **options: Any) -> Batch:
    """Many games stepped by one call. `Batch` lists the options."""
    return Batch(game, num_envs, seed, threads, **options)


for _name in game_names():
    gymnasium.register(
        f"{_name.capitalize()}-v0",
        "petri.single_agent:SingleEnv",
        vector_entry_point="petri.single_agent:SingleVectorEnv",
        kwargs={"game": _name},
    )
    if hasattr(pettingzoo, "register"):  # PettingZoo has had a registry since 1.27.
        pettingzoo.register("aec", f"petri/{_name}_v0", functools.partial(Env, _name))
        pettingzoo.register("parallel", f"petri/{_name}_v0", functools.partial(Parallel, _name))
