"""What holds in every running game of Penicillin, for `petri.testing.invariants`. It calls nothing of the engine."""

import numpy as np

from penicillin_env.state import DEAD, Board, State
from petri.compiled.jit import inline, jit
from petri.testing.invariants import SOUND

INVARIANTS = (
    "every spot is on the sheet and has an owner",
    "spots never overlap",
    "a spot has from 1 to max_feelers feelers, and at most 2 damage",
    "a line joins two spots of one player, once, and ties up a feeler of each",
    "a score counts the player's living spots",
    "the mover is offered only their own living spots, and cells with room",
)
_ON_SHEET, _APART, _FEELERS, _LINES, _LIVING, _OFFERS = range(len(INVARIANTS))


@inline
def _on_sheet(board: Board, state: State) -> bool:
    if not 0 <= state.spots <= len(state.cell):
        return False
    sound = True
    for spot in range(state.spots):
        row, col = state.row[spot], state.col[spot]
        sound &= (0 <= row < board.rows) & (0 <= col < board.cols) & (state.cell[spot] == row * board.cols + col)
        sound &= 0 <= state.owner[spot] < board.players
    return sound


@inline
def _apart(board: Board, state: State) -> bool:
    too_close = 0
    for rows in range(board.crowded_rows):
        too_close = max(too_close, rows * rows + board.crowding[rows] * board.crowding[rows])
    nearest = np.int32(2**30)
    for spot in range(state.spots):
        for other in range(spot):
            down, across = state.row[spot] - state.row[other], state.col[spot] - state.col[other]
            nearest = min(nearest, np.int32(down * down + across * across))
    return bool(nearest > too_close)


@inline
def _feelers_in_range(board: Board, state: State) -> bool:
    sound = True
    for spot in range(state.spots):
        sound &= (1 <= state.feelers[spot] <= board.max_feelers) & (0 <= state.damage[spot] <= DEAD)
    return sound


@inline
def _lines_add_up(state: State) -> bool:
    if not 0 <= state.lines <= len(state.line_ends):
        return False
    for line in range(state.lines):
        start, end = state.line_ends[line, 0] + 0, state.line_ends[line, 1] + 0
        if start == end or max(start, end) >= state.spots or state.owner[start] != state.owner[end]:
            return False
        if start not in state.joined[end] or end not in state.joined[start]:
            return False
    ends = 0
    for spot in range(state.spots):
        ends += state.used_feelers[spot]
        if not len(state.joined[spot]) == state.used_feelers[spot] <= state.feelers[spot]:
            return False
    return ends == 2 * state.lines


@inline
def _living_add_up(board: Board, state: State) -> bool:
    uncounted = 0
    for spot in range(state.spots):
        uncounted += state.damage[spot] < DEAD
        if (state.damage[spot] < DEAD) != (spot in state.alive[state.owner[spot]]):
            return False
    for seat in range(board.players):
        uncounted -= state.living[seat]
        if state.living[seat] != len(state.alive[seat]):
            return False
    return uncounted == 0


@jit
def broken(board: Board, state: State) -> int:
    if not _on_sheet(board, state):
        return _ON_SHEET
    if not _apart(board, state):
        return _APART
    if not _feelers_in_range(board, state):
        return _FEELERS
    if not _lines_add_up(state):
        return _LINES
    if not _living_add_up(board, state):
        return _LIVING
    offered = state.can_strengthen | state.can_link | state.can_sacrifice
    if bool(offered - state.alive[state.player]) or bool(state.can_place - state.room):
        return _OFFERS
    return SOUND
