"""How `petri` reaches trained agents. Nothing here imports torch until it is needed."""

import functools
from pathlib import Path

from petri.agents.base import Agent
from petri.agents.mixture import Mixture
from petri.errors import InvalidInputError, require
from petri.search.gumbel import Gumbel

MAX_SEARCH = 10_000


def require_training(feature: str) -> None:
    require(feature, "train", "torch", "safetensors", "tensorboard")


def load_trained(path: Path | None, *, name: str, options: list[str], seed: int | None, trust: bool) -> Agent:
    """Load a checkpoint, a run's best or, for None, a shipped agent. `options` are the words after each `+`."""
    simulations, temperature = None if path is None else 0, 1.0
    for option in options:
        count = option.removeprefix("search:")
        if option == "greedy":
            temperature = 0.0
        elif option.startswith("search:") and count.isdecimal() and len(count) < 10 and int(count) <= MAX_SEARCH:
            simulations = int(count)
        else:
            raise InvalidInputError(f"in {name!r}, an option is +greedy, or +search:N with N from 0 to {MAX_SEARCH:,}")
    require_training("A trained agent")
    from .agents.best import Best

    load = functools.partial(_load, name, simulations, temperature, seed, trust)
    return Best(name, load, seed) if path is None else load(path)


def _load(name: str, simulations: int | None, temperature: float, seed: int | None, trust: bool, path: Path) -> Agent:
    """With `simulations` None, the checkpoint's own number is used."""
    from . import checkpoint
    from .agents.network import NetworkAgent

    metadata, arrays = checkpoint.read(path)
    if metadata.play == "algorithm":
        from .run.trainer import algorithms_agent

        if simulations or not temperature:
            raise InvalidInputError(f"{path} plays by its algorithm's own agent, which takes no +search or +greedy")
        agent = algorithms_agent((metadata, arrays), path, trust=trust)
        agent.name = name
        return agent
    temperature *= metadata.play != "greedy"
    count, settings = metadata.search.simulations if simulations is None else simulations, metadata.search
    search = Gumbel(count, settings.considered, settings.scale, temperature, metadata.value.margin) if count else None
    policies = (
        checkpoint.policy_of(metadata, arrays, path, trust=trust, member=at) for at in range(len(metadata.mixture))
    )
    members = [
        NetworkAgent(name, it, metadata.games(), search=search, temperature=temperature, seed=seed) for it in policies
    ]
    return Mixture(name, members, metadata.mixture, seed or 0) if metadata.play == "mixture" else members[0]
