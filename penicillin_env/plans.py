"""Plans: the triangles that a player could still close, with what each costs and brings."""

from typing import Annotated, Any

import numpy as np

from penicillin_env.engine import triangle_of
from penicillin_env.geometry import Triangle, centre, cross, inner_cells, inner_rows, triangle_touches
from penicillin_env.state import DEAD, Board, State
from petri.compiled.bitset import Bitset, copy, empty, single
from petri.compiled.jit import inline, jit
from petri.compiled.memory import stack_array
from petri.compiled.record import Array, Float, Int, dtype_of

MAX_PLANS = 1024
"""A player with more, on a sheet far larger than the presets, considers those among the oldest spots."""

BREED_WORTH, HIT_WORTH, KILL_WORTH = 1.0, 0.5, 0.8
"""In points. A kill is also a hit."""


class Plan:
    corners: Annotated[Array, np.int64, 3]
    lacking: Annotated[Array, np.int64, 3]
    """The feelers that each corner still needs."""
    cost: Int
    """Actions until it closes."""
    breeds: Int
    hits: Int
    kills: Int
    """Both count the opponents' spots less the partners', so they and `worth` may be below 0."""
    hits_partner: Int
    worth: Float
    share: Float
    """Of its owner's territory. Only those who need it fill it in."""


new_plans = stack_array(dtype_of(Plan), MAX_PLANS)


@inline
def is_corner(corners: Array, spot: int) -> bool:
    return bool((corners[0] == spot) | (corners[1] == spot) | (corners[2] == spot))


@inline
def has_room(board: Board, state: State, corners: Triangle) -> bool:
    for row in inner_rows(board, corners):
        for cell in inner_cells(board, corners, row):
            if cell in state.room:
                return True
    return False


@inline
def are_partners(board: Board, seat: int, other: int) -> bool:
    return seat != other and bool(board.team[seat] == board.team[other])


@inline
def victims(board: Board, state: State, seat: int, corners: Triangle) -> tuple[int, int, bool]:
    """What a triangle of this seat would do: a plan's `hits`, `kills` and `hits_partner`."""
    net_hits, net_kills, hits_partner = 0, 0, False
    for other in range(board.players):
        if other != seat:
            hits = kills = 0
            for spot in state.alive[other]:
                hit = triangle_touches(board, corners, centre(state, spot))
                hits += hit
                kills += hit & (state.damage[spot] == DEAD - 1)
            if are_partners(board, seat, other):
                net_hits, net_kills, hits_partner = net_hits - hits, net_kills - kills, hits_partner or hits > 0
            else:
                net_hits, net_kills = net_hits + hits, net_kills + kills
    return net_hits, net_kills, hits_partner


@inline
def plan_triangle(state: State, plan: Any) -> Triangle:
    return triangle_of(state, plan.corners[0], plan.corners[1], plan.corners[2])


@inline
def _cost(board: Board, state: State, plan: Plan, a: int, b: int, c: int) -> bool:
    """Fill in a plan's corners and cost. False if the triangle is closed already, flat, or short of feelers."""
    ab, bc, ca = b not in state.joined[a], c not in state.joined[b], a not in state.joined[c]
    lines = ab + bc + ca
    needs = (state.used_feelers[a] + ab + ca, state.used_feelers[b] + ab + bc, state.used_feelers[c] + bc + ca)
    if lines == 0 or max(needs) > board.max_feelers or cross(centre(state, a), centre(state, b), centre(state, c)) == 0:
        return False
    plan.cost = lines
    for index, corner in enumerate((a, b, c)):
        plan.corners[index] = corner
        plan.lacking[index] = max(0, needs[index] - state.feelers[corner])
        plan.cost += plan.lacking[index]
    return True


@inline
def _within_reach(state: State, spot: int, unsated: Bitset) -> Bitset:
    """The spots that one is joined to or could be. `unsated` are those that can take another line."""
    return state.joined[spot] | (state.in_sight[spot] & unsated if spot in unsated else empty(unsated))


@jit
def find_plans(board: Board, state: State, seat: int, plans: Array) -> int:
    """Fill the start of `plans` with a seat's plans that would breed or hit, and return their number."""
    count = 0
    unsated = state.growable | state.free
    after_a = copy(state.alive[seat])
    for a in state.alive[seat]:
        after_a -= single(after_a, a)
        after_b = after_a & _within_reach(state, a, unsated)
        for b in after_b:
            after_b -= single(after_b, b)
            for c in after_b & _within_reach(state, b, unsated):
                plan = plans[count]
                if _cost(board, state, plan, a, b, c):
                    corners = triangle_of(state, a, b, c)
                    plan.breeds = has_room(board, state, corners)
                    plan.hits, plan.kills, plan.hits_partner = victims(board, state, seat, corners)
                    plan.worth = BREED_WORTH * plan.breeds + HIT_WORTH * plan.hits + KILL_WORTH * plan.kills
                    count += bool(plan.worth > 0 or plan.hits_partner)
                    if count == len(plans):
                        return count
    return count
