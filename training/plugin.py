"""How `petri` reaches trained agents. Nothing here imports torch until it is needed."""

from pathlib import Path

from petri.agents import Agent
from petri.errors import InvalidInputError, require
from petri.search.gumbel import Gumbel

MAX_SEARCH = 10_000


def require_training(feature: str) -> None:
    require(feature, "train", "torch", "safetensors", "tensorboard")


def load_trained(path: Path, *, name: str, options: list[str], seed: int | None, trust: bool) -> Agent:
    """Load a checkpoint or a run's best. `options` are the words after each `+` in an agent's name."""
    require_training("A trained agent")
    from .agent import NetworkAgent
    from .checkpoint import read_policy

    card, policy = read_policy(path, trust=trust)
    simulations, temperature = 0, 1.0
    for option in options:
        count = option.removeprefix("search:")
        if option == "greedy":
            temperature = 0.0
        elif option.startswith("search:") and count.isdecimal() and len(count) < 10 and int(count) <= MAX_SEARCH:
            simulations = int(count)
        else:
            raise InvalidInputError(f"in {name!r}, an option is +greedy, or +search:N with N from 0 to {MAX_SEARCH:,}")
    search = Gumbel(simulations, noise=temperature, margin=card.value.margin) if simulations else None
    return NetworkAgent(name, policy, card.game, card.setups, search=search, temperature=temperature, seed=seed)
