"""Positions as a network sees them, in ragged arrays: only the pieces and the legal moves that exist."""

import dataclasses
import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from petri.compiled.record import Array
from petri.core.ragged import entries_of, owners, starts_of


@dataclass(frozen=True)
class Inputs:
    """N positions with P pieces and M legal moves in all. `petri.core.features` says what the features hold."""

    summary: Array
    """(N, ...): the summary or, for a network without features, the observation or its encoding."""
    state: Array
    """(N, S): all that is on the table, for a central critic. Else S is 0."""
    seats: Array
    piece_counts: Array
    move_counts: Array
    pieces: Array
    links: Array
    moves: Array
    targets: Array
    actions: Array
    carry: Array | None = None
    """(N, C) float32, for a network with a memory: the hidden state that the mover had before each position."""
    previous: Array | None = None
    """(N,) int32, beside a `carry`: the earlier row that is the same seat's move before, or -1 if none of these is.

    The network goes on from the state that it gives that row, so gradients flow back through time.
    """

    def __len__(self) -> int:
        return len(self.seats)

    @functools.cached_property
    def piece_starts(self) -> Array:
        return starts_of(self.piece_counts)

    @functools.cached_property
    def move_starts(self) -> Array:
        return starts_of(self.move_counts)

    @functools.cached_property
    def move_rows(self) -> Array:
        """(M,) int32: each move's position."""
        return owners(self.move_counts)

    def places(self, num_actions: int) -> Array:
        """(M,): where each move lies in a flat table with a row for each position and a column for each action."""
        places: Array = self.move_rows * np.int64(num_actions) + self.actions
        return places

    def find(self, actions: Array) -> Array:
        """(N,): where among the M is the legal action that is given for each position."""
        return np.flatnonzero(self.actions == actions.repeat(self.move_counts))

    def moves_of(self, rows: Array) -> Array:
        return entries_of(self.move_starts, rows)[1]

    def take(self, rows: Array) -> Self:
        return self.take_with_moves(rows)[0]

    def take_with_moves(self, rows: Array) -> tuple[Self, Array]:
        """Some positions, and where their moves were among the M."""
        starts, moves = entries_of(self.move_starts, rows)
        pieces = entries_of(self.piece_starts, rows)[1] if len(self.pieces) else moves[:0]
        picks = (rows,) * 5 + (pieces,) * 2 + (moves,) * 3
        taken = type(self)(*[_take(array, pick) for array, pick in zip(_ARRAYS(self), picks, strict=True)])
        if self.carry is not None and self.previous is not None:
            places, own = np.full(len(self) + 1, -1, np.int32), np.arange(len(taken), dtype=np.int32)
            places[:-1][rows] = own
            previous = places[self.previous[rows]]
            taken = taken.following(self.carry.take(rows, 0), np.where(previous < own, previous, -1))
        vars(taken)["move_starts"] = starts
        return taken, moves

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        joined = cls(*map(np.concatenate, zip(*map(_ARRAYS, parts), strict=True)))
        if parts[0].carry is None:
            return joined
        carry, previous = map(np.concatenate, zip(*((it.carry, it.previous) for it in parts), strict=True))
        lengths = np.array([len(part) for part in parts])
        return joined.following(carry, previous + np.repeat(starts_of(lengths)[:-1], lengths) * (previous >= 0))

    def following(self, carry: Array, previous: Array | None = None) -> Self:
        """With a `carry`. Without `previous`, each row begins a sequence."""
        previous = np.full(len(self), -1, np.int32) if previous is None else previous.astype(np.int32)
        return dataclasses.replace(self, carry=carry, previous=previous)

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)[:-2]}


def _take(array: Array, rows: Array) -> Array:
    """NumPy would go through the rows even if they have no columns."""
    return array.take(rows, 0) if array.size else np.empty((len(rows), *array.shape[1:]), array.dtype)


_ARRAYS = operator.attrgetter(*(field.name for field in dataclasses.fields(Inputs)[:-2]))
