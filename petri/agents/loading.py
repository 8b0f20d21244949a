"""Turn a name or a path into an agent."""

import importlib
import inspect
import os
import re
import sys
from pathlib import Path
from typing import Any

from petri.agents import policies
from petri.agents.base import Agent
from petri.agents.builtin import CompiledAgent
from petri.agents.mcts import MAX_SIMULATIONS, Mcts
from petri.agents.user import UserAgent
from petri.core.registry import plugins
from petri.errors import InvalidInputError, unknown

_POLICIES = {policy.__name__: policy for policy in (policies.random, policies.careful, policies.heuristic)}
BUILT_IN = (*_POLICIES, "mcts:N", "best")
IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def load_agent(agent: "str | os.PathLike[str] | Agent", seed: int | None = None, *, trust: bool = False) -> Agent:
    """Load an agent. An Agent passes through, and any other object with `act(env)` is wrapped as one.

    Args:
        agent: `random`, `careful`, `heuristic`, `mcts:N`, `best`, a run folder, a checkpoint file, or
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
    name = os.fspath(agent)
    folded = name.strip().lower()
    if isinstance(agent, str) and folded in _POLICIES:
        return CompiledAgent(_POLICIES[folded], seed)
    if isinstance(agent, str) and folded.startswith("mcts:"):
        return Mcts(_simulations(folded), seed)
    base, options = split_options(name)
    is_best = isinstance(agent, str) and base.strip().lower() == "best"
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


def runs_code(name: str) -> bool:
    """Whether a name is an import path."""
    return bool(IMPORT_PATH.fullmatch(name))


def split_options(name: str) -> tuple[str, list[str]]:
    """`runs/a+search:32` is `runs/a` with one option. A path may hold a plus sign of its own."""
    options: list[str] = []
    while "+" in name and not os.path.exists(name):
        name, _, option = name.rpartition("+")
        options.insert(0, option.lower())
    return name, options


def _simulations(name: str) -> int:
    count = name.rpartition(":")[2]
    if not (count.isascii() and count.isdigit() and len(count) < 10 and 1 <= int(count) <= MAX_SIMULATIONS):
        raise InvalidInputError(f"in {name!r}, the simulations must be a whole number from 1 to {MAX_SIMULATIONS:,}")
    return int(count)


def import_object(path: str) -> Any:
    """Import `module:name`, looking in the working directory last. Importing runs the module's code."""
    module, _, name = path.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found: Any = importlib.import_module(module)
        for part in name.split("."):
            found = getattr(found, part)
    except (ImportError, AttributeError) as error:
        raise InvalidInputError(f"cannot import {path!r}: {error}") from error
    if not callable(found):
        raise InvalidInputError(f"{path!r} is not a class or a function")
    return found
