"""Penicillin for the `pointer` network: the living spots are the pieces, and each move points at one.

Geometry comes as distances and as what the plans would hit, never as raw coordinates. So a position and its
mirror images give the same features, and the network learns all four at once.
"""

import math

import numpy as np

from penicillin_env.engine import decode
from penicillin_env.geometry import (
    Point,
    centre,
    cross,
    crowded_cells,
    crowded_rows,
    squared_distance,
    triangle,
    triangle_touches,
)
from penicillin_env.params import MAX_CELLS, MAX_FEELERS, Params
from penicillin_env.plans import Plan, find_plans, new_plans, plan_triangle, victims
from penicillin_env.players import advances_by_link
from penicillin_env.state import LINK, PASS, PHASES, PLACE, SECOND_END, SETUP, STRENGTHEN, Board, State
from penicillin_env.territory import claim, extent, per_cell, share_of
from petri.compiled.bitset import nth
from petri.compiled.jit import inline, jit
from petri.compiled.memory import clear, stack_array
from petri.compiled.record import Array
from petri.core.features import NO_PIECE, Features

HORIZON = 6
"""What a triangle of new spots takes. Dearer plans count only in the totals."""
OUTLOOK = 2 * HORIZON + 6
"""The columns that `_note_plan` fills."""

# Columns of the summary. Each side has a tally, and the mover has a second outlook for plans with no bred corner.
PASSES, ROOM, MARGIN, TALLY = range(len(PHASES), len(PHASES) + 4)
TALLY_WIDTH = 7
OUTLOOKS = TALLY + 2 * TALLY_WIDTH
SUMMARY = OUTLOOKS + 3 * OUTLOOK

# Columns of a piece: its own marks, its part in its owner's plans, and its part in the others' plans.
AS_CORNER = 15
AS_VICTIM = AS_CORNER + 6
PIECE = AS_VICTIM + 4
STAKE = AS_CORNER + 4
"""The territory of the plans that the piece is a corner of."""

# Columns of a move: its kind, the outlook of the plans that it advances, and the site of a placing.
ADVANCES = PASS + 1
SITE = ADVANCES + OUTLOOK
MOVE = SITE + 15

_per_spot = stack_array(np.int16, MAX_CELLS)


def describe(params: Params) -> Features:
    return Features(write, SUMMARY, MOVE, PIECE, MAX_FEELERS, params.max_spots)


@inline
def _raise_to(row: Array, column: int, value: float) -> None:
    row[column] = max(row[column], value)


@jit
def _note_plan(row: Array, first: int, plan: Plan, harm: float) -> None:
    """Add a plan to an outlook: the best worth and the most kills within each number of actions, and totals."""
    for cost in range(plan.cost - 1, HORIZON):
        _raise_to(row, first + cost, plan.worth / 3)
        _raise_to(row, first + HORIZON + cost, plan.kills / 3)
    _raise_to(row, first + 2 * HORIZON, plan.worth / plan.cost / 2)
    row[first + 2 * HORIZON + 1] += plan.worth / plan.cost**2 / 4
    row[first + 2 * HORIZON + 2] += (plan.cost == 1) * plan.worth / 3
    _raise_to(row, first + 2 * HORIZON + 3, harm / plan.cost)
    _raise_to(row, first + 2 * HORIZON + 4, harm / 3)
    _raise_to(row, first + 2 * HORIZON + 5, plan.share / 5 / plan.cost)


@inline
def _off_centre(board: Board, point: Point) -> tuple[float, float]:
    return abs(2 * point[0] + 1 - board.rows) / board.rows, abs(2 * point[1] + 1 - board.cols) / board.cols


