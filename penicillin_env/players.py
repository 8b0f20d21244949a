"""Penicillin's know-how: careful play, the planner behind `heuristic`, and leaf values for search."""

import math

import numpy as np

from penicillin_env.engine import decode, partners
from penicillin_env.geometry import centre, squared_distance
from penicillin_env.params import MAX_CELLS
from penicillin_env.plans import find_plans, new_plans
from penicillin_env.state import (
    BREEDING,
    DEAD,
    LINK,
    MAY_SACRIFICE,
    PASS,
    PLACE,
    SECOND_END,
    SETUP,
    STRENGTHEN,
    Board,
    State,
)
from penicillin_env.territory import claim, extent, per_cell
from petri.compiled import rng
from petri.compiled.bitset import nth
from petri.compiled.jit import inline, jit
from petri.compiled.memory import clear, stack_array
from petri.compiled.record import Array
from petri.core.rules import MAX_PLAYERS

_SOON = tuple(0.8**actions for actions in range(10))
"""What a triangle counts for, by the actions that it still needs: at most three lines and six feelers."""
_LOSS_WEIGHT = 4.0
"""In logits, for a point that a line would cost the mover's team."""

_per_team = stack_array(np.float64, MAX_PLAYERS)
_per_spot = stack_array(np.float64, MAX_CELLS)


@inline
def careful(board: Board, state: State, generator: Array, actions: Array) -> int:
    """Uniform among the legal actions, but it never sacrifices, never passes a free action and always breeds."""
    if state.phase == MAY_SACRIFICE:
        return PASS * board.cells
    if state.phase == SETUP or state.phase == BREEDING:
        return PLACE * board.cells + nth(state.can_place, rng.below(generator, len(state.can_place)))
    strengthenings = len(state.can_strengthen)
    choice = rng.below(generator, strengthenings + len(state.can_link))
    links = choice >= strengthenings
    spot = nth(state.can_link if links else state.can_strengthen, choice - links * strengthenings)
    return int((LINK if links else STRENGTHEN) * board.cells + state.cell[spot])


@jit
def rate(board: Board, state: State, generator: Array, actions: Array, ratings: Array) -> None:
    """The planner: spread out, work toward the triangle with the most worth per action, and never sacrifice."""
    if state.phase == SETUP or state.phase == BREEDING:
        _rate_places(board, state, generator, actions, ratings)
    elif state.phase == MAY_SACRIFICE:
        for index, action in enumerate(actions):
            kind, cell = decode(board, action)
            ratings[index] = 0.0 if kind == PASS else -4.0 if state.damage[state.spot_at[cell]] == DEAD - 1 else -2.0
    else:
        _rate_work(board, state, actions, ratings)


@jit
def _rate_places(board: Board, state: State, generator: Array, actions: Array, ratings: Array) -> None:
    """Far from the mover's other spots is best. A little noise keeps two planners from repeating one game."""
    diagonal = math.hypot(board.rows, board.cols)
    for index, action in enumerate(actions):
        kind, cell = decode(board, action)
        point = divmod(cell, board.cols)
        nearest = (
            squared_distance(point, (board.rows // 2, board.cols // 2)) if state.placed[state.player] == 0 else 2**20
        )
        for spot in state.owned[state.player]:
            nearest = min(nearest, squared_distance(point, centre(state, spot)))
        ratings[index] = -10.0 if kind == PASS else 20.0 * math.sqrt(nearest) / diagonal + rng.uniform(generator)


@jit
def _rate_work(board: Board, state: State, actions: Array, ratings: Array) -> None:
    """An action is as good as the best plan that it advances, and a little better for each other one.

    It is worse for each triangle that it must close at the team's expense.
    """
    plans, to_strengthen, to_link, loss = new_plans(), _per_spot(), _per_spot(), _per_spot()
    for spot in state.alive[state.player]:
        to_strengthen[spot] = to_link[spot] = loss[spot] = 0.0
    for plan in plans[: find_plans(board, state, state.player, plans)]:
        if plan.worth <= 0:
            for index in range(3 if plan.cost == 1 else 0):
                corner = plan.corners[index]
                no_other_line = state.phase == SECOND_END or len(partners(state, corner)) == 1
                loss[corner] -= plan.worth * (no_other_line and advances_by_link(state, plan.corners, index))
            continue
        appeal = (plan.worth / plan.cost) ** 3
        for index in range(3):
            corner = plan.corners[index]
            if plan.lacking[index] > 0:
                to_strengthen[corner] = _blend(to_strengthen[corner], appeal)
            if advances_by_link(state, plan.corners, index):
                to_link[corner] = _blend(to_link[corner], appeal * 0.7)
    for index, action in enumerate(actions):
        kind, cell = decode(board, action)
        appeal = 0.0 if kind == PASS else (to_strengthen if kind == STRENGTHEN else to_link)[state.spot_at[cell]]
        ratings[index] = math.log(appeal + (1e-3 if kind == STRENGTHEN else 1e-4 if kind == LINK else 1e-5))
        if kind == LINK:
            ratings[index] -= _LOSS_WEIGHT * loss[state.spot_at[cell]]


@inline
def _blend(a: float, b: float) -> float:
    return max(a, b) + 0.1 * min(a, b)


@inline
def advances_by_link(state: State, corners: Array, index: int) -> bool:
    """Whether choosing this corner of a plan as an end can draw one of the plan's lines now."""
    one, other = corners[(index + 1) % 3], corners[(index + 2) % 3]
    if state.phase == SECOND_END:
        return bool(state.first_end == one or state.first_end == other)
    possible = partners(state, corners[index])
    return one in possible or other in possible


@jit
def evaluate(board: Board, state: State, generator: Array, actions: Array, values: Array) -> None:
    """Estimate each team's final score from its spots, its territory and its best attack.

    The weights are rounded from a least-squares fit to the final margins of played games.
    """
    plans, claims, cover, scores = new_plans(), per_cell(), per_cell(), _per_team()
    clear(claims[: board.cells])
    clear(scores)
    for seat in range(board.players):
        team, own = board.team[seat], plans[: find_plans(board, state, seat, plans)]
        claim(board, state, team, own, claims, cover)
        breeding = attack = 0.0
        for plan in own:
            breeding = max(breeding, _SOON[plan.cost] * plan.breeds)
            attack = max(attack, _SOON[plan.cost] * (plan.hits + 2 * plan.kills))
        scores[team] += 0.9 * breeding + 1.0 * attack
        for spot in state.alive[seat]:
            scores[team] += 1 - 0.3 * state.damage[spot] + 0.03 * (board.max_feelers - state.used_feelers[spot])
    action_due = state.phase != MAY_SACRIFICE and state.phase != BREEDING
    scores[board.team[state.player]] += state.waiting + 0.2 * action_due
    for team in range(board.num_teams):
        alone, whole = extent(board, state, team, claims)
        scores[team] += 0.33 * alone + 0.3 * math.sqrt(whole)
    for seat in range(board.players):
        values[seat] = 0.0
        for other in range(board.num_teams):
            values[seat] += math.tanh((scores[board.team[seat]] - scores[other]) / 12) / (board.num_teams - 1)
