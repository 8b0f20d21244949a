"""The records of Penicillin: the board that the parameters fix, and the state of one game."""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np

from penicillin_env.books import read_book
from penicillin_env.params import MAX_CELLS, MAX_FEELERS, MAX_SIDE, NO_BOOK, Params
from petri.compiled.bitset import Bitset
from petri.compiled.record import Array, Bits, Float, Int, dtype_of, store
from petri.core.rules import MAX_PLAYERS, BaseBoard, BaseState

PLACE, STRENGTHEN, LINK, SACRIFICE, PASS = range(5)
"""An action is `kind * cells + cell`."""

PHASES = ("setup", "action", "paid_action", "link", "breed", "sacrifice", "over")
SETUP, FREE_ACTION, PAID_ACTION, SECOND_END, BREEDING, MAY_SACRIFICE, OVER = range(len(PHASES))

DEAD = 2
"""The damage that kills."""

SIZE_CLASSES = ((640, 160), (1280, 320), (2560, 640))
"""Capacities as (cells, spots), which fit A4, A3 and A2. Each class compiles once, when it is first played."""
SPOTS_STEP = 512
"""The other classes hold any lattice, and a multiple of so many spots."""

BOOK_CELLS = 16_000
"""Every board has room for a book, so that a book needs no kernels of its own."""

Spots: TypeAlias = Annotated[Bitset, Bits("spots")]
Cells: TypeAlias = Annotated[Bitset, Bits("cells")]


class Board(BaseBoard):
    rows: Int
    cols: Int
    cells: Int
    starting_spots: Int
    max_feelers: Int
    allow_pass: Int
    random_setup: Int
    spots_per_cell: Float
    """At the densest."""
    crowded_rows: Int
    crowding: Annotated[Array, np.int64, MAX_SIDE]
    """The first `crowded_rows` are `Params.crowding`."""
    all_cells: Cells
    touching: Annotated[Array, np.int32, "cells"]
    """By a line's span, `|rows| * cols + |cols|`: the largest cross product of a point at most a radius from it."""
    clearing: Annotated[Array, np.int32, "cells"]
    """Likewise: the smallest cross product of a point at least a radius from it."""
    num_teams: Int
    team: Annotated[Array, np.int64, MAX_PLAYERS]
    """By seat, which saves a division."""
    openings: Int
    book: Annotated[Array, np.int16, BOOK_CELLS]
    """The cells of so many openings, end to end. Each has a whole setup, in the order of its placing."""


class State(BaseState):
    """Spots are numbered in the order of their placing, and lines in the order of their drawing."""

    phase: Int
    spots: Int
    lines: Int
    passes: Int
    """Free actions passed since the last action."""
    first_end: Int
    second_end: Int
    """With `first_end`, the line that is being drawn, or whose triangles are breeding."""
    waiting: Int
    """How many of `third_corners` are yet to breed."""
    third_corners: Annotated[Array, np.int16, MAX_FEELERS]
    """In descending cell order, so that the last one waiting breeds next."""
    living: Annotated[Array, np.int16, MAX_PLAYERS]
    placed: Annotated[Array, np.int16, MAX_PLAYERS]

    # What the mover may do now.
    can_strengthen: Spots
    can_link: Spots
    can_sacrifice: Spots
    can_place: Cells

    bred: Spots
    growable: Spots
    """Spots with fewer than `max_feelers`."""
    free: Spots
    """Spots with a free feeler."""
    alive: Annotated[list[Bitset], Bits("spots"), MAX_PLAYERS]
    owned: Annotated[list[Bitset], Bits("spots"), MAX_PLAYERS]
    room: Cells

    cell: Annotated[Array, np.int16, "spots"]
    row: Annotated[Array, np.int8, "spots"]
    col: Annotated[Array, np.int8, "spots"]
    owner: Annotated[Array, np.int8, "spots"]
    feelers: Annotated[Array, np.int8, "spots"]
    used_feelers: Annotated[Array, np.int8, "spots"]
    damage: Annotated[Array, np.int8, "spots"]
    spot_at: Annotated[Array, np.uint16, "cells"]
    """Never cleared: an entry is true only if that spot exists and `cell` points back."""
    line_ends: Annotated[Array, np.uint16, "lines", 2]
    line_slots: Annotated[Array, np.uint8, "lines", 2]
    """At each end, how many lines the spot had before this one."""
    joined: Annotated[list[Bitset], Bits("spots"), "spots"]
    in_sight: Annotated[list[Bitset], Bits("spots"), "spots"]
    """Spots of the same owner that are not yet joined to this one, with nothing in the way. True among the living."""


def _size_class(params: Params) -> tuple[int, int]:
    """The class with the fewest spots that holds a sheet. Spots cost most: `joined` and `in_sight` hold every pair."""
    cells, spots = params.rows * params.cols, params.max_spots
    classes = (*SIZE_CLASSES, (MAX_CELLS, math.ceil(spots / SPOTS_STEP) * SPOTS_STEP))
    return min((size for size in classes if cells <= size[0] and spots <= size[1]), key=lambda size: size[1])


def _dtype(record: type, cells: int, spots: int) -> np.dtype[Any]:
    return dtype_of(record, cells=cells, spots=spots, lines=spots * MAX_FEELERS // 2)


def state_dtype(params: Params) -> np.dtype[Any]:
    return _dtype(State, *_size_class(params))


def make_boards(params: Params) -> Array:
    """An array of the one board for these parameters."""
    boards = np.zeros(1, _dtype(Board, *_size_class(params)))
    board, rows, cols, crowding = boards[0], params.rows, params.cols, params.crowding
    for name in ("players", "rows", "cols", "starting_spots", "max_feelers", "allow_pass", "random_setup"):
        board[name] = getattr(params, name)
    board["cells"] = rows * cols
    board["num_teams"], board["team"] = params.num_teams, np.arange(MAX_PLAYERS) % params.num_teams
    board["spots_per_cell"] = params.max_spots / (rows * cols)
    board["crowded_rows"] = len(crowding)
    board["crowding"][: len(crowding)] = crowding
    if params.book != NO_BOOK:
        book = read_book(params.book)
        board["openings"], board["book"][: book.size] = len(book), book.ravel()
    store(board["all_cells"], range(rows * cols))
    # A point lies |cross| / length from a line, so at a radius cross² · (2 · pitch)² = spot² · length².
    spot, scale = params.spot, (2 * params.pitch) ** 2
    for span in range(rows * cols):
        at_radius = spot**2 * ((span // cols) ** 2 + (span % cols) ** 2)
        cross = math.isqrt(at_radius // scale)
        board["touching"][span] = min(cross, 2**30)
        board["clearing"][span] = min(cross + (cross**2 * scale < at_radius), 2**30)
    return boards
