"""Turn a name, a path, a class or an object into an agent."""

import inspect
import os
import pkgutil
import sys
from pathlib import Path
from typing import Any

from petri.agents import policies
from petri.agents.arguments import parse_arguments
from petri.agents.base import Agent
from petri.agents.builtin import CompiledAgent
from petri.agents.labelled import Labelled
from petri.agents.mcts import MAX_SIMULATIONS, Mcts
from petri.agents.names import (
    BUILT_IN,
    CALL,
    SEARCHERS,
    SHIPPED,
    agent_path,
    is_built_in,
    pinned,
    runs_code,
    split_label,
    split_path,
    warn_if_shadowed,
)
from petri.agents.planner import Planner
from petri.agents.user import UserAgent, is_player
from petri.core.registry import plugins
from petri.errors import InvalidInputError, unknown

_POLICIES = {policy.__name__: policy for policy in (policies.random, policies.careful, policies.heuristic)}


def load_agent(agent: Any, seed: int | None = None, *, trust: bool = False) -> Agent:
    """Load an agent from a name, a path, a class or an object. An Agent passes through.

    Args:
        agent: `random`, `careful`, `heuristic`, `mcts:N`, `planner:N`, `best`, `best-vN`, a run folder, a checkpoint
            file, or `module:Class(key=value, ...)` for a class of your own. After a trained agent, `+search:N` sets
            its simulations a move, and `+greedy` makes it take its best move in place of sampling. `label=` in front
            of any of these is the name that results show. Your own class or object has `act(env)`,
            `act_batch(observation, action_mask)` or `probabilities(observation, action_mask)`, and may have a `name`.
        seed: for the moves of `act`. A class of your own that takes `seed` is given it.
        trust: allow a checkpoint to import the network class that it names, which runs that module's code.
    """
    if isinstance(agent, os.PathLike):
        return _load_path(os.fspath(agent), seed, trust)
    if isinstance(agent, type):
        return load_agent(_construct(agent, {}, seed, agent.__name__), seed, trust=trust)
    if not isinstance(agent, str):
        return _adopt(agent, None, seed)
    label, name = split_label(pinned(agent))
    if label is not None and (is_built_in(label) or not label.isprintable()):
        raise InvalidInputError(
            f"in {agent!r}, the label must be plain text, and not the name of one of Petri's agents"
        )
    if runs_code(agent) and not is_built_in(name) and agent_path(agent) is None and (call := CALL.fullmatch(name)):
        return _load_class(call["path"], call["arguments"] or "()", label or name, seed, trust)
    loaded = _load_name(name, seed, trust)
    return loaded if label is None else Labelled(label, loaded)


def _load_name(name: str, seed: int | None, trust: bool) -> Agent:
    folded = name.strip().lower()
    if folded in _POLICIES or folded.startswith(SEARCHERS):
        warn_if_shadowed(name)
        if folded in _POLICIES:
            return CompiledAgent(_POLICIES[folded], seed)
        return (Mcts if folded.startswith("mcts:") else Planner)(_simulations(folded), seed)
    base, options = split_path(name)
    if base.strip().lower() in SHIPPED:
        warn_if_shadowed(base)
        return _load_trained(None, name, options, seed, trust)
    return _load_path(name, seed, trust)


def _load_path(name: str, seed: int | None, trust: bool) -> Agent:
    base, options = split_path(name)
    if not os.path.exists(base):
        raise InvalidInputError(f"{unknown('agent', name, BUILT_IN)}; and there is no run folder or checkpoint there")
    return _load_trained(Path(base), name, options, seed, trust)


def _load_trained(path: Path | None, name: str, options: list[str], seed: int | None, trust: bool) -> Agent:
    trained: Agent = plugins("petri.agents")["trained"].load()(path, name=name, options=options, seed=seed, trust=trust)
    return trained


def _load_class(path: str, arguments: str, name: str, seed: int | None, trust: bool) -> Agent:
    keywords = parse_arguments(arguments, path)  # Before the import, which may be slow.
    factory = import_object(path)
    made = _construct(factory, keywords, seed, path)
    if isinstance(made, Agent) and type(made) is factory:  # It is new, so nobody else holds it.
        made.name = name
        return made
    return _adopt(load_agent(made, seed, trust=trust) if isinstance(made, str | os.PathLike) else made, name, seed)


def _construct(factory: Any, keywords: dict[str, Any], seed: int | None, name: str) -> Any:
    signature = inspect.signature(factory)
    keywords = ({"seed": seed} if "seed" in signature.parameters else {}) | keywords
    try:
        signature.bind(**keywords)
    except TypeError as error:
        raise InvalidInputError(
            f"{name} must need no argument but `seed` and those given as in module:Class(key=value): {error}"
        ) from None
    return factory(**keywords)


def _adopt(player: Any, name: str | None, seed: int | None) -> Agent:
    """An object as an agent, under its own name unless it is given one."""
    if isinstance(player, Agent):
        return player if name is None else Labelled(name, player)
    if not is_player(player):
        raise InvalidInputError(
            "an agent is a name, a path or an object with act(env), act_batch(observation, action_mask) or "
            f"probabilities(observation, action_mask), not {player!r}"
        )
    own = getattr(player, "name", None)
    return UserAgent(name or (own if isinstance(own, str) and own else type(player).__name__), player, seed)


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
