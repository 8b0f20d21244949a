"""Penicillin for somebody who is new to it: the rules, what an action did, and why the game ended."""

from collections.abc import Callable, Sequence

import numpy as np

from penicillin_env.notation import cell_name, letter
from penicillin_env.params import Params
from penicillin_env.state import BREEDING, DEAD, FREE_ACTION, PASS, PLACE, SACRIFICE, SECOND_END, SETUP, STRENGTHEN
from petri.compiled.record import Array, members
from petri.drawing.words import counted, listed


def rules(params: Params) -> tuple[str, ...]:
    victims = "spot of another player" if params.has_partners else "opposing spot"
    winner = "the team with" if params.has_partners else "whoever has"
    return (
        *_team_rules(params),
        f"Take turns to place {counted(params.starting_spots, 'spot')} each. When nobody can act any more, "
        f"{winner} the most living spots wins.",
        f"On your turn, strengthen a spot, which gives it one more feeler (up to {params.max_feelers}), or link "
        "two of your spots. A line uses a free feeler at each end, and may not touch a third spot of yours.",
        f"Three linked spots make a triangle, so each needs two feelers. It wounds every {victims} that it "
        "touches, and you may breed a new spot inside it, which can act from your next turn.",
        "A second wound kills a spot.",
        "After your action, end your turn, or sacrifice: wound a spot of your own to act again, as often as you like.",
        "A player who can neither strengthen nor link is skipped.",
    )


def _team_rules(params: Params) -> tuple[str, ...]:
    if not params.has_partners:
        return ()
    teams = (listed(map(letter, range(team, params.players, params.num_teams))) for team in range(params.num_teams))
    return (
        f"The teams are {', against '.join(teams)}. Partners add up their scores, but each builds with their own "
        "spots, and a triangle wounds a partner's spots too.",
    )


def is_partner(params: Params, seat: int, other: int) -> bool:
    return seat != other and (seat - other) % params.num_teams == 0


def hit_spots(before: Array, after: Array) -> list[int]:
    """The numbers of the spots that an action wounded or killed."""
    count = before["spots"][0]
    spots: list[int] = np.flatnonzero(after["damage"][0, :count] > before["damage"][0, :count]).tolist()
    return spots


def account(params: Params, before: Array, action: int, after: Array, seat_name: Callable[[int], str]) -> str:
    """The first end of a line, and the pass that only ends a turn, are not worth a word."""
    kind, cell = divmod(action, params.rows * params.cols)
    phase, place, spot = before["phase"][0], cell_name(params, cell), after["spot_at"][0, cell]
    if kind == PASS:
        return {FREE_ACTION: "Passed the turn.", BREEDING: "Did not breed."}.get(phase, "")
    if kind == PLACE:
        return f"{'Placed' if phase == SETUP else 'Bred'} a spot on {place}."
    if kind == STRENGTHEN:
        return f"Strengthened {place} to {after['feelers'][0, spot]} feelers."
    if kind == SACRIFICE:
        return f"Sacrificed {place}, {'killing' if after['damage'][0, spot] == DEAD else 'wounding'} it."
    return _line(params, before, after, seat_name) if phase == SECOND_END else ""


def _line(params: Params, before: Array, after: Array, seat_name: Callable[[int], str]) -> str:
    state = after[0]

    def names(spots: Sequence[int]) -> str:
        return listed(cell_name(params, int(state["cell"][spot])) for spot in spots)

    ends, closed = [state["first_end"], state["second_end"]], _triangles_closed(after)
    closing = f", closing {counted(closed, 'triangle')}" if closed else ""
    sentences = [f"Linked {names(ends)}{closing}."]
    hit = hit_spots(before, after)
    for verb, damage in (("Wounded", DEAD - 1), ("Killed", DEAD)):
        for seat in range(params.players):
            if spots := [spot for spot in hit if (state["owner"][spot], state["damage"][spot]) == (seat, damage)]:
                partner = "partner " * is_partner(params, seat, int(before["player"][0]))
                sentences.append(f"{verb} {partner}{seat_name(seat)}'s {names(spots)}.")
    return " ".join(sentences)


def _triangles_closed(after: Array) -> int:
    """By the line just drawn. The state keeps only those that have room to breed."""
    state = after[0]
    start, end = state["first_end"], state["second_end"]
    corners = set(members(state["joined"][start])) & set(members(state["joined"][end]))
    rows, cols = (state[axis].astype(int) - int(state[axis][start]) for axis in ("row", "col"))
    return sum(bool(state["damage"][at] < DEAD and rows[end] * cols[at] != cols[end] * rows[at]) for at in corners)


def can_act(states: Array, seat: int) -> bool:
    """Whether a seat would have an action at the start of a turn. Only its own actions can give it a new one."""
    state = states[0]
    alive = set(members(state["alive"][seat]))
    free = alive.intersection(members(state["free"]))
    can_link = any(free.intersection(members(state["in_sight"][spot])) for spot in free)
    return can_link or not alive.isdisjoint(members(state["growable"]))


def ending(params: Params, states: Array) -> str:
    passed = any(can_act(states, seat) for seat in range(params.players))
    reason = "Everybody who could act has passed" if passed else "Nobody has an action left"
    return f"{reason}, so the living spots are counted."