@jit
def _write_spot(board: Board, state: State, spot: int, piece: Array, tally: Array) -> None:
    turns_away = (state.owner[spot] - state.player) % board.players
    free, spare = state.feelers[spot] - state.used_feelers[spot], board.max_feelers - state.used_feelers[spot]
    piece[0] = turns_away == 0
    piece[1] = turns_away == 1
    piece[2], piece[3] = _off_centre(board, centre(state, spot))
    piece[4] = state.damage[spot]
    piece[5], piece[6], piece[7] = free / 2, free >= 1, free >= 2
    piece[8], piece[9], piece[10] = spare / 4, spare >= 1, spare >= 2
    piece[11] = spot in state.bred
    piece[12] = state.phase == SECOND_END and spot == state.first_end
    piece[13] = len(state.in_sight[spot] & state.alive[state.owner[spot]]) / 8
    piece[14] = (state.living[state.owner[spot]] - state.living[state.player]) / 6
    tally[0] += 1 / 10
    tally[1] += state.damage[spot] / 5
    tally[2] += (1 - state.damage[spot]) / 5
    tally[3] += free / 10
    tally[4] += spare / 30


@inline
def _note_corners(plan: Plan, pieces: Array, piece_of: Array) -> None:
    for corner in plan.corners:
        piece = pieces[piece_of[corner]]
        _raise_to(piece, AS_CORNER, plan.worth / plan.cost / 2)
        _raise_to(piece, AS_CORNER + 1, (plan.cost <= 2) * plan.worth / 3)
        _raise_to(piece, AS_CORNER + 2, plan.worth / 3)
        piece[AS_CORNER + 3] += plan.worth / plan.cost / 10
        piece[STAKE] += plan.share / 10
        _raise_to(piece, STAKE + 1, plan.share / 10)


@jit
def _note_victims(board: Board, state: State, plan: Plan, pieces: Array, piece_of: Array) -> float:
    """Mark the spots that a plan would hit. Return its harm: the territory that hangs on them, more if they die."""
    corners, harm = plan_triangle(state, plan), 0.0
    for other in range(board.players if plan.hits else 0):
        if other != state.owner[plan.corners[0]]:
            for spot in state.alive[other]:
                if triangle_touches(board, corners, centre(state, spot)):
                    piece = pieces[piece_of[spot]]
                    _raise_to(piece, AS_VICTIM, 1 / plan.cost)
                    _raise_to(piece, AS_VICTIM + 1, plan.worth / plan.cost / 2)
                    _raise_to(piece, AS_VICTIM + 2, 1 - plan.cost / 8)
                    piece[AS_VICTIM + 3] += 1 / plan.cost / 4
                    harm += piece[STAKE] * (0.5 + state.damage[spot])
    return harm


@inline
def _write_room_taken(board: Board, state: State, cell: int, claims: Array, site: Array) -> None:
    """The territory that a spot on this cell would use up: the mover's alone, contested, and the others'."""
    row, col = divmod(cell, board.cols)
    mine = 1 << state.player
    for near in crowded_rows(board, row):
        for beside in crowded_cells(board, row, col, near):
            if claims[beside] and beside in state.room:
                site[12 + (claims[beside] != mine) + (claims[beside] & mine == 0)] += board.spots_per_cell / 2


@jit
def _write_site(board: Board, state: State, point: Point, site: Array) -> None:
    """How far a cell lies from each side's spots, and the triangles that a spot there would make possible."""
    size = math.sqrt(board.cells)
    site[0], site[1] = _off_centre(board, point)
    for seat in range(board.players):
        column = 2 if seat == state.player else 4
        for spot in state.alive[seat]:
            distance = math.sqrt(squared_distance(point, centre(state, spot))) / size
            _raise_to(site, column, 1 - 2 * distance)
            site[column + 1] += distance / state.living[seat]
    own = state.alive[state.player]
    for a in own:
        for b in (state.in_sight[a] if state.phase == SETUP else state.joined[a]) & own:
            if a < b and max(state.used_feelers[a], state.used_feelers[b]) < board.max_feelers:
                area = abs(cross(centre(state, a), centre(state, b), point)) / board.cells
                hits, kills = victims(board, state, state.player, triangle(centre(state, a), centre(state, b), point))
                _raise_to(site, 6, 2 * area)
                _raise_to(site, 7, (hits + kills) / 3)
                site[8] += area / 2
                site[9] += (hits + kills) / 10


