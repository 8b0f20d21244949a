"""Threats: what it would cost to kill each spot, and how much territory would go with it."""

import numpy as np

from penicillin_env.geometry import centre, inner_cells, inner_rows, triangle_touches
from penicillin_env.params import MAX_CELLS
from penicillin_env.plans import is_corner, plan_triangle
from penicillin_env.state import BREEDING, DEAD, MAY_SACRIFICE, Board, State
from petri.compiled.jit import inline, jit
from petri.compiled.memory import clear, stack_array
from petri.compiled.record import Array

FAR = 99
"""As a cost: there is no such triangle."""
_NONE = -1
_ONE_MORE = 2
"""What a second triangle costs at least once the first is closed, and about what the first saves it."""
_LONGEST_RUSH = 24

_three_per_cell = stack_array(np.int16, 3 * MAX_CELLS)


@jit
def note_hits(board: Board, state: State, plans: Array, cheapest: Array, second: Array) -> None:
    """For each living spot, what the two cheapest opposing triangles that hit it cost."""
    for seat in range(board.players):
        for spot in state.alive[seat]:
            cheapest[spot] = second[spot] = FAR
            for plan in plans:
                hostile = plan.hits > 0 and board.team[state.owner[plan.corners[0]]] != board.team[seat]
                if (
                    hostile
                    and plan.cost < second[spot]
                    and triangle_touches(board, plan_triangle(state, plan), centre(state, spot))
                ):
                    cheapest[spot], second[spot] = min(cheapest[spot], plan.cost), max(cheapest[spot], plan.cost)


@jit
def note_loads(board: Board, state: State, seat: int, plans: Array, cheapest: Array, marks: Array, loads: Array) -> int:
    """A spot's load is the cells with room that only its triangles enclose. Returns those that no attack can take.

    `marks` becomes odd for every cell that the seat's plans enclose.
    """
    needed, safe = _three_per_cell(), 0
    clear(marks[: board.cells])
    for plan in plans:
        if plan.breeds and state.owner[plan.corners[0]] == seat:
            corners = plan_triangle(state, plan)
            is_safe = min(cheapest[plan.corners[0]], cheapest[plan.corners[1]], cheapest[plan.corners[2]]) == FAR
            for row in inner_rows(board, corners):
                for cell in inner_cells(board, corners, row):
                    for at in range(3 if cell in state.room else 0):
                        spot = needed[3 * cell + at] if marks[cell] else plan.corners[at]
                        needed[3 * cell + at] = spot if is_corner(plan.corners, spot) else _NONE
                    marks[cell] |= 1 + 2 * is_safe
    for spot in state.alive[seat]:
        loads[spot] = 0
    for cell in state.room:
        safe += marks[cell] >> 1
        for at in range(3 if marks[cell] else 0):
            if needed[3 * cell + at] != _NONE:
                loads[needed[3 * cell + at]] += 1
    return safe


@inline
def fuel(board: Board, state: State, seat: int) -> int:
    """The actions that a seat could take in one turn and still keep three spots."""
    has_acted = seat == state.player and (state.phase == MAY_SACRIFICE or state.phase == BREEDING)
    lives = 0
    for spot in state.alive[seat]:
        lives += DEAD - state.damage[spot]
    return max(0, lives - 3) + (not has_acted)


@inline
def threat_to(board: Board, state: State, seat: int) -> int:
    """The most `fuel` that an opponent has."""
    most = 0
    for other in range(board.players):
        most = max(most, fuel(board, state, other) * (board.team[other] != board.team[seat]))
    return min(most, _LONGEST_RUSH)


@inline
def kill_cost(state: State, spot: int, cheapest: Array, second: Array) -> int:
    return int(cheapest[spot] + (0 if state.damage[spot] else max(_ONE_MORE, second[spot] - _ONE_MORE)))
