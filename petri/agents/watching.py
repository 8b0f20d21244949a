"""Notice an agent that keeps its memory on `self`, where the games that it plays at once would mix."""

import itertools
import random
import warnings
from collections import deque
from typing import Any

import numpy as np

from petri.agents.base import Agent

_FIRST, _EVERY = 16, 101
"""Which of an agent's calls are watched. Watching all would slow it."""
_DEPTH, _ITEMS, _BYTES = 3, 32, 2**14


class Watch:
    """Warns once if a player changes its attributes as it plays. It may be only a count or a cache, so play goes on."""

    def __init__(self) -> None:
        self._calls, self._warned = 0, False
        self._changed: set[str] = set()

    def before(self, player: Any) -> dict[str, Any] | None:
        """What to pass to `after` when the player has answered, or None if this call is not watched."""
        self._calls += 1
        return None if self._warned or (self._calls > _FIRST and self._calls % _EVERY) else _summaries(player)

    def after(self, player: Any, before: dict[str, Any], name: str) -> None:
        changed = {key for key, summary in _summaries(player).items() if summary != before.get(key)}
        if again := changed & self._changed:  # Once is only a late set-up.
            self._warned = True
            warnings.warn(
                f"{name} changes self.{min(again)} as it plays, but this one object plays every game, many at once. "
                "If that is its memory of a game, its results are wrong. Give its method an argument `memory`, and "
                "keep it there: that is a dict for one game and seat. Taking `memory` also ends this warning",
                stacklevel=1,
            )
        self._changed |= changed


def _summaries(player: Any) -> dict[str, Any]:
    return {key: _summary(value, _DEPTH) for key, value in _attributes(player).items()}


def _attributes(thing: Any) -> dict[str, Any]:
    slots = {key: getattr(thing, key, None) for key in getattr(type(thing), "__slots__", ())}
    return slots | dict(getattr(thing, "__dict__", {}))


def _summary(value: Any, depth: int) -> Any:
    """Something small that differs if the value has changed much. Generators and networks look the same throughout."""
    if isinstance(value, str | bytes | int | float | np.generic | None):
        return repr(value)[:_BYTES]
    if isinstance(value, np.ndarray):
        return value.shape, value.flat[: _BYTES // max(1, value.itemsize)].tobytes()
    if isinstance(value, dict | list | tuple | set | deque):
        items = itertools.islice(value.items() if isinstance(value, dict) else value, _ITEMS if depth else 0)
        return len(value), [_summary(item, depth - 1) for item in items]
    if hasattr(value, "detach") and hasattr(value, "numel"):
        return repr(value.detach().flatten()[:_ITEMS].tolist())
    if isinstance(value, Agent):  # One that remembers cannot follow many games through `act`.
        return value._rngs.tobytes() if value.remembers else None
    if depth and not isinstance(value, random.Random) and not callable(value):
        return _summary(list(_attributes(value).values()), depth - 1)
    return None
