"""Penicillin's whole turns, as `petri.core.rules.Turns` describes them."""

import numpy as np

from penicillin_env.chains import CORNERS, begins_turn, finish_turn
from penicillin_env.plans import find_plans, new_plans
from penicillin_env.prospects import judge
from penicillin_env.state import SECOND_END, SETUP, Board, State
from petri.compiled import rng
from petri.compiled.jit import jit

__all__ = ["begins_turn", "effort", "finish_turn", "judge", "position_key"]

_OPENING_LINES = 8
"""For each player."""


@jit
def position_key(board: Board, state: State) -> np.uint64:
    chosen = state.cell[state.first_end] + 1 if state.phase == SECOND_END else 0
    key = rng.mix(np.uint64(state.player | state.phase << 4 | state.passes << 12 | chosen << 16))
    for index in range(state.waiting):
        triangle = np.uint64(index)
        for corner in (state.first_end + 0, state.second_end + 0, state.third_corners[index] + 0):
            triangle += rng.mix(np.uint64(state.cell[corner] | 1 << 34))
        key += rng.mix(triangle)
    for spot in range(state.spots):
        traits = state.owner[spot] | state.feelers[spot] << 4 | state.damage[spot] << 8 | (spot in state.bred) << 10
        key += rng.mix(np.uint64(traits | state.cell[spot] << 12 | 1 << 32))
    for line in range(state.lines):
        one, other = state.cell[state.line_ends[line, 0]] + 0, state.cell[state.line_ends[line, 1]] + 0
        key += rng.mix(np.uint64(min(one, other) | max(one, other) << 16 | 1 << 33))
    return key


@jit
def effort(board: Board, state: State) -> tuple[float, int]:
    """The opening decides most games. Later, turns matter while the sides can still hit each other."""
    if state.phase == SETUP:
        return (0.0 if state.placed[state.player] < CORNERS else 0.5), 0
    plans, builds, fights = new_plans(), False, False
    for seat in range(board.players):
        for plan in plans[: find_plans(board, state, seat, plans)]:
            builds |= seat == state.player
            fights |= plan.hits > 0
    if not builds:
        return 0.0, 0
    if fights and state.lines < _OPENING_LINES * board.players:
        return 1.0, 3
    return (0.25 if fights else 0.08), 0
