"""Petri: compiled multi-agent environments, with the agents and ratings that make them a benchmark."""

import functools
from typing import Any

import gymnasium
import pettingzoo

from petri import text as text
from petri.aec import Env
from petri.agents.base import Agent
from petri.agents.language import LanguageAgent
from petri.agents.loading import load_agent
from petri.batch import Batch, Step
from petri.core.feature_arrays import FeatureArrays, PaddedFeatures
from petri.core.game import Game
from petri.core.registry import game_names, make_game, split_name
from petri.core.symmetry import Symmetry
from petri.errors import IllegalActionError, InvalidInputError, OutOfOrderError, PetriError, ServerError
from petri.evaluation.match import Match, play_match
from petri.evaluation.replay import Replay
from petri.evaluation.results import Results
from petri.evaluation.scoring import score
from petri.parallel import Parallel
from petri.tournament.round_robin import play_tournament

__version__ = "0.3.0"
__all__ = [
    "Agent",
    "Batch",
    "Env",
    "FeatureArrays",
    "Game",
    "IllegalActionError",
    "InvalidInputError",
    "LanguageAgent",
    "Match",
    "OutOfOrderError",
    "PaddedFeatures",
    "PetriError",
    "Replay",
    "Results",
    "ServerError",
    "Step",
    "Symmetry",
    "load_agent",
    "make",
    "make_batch",
    "make_game",
    "play_match",
    "play_tournament",
    "score",
]


def make(game: str, **options: Any) -> Env:
    """A PettingZoo AEC environment. `Env` lists the options."""
    return Env(game, **options)


def make_batch(game: str, num_envs: int, seed: int | None = None, threads: int = 1, **options: Any) -> Batch:
    """Many games stepped by one call. `Batch` lists the options."""
    return Batch(game, num_envs, seed, threads, **options)


for _name in game_names():
    _bare, _version = split_name(_name)
    gymnasium.register(
        f"{_bare.capitalize()}-v{_version or 0}",
        "petri.single_agent:SingleEnv",
        vector_entry_point="petri.single_agent:SingleVectorEnv",
        kwargs={"game": _name},
    )
    if hasattr(pettingzoo, "register"):  # PettingZoo has had a registry since 1.27.
        pettingzoo.register("aec", f"petri/{_bare}_v{_version or 0}", functools.partial(Env, _name))
        pettingzoo.register("parallel", f"petri/{_bare}_v{_version or 0}", functools.partial(Parallel, _name))
