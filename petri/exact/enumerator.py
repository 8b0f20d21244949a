"""What a game supplies so that its whole tree can be walked: every way chance can fall, and who sees what."""

from typing import NamedTuple, Protocol

import numpy as np

from petri.compiled.record import Array
from petri.core.ragged import starts_of
from petri.errors import InvalidInputError

MAX_POSITIONS = 600_000
"""That one step of the game may lead to."""
MAX_HISTORIES = 7_000_000


class Outcomes(NamedTuple):
    """N results of chance, in the order of their `origins`."""

    origins: Array
    """(N,): the move that each one follows."""
    states: Array
    """(N,). Equal positions should be equal byte for byte, so that they are expanded once."""
    chances: Array
    """(N,): they sum to 1 for each move."""
    seen: Array
    """(N, players, any width), integers: all that each seat learnt by this step, the action too if it saw that."""


class Enumerator(Protocol):
    """Each method calls `check_positions` before it allocates its states."""

    def openings(self) -> Outcomes:
        """Every start of the game."""

    def outcomes(self, states: Array, actions: Array) -> Outcomes:
        """Every result of one legal action in each state. It may overwrite `states`."""

    def careful(self, masks: Array) -> Array:
        """The probabilities with which `careful` takes each action, given masks of the legal ones."""


def check_positions(count: int) -> None:
    _check(count, MAX_POSITIONS, "positions after one step")


def check_histories(count: int) -> None:
    _check(count, MAX_HISTORIES, "histories")


def _check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InvalidInputError(
            f"this game's tree is too large to walk: it has more than {limit:,} {what}; choose a smaller variant"
        )


def fan_out(counts: Array) -> tuple[Array, Array]:
    """Repeat each row by its count. Returns each copy's row, and its number among that row's copies."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - starts_of(counts)[rows]
