"""A random turn worth trying: a chain of triangles, paid for by the spots that are needed least."""

import math
from typing import Any

import numpy as np

from penicillin_env import engine
from penicillin_env.geometry import centre, cross, insets, squared_distance
from penicillin_env.plans import find_plans, is_corner, new_plans, plan_triangle
from penicillin_env.players import careful
from penicillin_env.state import (
    BREEDING,
    DEAD,
    FREE_ACTION,
    LINK,
    MAY_SACRIFICE,
    PASS,
    PLACE,
    SACRIFICE,
    SECOND_END,
    SETUP,
    STRENGTHEN,
    Board,
    State,
)
from petri.compiled import rng
from petri.compiled.jit import inline, jit
from petri.compiled.memory import stack_array
from petri.compiled.record import Array
from petri.core.rules import RUNNING

CORNERS = 4
"""The first spots of a setup go to the corners of the sheet, between which they enclose the most."""
_NONE = -1
_LONGEST_ACTION = 12
"""In steps: a sacrifice, two ends, a breeding for each feeler, and the pass that ends the turn."""

_three_spots = stack_array(np.int64, 3)


@inline
def begins_turn(board: Board, state: State) -> bool:
    return (state.phase == FREE_ACTION) | (state.phase == SETUP)


@jit
def _by_a_corner(board: Board, state: State, generator: Array) -> int:
    """A cell as near as can be to a corner of the sheet that the mover has no spot by. The nearest such comes first."""
    best, least = 0, math.inf
    for corner in range(CORNERS):
        target = (corner >> 1) * (board.rows - 1), (corner & 1) * (board.cols - 1)
        nearest = math.inf
        for spot in state.owned[state.player]:
            is_taken = (2 * state.row[spot] >= board.rows) * 2 + (2 * state.col[spot] >= board.cols) == corner
            nearest = min(nearest, -math.inf if is_taken else math.sqrt(squared_distance(target, centre(state, spot))))
        detour = 1000.0 if nearest < 0 else 0.0 if nearest == math.inf else 0.1 * nearest
        for cell in state.can_place:
            row, col = divmod(cell, board.cols)
            cost = abs(row - target[0]) + abs(col - target[1]) + detour + 1.5 * rng.uniform(generator)
            if cost < least:
                best, least = cell, cost
    return best


@jit
def _site(board: Board, state: State, generator: Array) -> int:
    """A cell for a new spot. Each call has its own taste: far from the mover's spots or near, inside or at the edge."""
    setup = state.phase == SETUP
    if setup and state.placed[state.player] < CORNERS:
        return _by_a_corner(board, state, generator)
    apart = 0.0 if setup else 2 * rng.uniform(generator) - 0.8
    outward, inset = (4.0, rng.below(generator, 4)) if setup else (2 * rng.uniform(generator) - 1, 0)
    noise, best, best_score = 3 * rng.uniform(generator), 0, -math.inf
    for cell in state.can_place:
        point, nearest = divmod(cell, board.cols), 2**20
        for spot in state.owned[state.player]:
            nearest = min(nearest, squared_distance(point, centre(state, spot)))
        edge = min(insets(board, point))
        score = apart * math.sqrt(nearest) - outward * abs(edge - inset) + noise * rng.uniform(generator)
        if score > best_score:
            best, best_score = cell, score
    return best


@jit
def _choose_triangle(board: Board, state: State, generator: Array, corners: Array) -> bool:
    """Draw a plan of ready spots, likelier the more it brings for each action. False if there is none."""
    plans, best_score = new_plans(), -math.inf
    noise, for_area = 0.6 * rng.uniform(generator), 4 * rng.uniform(generator) / board.cells
    for plan in plans[: find_plans(board, state, state.player, plans)]:
        a, b, c = plan.corners[0], plan.corners[1], plan.corners[2]
        if plan.worth > 0 and not (a in state.bred or b in state.bred or c in state.bred):
            points: Any = plan_triangle(state, plan)
            gain = plan.worth + for_area * cross(points[0], points[1], points[2])
            score = math.log(gain / plan.cost) + noise * rng.gumbel(generator)
            if score > best_score:
                corners[0], corners[1], corners[2], best_score = a, b, c, score
    return best_score > -math.inf


