"""Penicillin's features, `v1`: those of `v0`, and then what one long turn could do.

`v0` looks six actions ahead, and shares territory out evenly. A rush takes a dozen actions, and what it destroys is the
territory that hangs on one spot alone.
"""

import dataclasses
import math

from penicillin_env import features
from penicillin_env.geometry import Point, centre, insets, line_touches, squared_distance, triangle_touches
from penicillin_env.params import Params
from penicillin_env.plans import new_plans, plan_triangle
from penicillin_env.state import DEAD, Board, State
from penicillin_env.territory import per_cell, per_spot
from penicillin_env.threats import FAR, fuel, kill_cost, note_hits, note_loads, threat_to
from petri.compiled.jit import jit
from petri.compiled.record import Array
from petri.core.features import Columns, Features, group, numbered

_SIDE = ("fuel", "spare_fuel", "pillars", "exposed", "doomed", "exposed_load", "doomed_load", "worst_load", "safe_room")
_SUMMARY = (*group("own_rush", _SIDE), *group("their_rush", _SIDE))
_PIECE = (
    "load",
    "idle",
    "at_edge",
    "in_corner",
    "exposed",
    "hit_ease",
    "kill_ease",
    "doomed",
    "strikes",
    "best_strike",
)
_MOVE = group("edge", ("nearness", "on", "corner", "corner_nearness", "blocks", "longest_blocked"))
SIDE, SUMMARY, PIECE = map(numbered, (_SIDE, _SUMMARY, _PIECE))
EDGE = numbered(name.partition(".")[2] for name in _MOVE)
_SUMMARY_WIDTH, _PIECE_WIDTH, _MOVE_WIDTH = map(len, (_SUMMARY, _PIECE, _MOVE))


def describe(params: Params) -> Features:
    """`v0`, with this as its later version."""
    first = features.describe(params)
    names = Columns(*(old + new for old, new in zip(first.columns, (_SUMMARY, _PIECE, _MOVE), strict=True)))
    summary, piece, move = map(len, names)
    later = dataclasses.replace(first, write=write, summary=summary, piece=piece, move=move, names=names, version="v1")
    return dataclasses.replace(first, later=(later,))


@jit
def _write_site(board: Board, state: State, point: Point, site: Array) -> None:
    rows, cols = insets(board, point)
    site[EDGE.nearness], site[EDGE.on] = 1 / (1 + min(rows, cols)), min(rows, cols) == 0
    site[EDGE.corner], site[EDGE.corner_nearness] = rows + cols == 0, 2 / (2 + rows + cols)
    own = state.alive[state.player]
    for a in own:
        for b in state.in_sight[a] & own:
            if a < b and line_touches(board, centre(state, a), centre(state, b), point):
                length = math.sqrt(squared_distance(centre(state, a), centre(state, b)) / board.cells)
                site[EDGE.blocks] += length / 2
                site[EDGE.longest_blocked] = max(site[EDGE.longest_blocked], length)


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
    room_for, piece_of, cheapest, second, loads = new_plans(), per_spot(), per_spot(), per_spot(), per_spot()
    count, found = features.write_with_plans(
        board, state, actions, summary, pieces, links, moves, targets, room_for, piece_of
    )
    plans, marks, first = room_for[:found], per_cell(), pieces.shape[1] - _PIECE_WIDTH
    note_hits(board, state, plans, cheapest, second)
    for seat in range(board.players):
        ours = board.team[seat] == board.team[state.player]
        side = summary[len(summary) - _SUMMARY_WIDTH + (SUMMARY.own_rush if ours else SUMMARY.their_rush) :]
        threat = threat_to(board, state, seat)
        side[SIDE.fuel] += min(fuel(board, state, seat), 16) / 8
        safe = note_loads(board, state, seat, plans, cheapest, marks, loads)
        side[SIDE.safe_room] += math.sqrt(safe * board.spots_per_cell) / 5
        for spot in state.alive[seat]:
            piece, (rows, cols) = pieces[piece_of[spot], first:], insets(board, centre(state, spot))
            kill = kill_cost(state, spot, cheapest, second)
            load, exposed, doomed = (loads[spot] * board.spots_per_cell / 20, cheapest[spot] < FAR, kill <= threat)
            piece[PIECE.load], piece[PIECE.idle] = math.sqrt(load), load == 0
            piece[PIECE.at_edge], piece[PIECE.in_corner] = min(rows, cols) == 0, rows + cols == 0
            piece[PIECE.exposed], piece[PIECE.doomed] = exposed, doomed
            piece[PIECE.hit_ease], piece[PIECE.kill_ease] = max(0.0, 1 - cheapest[spot] / 10), max(0.0, 1 - kill / 16)
            side[SIDE.spare_fuel] += (load == 0) * (DEAD - state.damage[spot]) / 12
            side[SIDE.pillars] += (load > 0) / 4
            side[SIDE.exposed] += exposed / 6
            side[SIDE.doomed] += doomed / 6
            side[SIDE.exposed_load] += exposed * load
            side[SIDE.doomed_load] += doomed * load
            side[SIDE.worst_load] = max(side[SIDE.worst_load], piece[PIECE.kill_ease] * load)
    for plan in plans:
        strike, seat = 0.0, state.owner[plan.corners[0]]
        for other in range(board.players if plan.hits > 0 else 0):
            for spot in state.alive[other]:
                if (
                    loads[spot]
                    and board.team[other] != board.team[seat]
                    and triangle_touches(board, plan_triangle(state, plan), centre(state, spot))
                ):
                    strike += loads[spot] * board.spots_per_cell / 10 * (1 + state.damage[spot]) / (2 + plan.cost)
        for corner in plan.corners:
            piece = pieces[piece_of[corner], first:]
            piece[PIECE.strikes] += strike / 4
            piece[PIECE.best_strike] = max(piece[PIECE.best_strike], strike)
    for index, action in enumerate(actions):
        if action < board.cells:
            _write_site(board, state, divmod(action, board.cols), moves[index, moves.shape[1] - _MOVE_WIDTH :])
    return count
