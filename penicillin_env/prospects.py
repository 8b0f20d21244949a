"""What a position is worth to the planner: a weighted sum of what each seat has and threatens."""

import math

import numpy as np

from penicillin_env.plans import find_plans, new_plans
from penicillin_env.state import Board, State
from penicillin_env.territory import per_cell, per_spot
from penicillin_env.threats import kill_cost, note_hits, note_loads, threat_to
from petri.compiled.jit import jit
from petri.compiled.memory import clear, stack_array
from petri.compiled.record import Array
from petri.core.features import numbered
from petri.core.rules import MAX_PLAYERS

_WEIGHTS = {
    "spots": (2.78, 3.43),
    "wounded": (-0.72, 0.0),
    "spare_lines": (0.0, 0.52),
    "territory": (0.0, 1.73),
    "sole": (0.0, 2.23),
    "root": (0.40, 4.19),
    "safe": (0.0, 3.51),
    "doomed": (-1.60, -1.94),
    "load_at_risk": (-1.57, -0.68),
    "due": (-2.70, 0.0),
    "load_due": (-0.97, 0.0),
    "breeding": (1.03, 1.07),
    "attack": (1.92, 0.44),
    "options": (3.73, 2.90),
    "next": (1.43, 0.0),
    "next_attack": (1.63, 0.0),
}
"""On an empty sheet and on a full one. They are a regression on the planner's own games, with each sign given."""
_EARLY, _LATE = (tuple(weight / 12 for weight in column) for column in zip(*_WEIGHTS.values(), strict=True))
TERM = numbered(tuple(_WEIGHTS))
_COUNT = len(_WEIGHTS)
_SOON = tuple(0.8**actions for actions in range(10))

_new_terms = stack_array(np.float64, MAX_PLAYERS * _COUNT)
_per_team = stack_array(np.float64, MAX_PLAYERS)


@jit
def _write_terms(board: Board, state: State, terms: Array) -> None:
    room_for, claims, marks, found = new_plans(), per_cell(), per_cell(), 0
    cheapest, second, loads = per_spot(), per_spot(), per_spot()
    clear(terms)
    clear(claims[: board.cells])
    for seat in range(board.players):
        found += find_plans(board, state, seat, room_for[found : found + len(room_for) // board.players])
    plans, per_ten = room_for[:found], board.spots_per_cell / 10
    note_hits(board, state, plans, cheapest, second)
    for plan in plans:
        own = terms[state.owner[plan.corners[0]] * _COUNT :]
        if plan.worth > 0:
            own[TERM.breeding] = max(own[TERM.breeding], _SOON[plan.cost] * plan.breeds)
            own[TERM.attack] = max(own[TERM.attack], _SOON[plan.cost] * (plan.hits + 2 * plan.kills))
            own[TERM.options] += _SOON[plan.cost] ** 2 * plan.worth
    for seat in range(board.players):
        own, threat = terms[seat * _COUNT :], threat_to(board, state, seat)
        waits = board.team[seat] != board.team[state.player]
        own[TERM.safe] = math.sqrt(per_ten * note_loads(board, state, seat, plans, cheapest, marks, loads))
        for cell in state.room:
            claims[cell] |= (marks[cell] & 1) << board.team[seat]
            own[TERM.territory] += (marks[cell] & 1) * per_ten
        for spot in state.alive[seat]:
            cost = kill_cost(state, spot, cheapest, second)
            risk = max(0.0, 1 - cost / 16)
            own[TERM.spots] += 1
            own[TERM.wounded] += state.damage[spot]
            own[TERM.spare_lines] += (board.max_feelers - state.used_feelers[spot]) / 4
            own[TERM.doomed] += cost <= threat
            own[TERM.load_at_risk] += risk * loads[spot] * per_ten
            own[TERM.due] += waits * risk * (cost <= threat)
            own[TERM.load_due] += waits * risk * (cost <= threat) * loads[spot] * per_ten
        own[TERM.root], own[TERM.options] = math.sqrt(own[TERM.territory]), math.sqrt(own[TERM.options])
        if seat == state.player:
            own[TERM.next], own[TERM.next_attack] = 1, own[TERM.attack]
    for team in range(board.num_teams):
        for cell in state.room:
            terms[team * _COUNT + TERM.sole] += (claims[cell] == 1 << team) * per_ten


@jit
def judge(board: Board, state: State, values: Array) -> None:
    terms, scores, early = _new_terms(), _per_team(), (len(state.room) / board.cells) ** 2
    _write_terms(board, state, terms)
    clear(scores)
    for seat in range(board.players):
        for term in range(_COUNT):
            weight = early * _EARLY[term] + (1 - early) * _LATE[term]
            scores[board.team[seat]] += weight * terms[seat * _COUNT + term]
    for seat in range(board.players):
        values[seat] = 0.0
        for other in range(board.num_teams):
            lead = scores[board.team[seat]] - scores[other]
            values[seat] += lead / math.sqrt(1 + lead * lead) / (board.num_teams - 1)
