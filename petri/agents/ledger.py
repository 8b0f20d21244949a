"""Tell apart the games that one agent plays at once, and keep what it remembers of each."""

import weakref
from dataclasses import dataclass, field
from typing import Any

from petri.compiled.record import Array
from petri.compiled.rng import SEED_BITS
from petri.core.game import Game

_KEPT = 1024
"""Nobody tells an agent that a game is over, so this many are kept, and at least two for each row of a batch."""


@dataclass(slots=True)
class Entry:
    """One game."""

    identity: int
    """Stands in for its seed, but is not made from it: games that share a seed must look unrelated."""
    steps: int
    memories: dict[int, dict[Any, Any]] = field(default_factory=dict)
    """By seat."""


class Ledger:
    """A game is known by its row and its seed. One whose steps have gone back has begun again."""

    def __init__(self) -> None:
        self._games: weakref.WeakKeyDictionary[Game, dict[int, dict[int, Entry]]] = weakref.WeakKeyDictionary()
        self._count = 0

    def __getstate__(self) -> dict[str, Any]:
        return {"_games": dict(self._games), "_count": self._count}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._games, self._count = weakref.WeakKeyDictionary(saved["_games"]), saved["_count"]

    def entries(self, game: Game, states: Array, which: Array, forked: Array | None) -> list[Entry]:
        """Of `states[which]`. A new game takes its identity from its row of `forked`, or else is numbered."""
        rows, room, found = self._games.setdefault(game, {}), max(2, _KEPT // max(1, len(states))), []
        moments = zip(which.tolist(), states["seed"][which].tolist(), states["steps"][which].tolist(), strict=True)
        for place, (row, seed, steps) in enumerate(moments):
            recent = rows.setdefault(row, {})
            entry = recent.pop(seed, None)
            if entry is None or entry.steps > steps:
                self._count += 1
                entry = Entry(2**SEED_BITS + self._count if forked is None else _identity(forked[place, 0]), steps)
                if len(recent) >= room:
                    del recent[next(iter(recent))]
            entry.steps, recent[seed] = steps, entry
            found.append(entry)
        return found


def memories(entries: list[Entry], seats: Array) -> list[dict[Any, Any]]:
    return [entry.memories.setdefault(seat, {}) for entry, seat in zip(entries, seats.tolist(), strict=True)]


def _identity(generator: int) -> int:
    return int(generator) >> (64 - SEED_BITS)
