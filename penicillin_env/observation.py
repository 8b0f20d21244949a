"""Penicillin's two observations. Both end in the same channels, and seats count from the observer."""

import numpy as np

from penicillin_env.params import MAX_CELLS, Params
from penicillin_env.state import BREEDING, DEAD, PHASES, SECOND_END, Board, State
from petri.jit import inline, jit
from petri.memory import as_table, clear, repeat_first, stack_array
from petri.record import Array
from petri.view import Channel, View

PHASE, TO_MOVE, PASSES, DAMAGE, FEELERS, BRED, CHOSEN, TRIANGLE, FIRST_LINE = range(9)
"""The shared channels, counted from the first of them."""
OWNER, ROW, COL, SPOTS_SHARED = range(4)
"""The channels that begin a row of `spots`."""

_per_spot = stack_array(np.uint16, MAX_CELLS)


def _shared_channels(params: Params) -> tuple[Channel, ...]:
    return (
        Channel("phase", len(PHASES)),
        Channel("to_move", params.players - 1),
        Channel("passes", params.players),
        Channel("damage", DEAD),
        Channel("feelers", params.max_feelers),
        Channel("bred", 1),
        Channel("chosen", 1),
        Channel("triangle", 2),
    )


def views(params: Params) -> dict[str, View]:
    seats = tuple(Channel(f"spots_{seat}", 1) for seat in range(params.players))
    steps = tuple(
        Channel(f"line_{line}_{axis}", max(1, size - 1), -max(1, size - 1))
        for line in range(params.max_feelers)
        for axis, size in (("rows", params.rows), ("cols", params.cols))
    )
    place = (Channel("owner", params.players), Channel("row", params.rows), Channel("col", params.cols))
    partners = tuple(Channel(f"line_{line}", params.max_spots) for line in range(params.max_feelers))
    shared = _shared_channels(params)
    return {
        "planes": View(planes, (params.rows, params.cols), seats + shared + steps),
        "spots": View(spots, (params.max_spots,), place + shared + partners, np.int16),
    }


@inline
def _seen_from(board: Board, observer: int, seat: int) -> int:
    return seat - observer + (board.players if seat < observer else 0)


@inline
def _write_turn(board: Board, state: State, seat: int, table: Array, shared: int) -> None:
    """Blank a table of (places, channels), but for the channels that are the same everywhere."""
    clear(table[0])
    table[0, shared + PHASE] = state.phase + 1
    table[0, shared + TO_MOVE] = _seen_from(board, seat, state.player)
    table[0, shared + PASSES] = state.passes
    repeat_first(table)


@inline
def _write_marks(state: State, table: Array, place_of: Array, shared: int) -> None:
    for spot in state.bred:
        table[place_of[spot], shared + BRED] = 1
    if state.phase == SECOND_END:
        table[place_of[state.first_end], shared + CHOSEN] = 1
    elif state.phase == BREEDING:
        table[place_of[state.first_end], shared + TRIANGLE] = table[place_of[state.second_end], shared + TRIANGLE] = 1
        for index in range(state.waiting):
            table[place_of[state.third_corners[index]], shared + TRIANGLE] = 2


@jit
def planes(board: Board, state: State, seat: int, out: Array) -> None:
    table, shared = as_table(out), board.players
    _write_turn(board, state, seat, table, shared)
    lines_seen = _per_spot()
    for spot in range(state.spots):
        cell = np.uint16(state.cell[spot])
        table[cell, _seen_from(board, seat, state.owner[spot] + 0)] = 1
        table[cell, shared + DAMAGE] = state.damage[spot]
        table[cell, shared + FEELERS] = state.feelers[spot]
        lines_seen[spot] = 0
    for line in range(state.lines):
        for side in range(2):
            spot, other = state.line_ends[line, side], state.line_ends[line, 1 - side]
            cell, channel = np.uint16(state.cell[spot]), shared + FIRST_LINE + 2 * lines_seen[spot]
            table[cell, channel] = state.row[other] - state.row[spot]
            table[cell, channel + 1] = state.col[other] - state.col[spot]
            lines_seen[spot] += 1
    _write_marks(state, table, state.cell, shared)


@jit
def spots(board: Board, state: State, seat: int, table: Array) -> None:
    _write_turn(board, state, seat, table, SPOTS_SHARED)
    row_of, lines_seen = _per_spot(), _per_spot()
    row = 0
    for distance in range(board.players):
        for spot in state.owned[seat + distance - (board.players if seat + distance >= board.players else 0)]:
            table[row, OWNER] = distance + 1
            table[row, ROW] = state.row[spot]
            table[row, COL] = state.col[spot]
            table[row, SPOTS_SHARED + DAMAGE] = state.damage[spot]
            table[row, SPOTS_SHARED + FEELERS] = state.feelers[spot]
            row_of[spot], lines_seen[spot] = row, 0
            row += 1
    for line in range(state.lines):
        for side in range(2):
            spot, other = state.line_ends[line, side], state.line_ends[line, 1 - side]
            table[row_of[spot], SPOTS_SHARED + FIRST_LINE + lines_seen[spot]] = row_of[other] + 1
            lines_seen[spot] += 1
    _write_marks(state, table, row_of, SPOTS_SHARED)
