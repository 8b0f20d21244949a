"""Turn a name or a path into an agent."""

import importlib
import inspect
import os
import re
import sys
from pathlib import Path
from typing import Any

from petri import policies
from petri.agents import Agent, CompiledAgent, UserAgent
from petri.errors import InvalidInputError, unknown
from petri.registry import plugins

_POLICIES = {policy.__name__: policy for policy in (policies.random, policies.careful, policies.heuristic)}
BUILT_IN = (*_POLICIES,)
IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def load_agent(agent: "str | os.PathLike[str] | Agent", seed: int | None = None, *, trust: bool = False) -> Agent:
    """Load an agent. An Agent passes through, and any other object with `act(env)` is wrapped as one.

    Args:
        agent: `random`, `careful`, `heuristic`, a run folder, a checkpoint file, or `module:Class` for a class
            of your own with `act(env)`.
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
    if name and os.path.exists(name):
        trained: Agent = plugins("petri.agents")["trained"].load()(Path(name), name=name, seed=seed, trust=trust)
        return trained
    if IMPORT_PATH.fullmatch(name):
        factory = import_object(name)
        seeded = {"seed": seed} if "seed" in inspect.signature(factory).parameters else {}
        loaded = load_agent(factory(**seeded))
        loaded.name = name
        return loaded
    raise InvalidInputError(f"{unknown('agent', name, BUILT_IN)}; and there is no run folder or checkpoint there")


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
