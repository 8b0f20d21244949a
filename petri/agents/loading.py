"""Turn a name or a path into an agent."""

import inspect
import os
import pkgutil
import sys
from pathlib import Path
from typing import Any

from petri.agents import policies
from petri.agents.base import Agent
from petri.agents.builtin import CompiledAgent
from petri.agents.mcts import MAX_SIMULATIONS, Mcts
from petri.agents.names import BUILT_IN, SHIPPED, pinned, runs_code, split_options
from petri.agents.user import UserAgent
from petri.core.registry import plugins
from petri.errors import InvalidInputError, unknown

_POLICIES = {policy.__name__: policy for policy in (policies.random, policies.careful, policies.heuristic)}


def load_agent(agent: "str | os.PathLike[str] | Agent", seed: int | None = None, *, trust: bool = False) -> Agent:
    """Load an agent. An Agent passes through, and any other object with `act(env)` is wrapped as one.

    Args:
        agent: `random`, `careful`, `heuristic`, `mcts:N`, `best`, `best-v1`, a run folder, a checkpoint file, or
            `module:Class` for a class of your own with `act(env)`. After a trained agent, `+search:N` sets its
            simulations a move, and `+greedy` makes it take its best move in place of sampling.
        seed: for the moves of `act`.
        trust: allow a checkpoint to import the network class that it names, which runs that module's code.
    """
    if isinstance(agent, Agent):
        return agent
    if not isinstance(agent, str | os.PathLike):
        if not callable(getattr(agent, "act", None)):
            raise InvalidInputError(f"an agent is a name, a path or an object with act(env), not {agent!r}")
        return UserAgent(type(agent).__name__, agent)
    name = pinned(agent) if isinstance(agent, str) else os.fspath(agent)
    folded = name.strip().lower()
    if isinstance(agent, str) and folded in _POLICIES:
        return CompiledAgent(_POLICIES[folded], seed)
    if isinstance(agent, str) and folded.startswith("mcts:"):
        return Mcts(_simulations(folded), seed)
    base, options = split_options(name)
    is_best = isinstance(agent, str) and base.strip().lower() in SHIPPED
    if is_best or os.path.exists(base):
        load_trained = plugins("petri.agents")["trained"].load()
        trained: Agent = load_trained(
            None if is_best else Path(base), name=name, options=options, seed=seed, trust=trust
        )
        return trained
    if runs_code(name):
        factory = import_object(name)
        signature = inspect.signature(factory)
        seeded = {"seed": seed} if "seed" in signature.parameters else {}
        try:
            signature.bind(**seeded)
        except TypeError as error:
            raise InvalidInputError(f"{name} must need no argument but, if it likes, `seed`: {error}") from None
        loaded = load_agent(factory(**seeded))
        loaded.name = name
        return loaded
    raise InvalidInputError(f"{unknown('agent', name, BUILT_IN)}; and there is no run folder or checkpoint there")


def _simulations(name: str) -> int:
    count = name.rpartition(":")[2]
    if not (count.isascii() and count.isdigit() and len(count) < 10 and 1 <= int(count) <= MAX_SIMULATIONS):
        raise InvalidInputError(f"in {name!r}, the simulations must be a whole number from 1 to {MAX_SIMULATIONS:,}")
    return int(count)


def import_object(path: str) -> Any:
    """Import `module:name`, looking in the working directory last. Importing runs the module's code."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InvalidInputError(f"cannot import {path!r}: {error}") from error
    if not callable(found):
        raise InvalidInputError(f"{path!r} is not a class or a function")
    return found
