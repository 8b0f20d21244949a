"""Territory: the room that a player's plans enclose. Spots breed only inside triangles, so it never grows."""

from typing import Any

import numpy as np

from penicillin_env.geometry import inner_cells, inner_rows
from penicillin_env.params import MAX_CELLS
from penicillin_env.plans import plan_triangle
from penicillin_env.state import Board, State
from petri.compiled.jit import inline, jit
from petri.compiled.memory import clear, stack_array
from petri.compiled.record import Array

per_cell = per_spot = stack_array(np.int16, MAX_CELLS)


@jit
def claim(board: Board, state: State, side: int, plans: Array, claims: Array, cover: Array) -> None:
    """Set the bit of a seat or a team in `claims` for each cell that the plans enclose, and count them in `cover`."""
    clear(cover[: board.cells])
    for plan in plans:
        corners = plan_triangle(state, plan)
        for row in inner_rows(board, corners) if plan.breeds else range(0):
            for cell in inner_cells(board, corners, row):
                cover[cell] += 1
    for cell in range(board.cells):
        claims[cell] |= (cover[cell] > 0) << side


@jit
def share_of(board: Board, state: State, plan: Any, cover: Array) -> float:
    """A plan's part of its owner's territory, in spots: each cell with room is shared by the plans that enclose it."""
    corners, share = plan_triangle(state, plan), 0.0
    for row in inner_rows(board, corners) if plan.breeds else range(0):
        for cell in inner_cells(board, corners, row):
            share += (cell in state.room) / cover[cell]
    return share * board.spots_per_cell


@inline
def extent(board: Board, state: State, side: int, claims: Array) -> tuple[float, float]:
    """A side's territory in spots: what it alone claims, and all that it claims."""
    alone = whole = 0
    for cell in state.room:
        alone += claims[cell] == 1 << side
        whole += claims[cell] >> side & 1
    return alone * board.spots_per_cell, whole * board.spots_per_cell
