"""Keep from a user's code all that the player to move may not see: hidden cards, the generator and the seed.

It is handed a determinization: a copy of the game in which those are drawn anew, from the agent's own generator.
"""

import copy
import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from petri.aec import Env
from petri.agents.ledger import Entry, Ledger
from petri.compiled.record import Array
from petri.compiled.rng import fork, generators
from petri.core import kernels
from petri.core.game import ONLY_GAME, Game
from petri.core.rules import RUNNING

_ARGUMENTS = ("env", "game", "states", "which", "rngs")
_inside: ContextVar[tuple[int, ...]] = ContextVar("inside", default=())
"""The ids of the agents whose methods are running. What one passes to its own methods is its own business."""


def determinized(game: Game, states: Array, which: Array, entries: list[Entry], forked: Array) -> Array:
    """Copies of `states[which]`, each with its identity for a seed. Copy `row` draws from `forked[row]`."""
    copies, rows = states[which], np.arange(len(which))
    copies["seed"] = [entry.identity for entry in entries]
    copies["rng"] = fork(forked, rows)
    if game.hidden:
        game.kernel(kernels.determinize)(game.boards, copies, rows, forked)
    return copies


def env_at(model: Env, states: Array) -> Env:
    """A new environment with the options of `model`, much sooner than it could be made."""
    env = copy.copy(model)
    env.__dict__.update({key: part.copy() for key, part in vars(env).items() if type(part) in (list, dict)})
    env.adopt(states)
    return env


def guard_methods(kind: type[Any], base: type[Any]) -> None:
    """Make each method of a user's subclass that takes games, and is not `base`'s own, take determinizations."""
    for name in ("choose", "choose_on_threads", "probabilities", "values", "act"):
        method = next(vars(parent)[name] for parent in kind.__mro__ if name in vars(parent))
        if method is not vars(base)[name] and not getattr(method, "guarded", False) and hasattr(method, "__get__"):
            setattr(kind, name, _guarded(method, _HIDE.get(name, _hide_with_generators)))


def _guarded(method: Any, hide: Callable[..., tuple[Any, ...]]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(agent: Any, *arguments: Any, **keywords: Any) -> Any:
        bound = method.__get__(agent, type(agent))
        if id(agent) in _inside.get():
            return bound(*arguments, **keywords)
        arguments += tuple(keywords.pop(key) for key in _ARGUMENTS if key in keywords)
        token = _inside.set((*_inside.get(), id(agent)))
        try:
            return bound(*hide(agent, *arguments), **keywords)
        finally:
            _inside.reset(token)

    vars(call)["guarded"] = True
    return call


def _entries(agent: Any, game: Game, states: Array, which: Array, forked: Array | None) -> list[Entry]:
    ledger: Ledger = vars(agent).get("_petri_ledger") or vars(agent).setdefault("_petri_ledger", Ledger())
    return ledger.entries(game, states, which, forked)


def _in_their_rows(compact: Array, which: Array, count: int) -> Array:
    """An agent may know its games by their rows. Those that it is not asked about repeat the first that it is."""
    if not len(which):
        return np.zeros((count, *compact.shape[1:]), compact.dtype)
    places = np.zeros(count, np.int64)
    places[which] = np.arange(len(which))
    spread: Array = compact.take(places, axis=0)
    return spread


def _hide_with_generators(
    agent: Any, game: Game, states: Array, which: Array, rngs: Array, *more: Any
) -> tuple[Any, ...]:
    forked = fork(rngs, which)
    copies = determinized(game, states, which, _entries(agent, game, states, which, forked), forked)
    own = _in_their_rows(forked, which, len(rngs))
    return game, _in_their_rows(copies, which, len(states)), which.copy(), own, *more


def _hide_without_generators(agent: Any, game: Game, states: Array, which: Array, *more: Any) -> tuple[Any, ...]:
    fixed = np.zeros((len(which), 1), np.uint64)
    copies = determinized(game, states, which, _entries(agent, game, states, which, None), fixed)
    return game, _in_their_rows(copies, which, len(states)), which.copy(), *more


def _hide_in_env(agent: Any, env: Any, *more: Any) -> tuple[Any, ...]:
    if type(env) is not Env or env.status != RUNNING:  # Only the user passes such a one, and expects to get it.
        return env, *more
    rngs = agent._rngs if hasattr(agent, "_rngs") else generators(0, 1)  # A subclass may skip `Agent.__init__`.
    copies = _hide_with_generators(agent, env.game, env.states, ONLY_GAME, rngs)[1]
    return env_at(env, copies), *more


_HIDE: dict[str, Callable[..., tuple[Any, ...]]] = {"probabilities": _hide_without_generators, "act": _hide_in_env}
