"""The features of some games as named arrays: ragged for a graph network, and padded for an attention network."""

import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from petri.compiled.record import Array
from petri.core.checks import check_count
from petri.core.feature_rows import write_rows
from petri.core.features import NO_PIECE, Columns, Features
from petri.core.game import MAX_BATCH_BYTES, Game
from petri.core.ragged import starts_of
from petri.core.rules import RUNNING
from petri.errors import InvalidInputError, choose

NO_ACTION = -1


@dataclass(frozen=True, eq=False)
class PaddedFeatures:
    """G games, each with room for P pieces and M moves. Its own come first, and the features of the rest are 0."""

    summary: Array
    """(G, columns) float32."""
    pieces: Array
    """(G, P, columns) float32."""
    piece_mask: Array
    """(G, P) bool: true for a piece, and false for padding."""
    adjacency: Array
    """(G, P, P) bool: whether the first piece is joined to the second."""
    moves: Array
    """(G, M, columns) float32."""
    move_mask: Array
    """(G, M) bool: true for a legal move, and false for padding."""
    targets: Array
    """(G, M) int64: which of its game's P pieces a move points at, or -1."""
    actions: Array
    """(G, M) int64: a move's action number, or -1 for padding."""
    columns: Columns
    """The names of the columns of `summary`, `pieces` and `moves`."""
    version: str
    """Of the features, such as `v0`."""


@dataclass(frozen=True, eq=False)
class FeatureArrays:
    """G games, each as its mover sees it, with P pieces, E edges and M legal moves in all. Rows are sorted by game.

    A game that is over has a summary of zeros, no pieces and no moves.
    """

    summary: Array
    """(G, columns) float32."""
    pieces: Array
    """(P, columns) float32."""
    piece_game: Array
    """(P,) int64: the row of `summary` that a piece belongs to."""
    edge_index: Array
    """(2, E) int64: rows of `pieces`. The second piece of an edge is joined to the first, and so hears from it."""
    moves: Array
    """(M, columns) float32."""
    move_game: Array
    """(M,) int64: the row of `summary` that a move belongs to."""
    targets: Array
    """(M,) int64: the row of `pieces` that a move points at, or -1."""
    actions: Array
    """(M,) int64: a move's action number."""
    columns: Columns
    """The names of the columns of `summary`, `pieces` and `moves`."""
    version: str
    """Of the features, such as `v0`."""

    def padded(self, pieces: int | None = None, moves: int | None = None) -> PaddedFeatures:
        """New arrays with room for so many pieces and moves in each game: by default, the most that any has.

        Raises InvalidInputError if a game has more, or if the arrays would take over 8 GB.
        """
        games = len(self.summary)
        piece_slot, move_slot = _slots(self.piece_game), _slots(self.move_game)
        pieces, moves = _room("pieces", pieces, piece_slot), _room("moves", moves, move_slot)
        needed = games * (pieces * (4 * self.pieces.shape[1] + 1 + pieces) + moves * (4 * self.moves.shape[1] + 17))
        if needed > MAX_BATCH_BYTES:
            raise InvalidInputError(
                f"{games:,} games padded to {pieces:,} pieces and {moves:,} moves need {needed / 2**30:,.1f} GB; "
                f"the limit is {MAX_BATCH_BYTES // 2**30} GB"
            )
        by_piece = (games, pieces), (self.piece_game, piece_slot)
        by_move = (games, moves), (self.move_game, move_slot)
        source, target = self.edge_index
        edges = self.piece_game[target], piece_slot[target], piece_slot[source]
        return PaddedFeatures(
            summary=self.summary.copy(),
            pieces=_scattered(self.pieces, *by_piece),
            piece_mask=_scattered(np.True_, *by_piece),
            adjacency=_scattered(np.True_, (games, pieces, pieces), edges),
            moves=_scattered(self.moves, *by_move),
            move_mask=_scattered(np.True_, *by_move),
            targets=_scattered(np.append(piece_slot, NO_PIECE)[self.targets], *by_move, NO_PIECE),  # -1 picks the last.
            actions=_scattered(self.actions, *by_move, NO_ACTION),
            columns=self.columns,
            version=self.version,
        )


def _slots(games: Array) -> Array:
    """Each row's place among those of its game."""
    counts = np.bincount(games)
    slots: Array = np.arange(len(games)) - starts_of(counts)[games]
    return slots


def _room(what: str, asked: int | None, slots: Array) -> int:
    most = int(slots.max(initial=-1)) + 1
    room = most if asked is None else check_count(what, asked, 0, 2**31)
    if room < most:
        raise InvalidInputError(f"a game has {most} {what}, so it cannot be padded to {room}")
    return room


def _scattered(rows: Any, shape: tuple[int, ...], places: tuple[Array, ...], padding: int = 0) -> Array:
    array = np.full((*shape, *rows.shape[1:]), padding, rows.dtype)
    array[places] = rows
    return array


def feature_versions(game: Game) -> dict[str, Features]:
    """The features that a game offers, by version. The first is the default."""
    return {each.version: each for each in (game.features, *game.features.later)} if game.features else {}


def _checked_indices(game: Game, states: Array, which: Any) -> Array:
    if not isinstance(states, np.ndarray) or states.ndim != 1 or states.dtype != game.state_dtype:
        raise InvalidInputError(f"states must be an array of this {game.name}'s own states")
    indices = np.asarray(which)
    if indices.ndim != 1 or (
        len(indices) and (indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= len(states))
    ):
        raise InvalidInputError(f"which must list indices from 0 to {len(states) - 1}, not {reprlib.repr(which)}")
    return indices.astype(np.int64)


def feature_arrays(game: Game, states: Array, which: Any, version: str | None = None) -> FeatureArrays:
    """New arrays with the features of the games `states[which]`. Without a version, they are the game's first.

    Raises InvalidInputError if the game has no features, or none of that version.
    """
    if game.features is None:
        raise InvalidInputError(f"{game.name} has no features; use its observation")
    versions = feature_versions(game)
    features = game.features if version is None else versions[choose("version of the features", version, versions)]
    indices = _checked_indices(game, states, which)
    running = np.flatnonzero(states["status"][indices] == RUNNING)
    rows, _ = write_rows(game, features, states, indices[running])

    summary = np.zeros((len(indices), features.summary), np.float32)
    summary[running] = rows.summary
    first_piece = starts_of(rows.piece_counts)[:-1]
    listeners, lines = np.nonzero(rows.links != NO_PIECE)
    speakers = rows.links[listeners, lines] + np.repeat(first_piece, rows.piece_counts)[listeners]
    return FeatureArrays(
        summary=summary,
        pieces=rows.pieces.copy(),  # So that whoever keeps it does not keep the unused room.
        piece_game=np.repeat(running, rows.piece_counts),
        edge_index=np.stack([speakers, listeners]),
        moves=rows.moves.copy(),
        move_game=np.repeat(running, rows.move_counts),
        targets=np.where(rows.targets == NO_PIECE, NO_PIECE, rows.targets + np.repeat(first_piece, rows.move_counts)),
        actions=rows.actions.copy(),
        columns=features.columns,
        version=features.version,
    )
