"""Penicillin's two observations. Each is a table with a place for every spot: its cell, or its number.

All else is zero, but the first place always tells whose turn it is. Seats count from the observer.
"""

import numpy as np

from penicillin_env.params import Params
from penicillin_env.state import BREEDING, DEAD, PHASES, SECOND_END, Board, State
from petri.compiled.jit import inline, jit
from petri.compiled.memory import as_table, clear
from petri.compiled.record import Array
from petri.core.view import Channel, View

OWN, OPPONENT, DAMAGE, FEELERS, PHASE, TO_MOVE, PASSES, BRED, CHOSEN, TRIANGLE, SHARED = range(11)
"""The channels that both begin with, and how many those are."""
ROW, COL, FIRST_PARTNER = range(SHARED, SHARED + 3)


def views(params: Params) -> dict[str, View]:
    shared = (
        Channel("own", 1),
        Channel("opponent", params.players - 1),
        Channel("damage", DEAD),
        Channel("feelers", params.max_feelers),
        Channel("phase", len(PHASES)),
        Channel("to_move", params.players - 1),
        Channel("passes", params.players),
        Channel("bred", 1),
        Channel("chosen", 1),
        Channel("triangle", 2),
    )
    steps = tuple(
        Channel(f"line_{line}_{axis}", max(1, size - 1), -max(1, size - 1))
        for line in range(params.max_feelers)
        for axis, size in (("rows", params.rows), ("cols", params.cols))
    )
    place = (Channel("row", params.rows), Channel("col", params.cols))
    partners = tuple(Channel(f"line_{line}", params.max_spots) for line in range(params.max_feelers))
    return {
        "planes": View(planes, (params.rows, params.cols), shared + steps),
        "spots": View(spots, (params.max_spots,), shared + place + partners, np.int16),
    }


@inline
def _seen_from(players: int, observer: int, seat: int) -> int:
    return seat - observer + players * (seat < observer)


@inline
def _place(state: State, spot: int, by_cell: bool) -> int:
    return state.cell[spot] + 0 if by_cell else spot + 0


@inline
def _write_shared(board: Board, state: State, seat: int, table: Array, by_cell: bool) -> None:
    players = board.players
    phase, to_move, passes = state.phase + 1, _seen_from(players, seat, state.player), state.passes
    table[0, PHASE], table[0, TO_MOVE], table[0, PASSES] = phase, to_move, passes
    for spot in range(state.spots):
        turns_away, damage, feelers = (
            _seen_from(players, seat, state.owner[spot]),
            state.damage[spot],
            state.feelers[spot],
        )
        channels = table[_place(state, spot, by_cell)]
        channels[OWN], channels[OPPONENT], channels[DAMAGE], channels[FEELERS] = (
            turns_away == 0,
            turns_away,
            damage,
            feelers,
        )
        channels[PHASE], channels[TO_MOVE], channels[PASSES] = phase, to_move, passes
        channels[BRED] = channels[CHOSEN] = channels[TRIANGLE] = 0
    for spot in state.bred:
        table[_place(state, spot, by_cell), BRED] = 1
    if state.phase == SECOND_END:
        table[_place(state, state.first_end, by_cell), CHOSEN] = 1
    elif state.phase == BREEDING:
        table[_place(state, state.first_end, by_cell), TRIANGLE] = 1
        table[_place(state, state.second_end, by_cell), TRIANGLE] = 1
        for index in range(state.waiting):
            table[_place(state, state.third_corners[index], by_cell), TRIANGLE] = 2


@inline
def _unwritten(count: int, follows: bool) -> range:
    """A step adds at most one spot and one line, and neither ever moves."""
    return range(max(0, count - 1) if follows else 0, count)


@jit
def planes(board: Board, state: State, seat: int, out: Array, follows: bool) -> None:
    table = as_table(out)
    if not follows:
        clear(table)
    _write_shared(board, state, seat, table, True)
    for line in _unwritten(state.lines, follows):
        start, end = state.line_ends[line, 0], state.line_ends[line, 1]
        rows, cols = state.row[end] - state.row[start], state.col[end] - state.col[start]
        at_start, first = state.cell[start], SHARED + 2 * state.line_slots[line, 0]
        at_end, second = state.cell[end], SHARED + 2 * state.line_slots[line, 1]
        table[at_start, first], table[at_start, first + 1] = rows, cols
        table[at_end, second], table[at_end, second + 1] = -rows, -cols


@jit
def spots(board: Board, state: State, seat: int, table: Array, follows: bool) -> None:
    if not follows:
        clear(table)
    _write_shared(board, state, seat, table, False)
    for spot in _unwritten(state.spots, follows):
        table[spot, ROW], table[spot, COL] = state.row[spot], state.col[spot]
    for line in _unwritten(state.lines, follows):
        start, end = state.line_ends[line, 0], state.line_ends[line, 1]
        table[start, FIRST_PARTNER + state.line_slots[line, 0]] = end + 1
        table[end, FIRST_PARTNER + state.line_slots[line, 1]] = start + 1