@inline
def _note_danger(board: Board, state: State, plan: Plan, actions: Array, moves: Array) -> None:
    """Mark the sites that an opponent's plan would hit."""
    corners = plan_triangle(state, plan)
    for index, action in enumerate(actions):
        if action < board.cells and triangle_touches(board, corners, divmod(action, board.cols)):
            _raise_to(moves[index], SITE + 10, 1 - plan.cost / 8)
            moves[index, SITE + 11] += 1 / plan.cost / 4


@jit
def write(
    board: Board,
    state: State,
    actions: Array,
    summary: Array,
    pieces: Array,
    links: Array,
    moves: Array,
    targets: Array,
) -> int:
    mover, count, rival = state.player, 0, 0
    piece_of, strengthening, linking = _per_spot(), _per_spot(), _per_spot()
    clear(summary)
    clear(moves)
    for turns_away in range(board.players):
        seat = (mover + turns_away) % board.players
        rival = max(rival, state.living[seat] * (seat != mover))
        for spot in state.alive[seat]:
            clear(pieces[count])
            _write_spot(board, state, spot, pieces[count], summary[TALLY + TALLY_WIDTH * (seat != mover) :])
            piece_of[spot] = count
            count += 1
        for spot in state.alive[seat]:
            joined = state.joined[spot] & state.alive[seat]
            for line in range(MAX_FEELERS):
                links[piece_of[spot], line] = piece_of[nth(joined, line)] if line < len(joined) else NO_PIECE
    summary[state.phase] = 1
    summary[PASSES] = state.passes
    summary[ROOM] = len(state.room) / board.cells
    summary[MARGIN] = (state.living[mover] - rival) / 4

    for index, action in enumerate(actions):
        kind, cell = decode(board, action)
        moves[index, kind] = 1
        targets[index] = NO_PIECE if kind == PLACE or kind == PASS else piece_of[state.spot_at[cell]]
        if kind == PLACE:
            _write_site(board, state, divmod(cell, board.cols), moves[index][SITE:])
        elif kind == STRENGTHEN:
            strengthening[state.spot_at[cell]] = index
        elif kind == LINK:
            linking[state.spot_at[cell]] = index

    plans, claims, cover, found = new_plans(), per_cell(), per_cell(), 0
    clear(claims[: board.cells])
    for seat in range(board.players):
        room_for = plans[found : found + len(plans) // board.players]
        own = room_for[: find_plans(board, state, seat, room_for)]
        found += len(own)
        claim(board, state, seat, own, claims, cover)
        for plan in own:
            plan.share = share_of(board, state, plan, cover)
            _note_corners(plan, pieces, piece_of)
    for seat in range(board.players):
        alone, whole = extent(board, state, seat, claims)
        summary[TALLY + TALLY_WIDTH * (seat != mover) + 5] += alone / 20
        summary[TALLY + TALLY_WIDTH * (seat != mover) + 6] += math.sqrt(whole) / 5
    for index, action in enumerate(actions):
        if action < board.cells:
            _write_room_taken(board, state, action, claims, moves[index][SITE:])

    for plan in plans[:found]:
        harm = _note_victims(board, state, plan, pieces, piece_of)
        if state.owner[plan.corners[0]] != mover:
            _note_plan(summary, OUTLOOKS + OUTLOOK, plan, harm)
            if state.can_place:
                _note_danger(board, state, plan, actions, moves)
            continue
        _note_plan(summary, OUTLOOKS, plan, harm)
        all_ready = True
        for index, corner in enumerate(plan.corners):
            all_ready &= corner not in state.bred
            if plan.lacking[index] > 0 and corner in state.can_strengthen:
                _note_plan(moves[strengthening[corner]], ADVANCES, plan, harm)
            if corner in state.can_link and advances_by_link(state, plan.corners, index):
                _note_plan(moves[linking[corner]], ADVANCES, plan, harm)
        if all_ready:
            _note_plan(summary, OUTLOOKS + 2 * OUTLOOK, plan, harm)
    return count