@jit
def _work_on(board: Board, state: State, generator: Array, corners: Array) -> tuple[int, int]:
    """The next action toward a triangle: a spot to strengthen and _NONE, or the ends of a line. Both _NONE if none."""
    turn, links_first = rng.below(generator, 3), rng.below(generator, 2)
    start = end = weak = _NONE
    for index in range(3):
        spot, one, other = corners[(index + turn) % 3], corners[(index + turn + 1) % 3], corners[(index + turn + 2) % 3]
        if state.damage[spot] == DEAD or (one not in state.joined[spot] and one not in state.in_sight[spot]):
            return _NONE, _NONE
        needs = state.used_feelers[spot] + (one not in state.joined[spot]) + (other not in state.joined[spot])
        if needs > board.max_feelers:
            return _NONE, _NONE
        if needs > state.feelers[spot]:
            weak = spot
        if spot in state.free and one in engine.partners(state, spot):
            start, end = spot, one
    return (start, end) if start != _NONE and (links_first or weak == _NONE) else (weak, _NONE)


@jit
def _least_needed(board: Board, state: State, generator: Array, corners: Array) -> int:
    """A spot to sacrifice, or _NONE. Outlying spots hold the territory, and the triangle's corners must live."""
    row = col = 0.0
    for spot in state.alive[state.player]:
        row, col = (
            row + state.row[spot] / state.living[state.player],
            col + state.col[spot] / state.living[state.player],
        )
    best, least = _NONE, math.inf
    for spot in state.can_sacrifice:
        dies = state.damage[spot] == DEAD - 1
        if not (dies and is_corner(corners, spot)):
            reach = ((state.row[spot] - row) ** 2 + (state.col[spot] - col) ** 2) / board.cells
            reach *= state.used_feelers[spot] < board.max_feelers
            need = math.log(reach + 0.03) + 0.5 * dies - 0.7 * rng.gumbel(generator)
            if need < least:
                best, least = spot, need
    return best


@jit
def finish_turn(board: Board, state: State, generator: Array, actions: Array) -> int:
    """Close some triangles, or none, and sometimes pay for a few actions toward the next."""
    triangles = spare = count = 0
    while rng.uniform(generator) < (0.55 if triangles else 0.7):
        triangles += 1
    while rng.uniform(generator) < (0.6 if spare else 0.2):
        spare += 1
    corners, aims, end = _three_spots(), False, _NONE
    while True:
        if state.phase == SETUP or state.phase == BREEDING:
            action = PLACE * board.cells + _site(board, state, generator)
        elif state.phase == SECOND_END:
            action = careful(board, state, generator, actions) if end == _NONE else LINK * board.cells + state.cell[end]
        else:
            start, end = _work_on(board, state, generator, corners) if aims else (_NONE, _NONE)
            triangles -= aims and start == _NONE and triangles > 0
            stops = state.phase == MAY_SACRIFICE and (triangles + spare == 0 or count + _LONGEST_ACTION > len(actions))
            if start == _NONE and not stops:
                aims = _choose_triangle(board, state, generator, corners)
                start, end = _work_on(board, state, generator, corners) if aims else (_NONE, _NONE)
            if state.phase == MAY_SACRIFICE:
                spot = _NONE if stops or start == _NONE else _least_needed(board, state, generator, corners)
                action = PASS * board.cells if spot == _NONE else SACRIFICE * board.cells + state.cell[spot]
                spare -= triangles == 0
            elif start == _NONE:
                action = careful(board, state, generator, actions)
            else:
                action = (STRENGTHEN if end == _NONE else LINK) * board.cells + state.cell[start]
        actions[count] = action
        count += 1
        engine.step(board, state, action)
        if state.status != RUNNING or begins_turn(board, state):
            return count
