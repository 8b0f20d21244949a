"""Penicillin's positions: a state as plain data, and back. Spots are named by their cells."""

from typing import Annotated, Any, NoReturn

import numpy as np
from pydantic import Field

from penicillin_env import engine
from penicillin_env.params import MAX_CELLS, MAX_FEELERS, Params
from penicillin_env.state import (
    BREEDING,
    DEAD,
    FREE_ACTION,
    MAY_SACRIFICE,
    OVER,
    PHASES,
    SECOND_END,
    SETUP,
    Board,
    State,
)
from petri.compiled.bitset import add
from petri.compiled.jit import bind, jit
from petri.compiled.record import Array, members
from petri.errors import InvalidInputError, choose
from petri.files.schema import Count, Model, Natural, Version, validate


class Spot(Model):
    cell: Natural
    owner: Natural
    feelers: Count = 1
    damage: Annotated[Natural, Field(le=DEAD)] = 0
    bred: bool = False


class Position(Model):
    version: Version = 1
    spots: Annotated[list[Spot], Field(max_length=MAX_CELLS)]
    lines: Annotated[list[tuple[Natural, Natural]], Field(max_length=MAX_CELLS * MAX_FEELERS // 2)] = []
    to_move: Natural = 0
    phase: str = "action"
    chosen: Natural | None = None
    """The first end, in the phase `link`."""
    triangles: Annotated[list[tuple[Natural, Natural, Natural]], Field(max_length=MAX_FEELERS)] = []
    """In the phase `breed`, those yet to breed: the ends of the new line, then the third corner."""
    passes: Natural = 0


def describe(states: Array) -> dict[str, Any]:
    state = states[0]
    cell, bred = state["cell"][: state["spots"]].tolist(), members(state["bred"])
    corners = state["third_corners"][: state["waiting"]][::-1]
    columns = (state[key][: state["spots"]].tolist() for key in ("owner", "feelers", "damage"))
    return {
        "version": 1,
        "spots": [
            {"cell": cell[spot], "owner": owner, "feelers": feelers, "damage": damage, "bred": spot in bred}
            for spot, (owner, feelers, damage) in enumerate(zip(*columns, strict=True))
        ],
        "lines": [[cell[start], cell[end]] for start, end in state["line_ends"][: state["lines"]].tolist()],
        "to_move": int(state["player"]),
        "phase": PHASES[state["phase"]],
        "chosen": cell[state["first_end"]] if state["phase"] == SECOND_END else None,
        "triangles": [[cell[state["first_end"]], cell[state["second_end"]], cell[corner]] for corner in corners],
        "passes": int(state["passes"]),
    }


def restore(params: Params, boards: Array, states: Array, data: Any) -> None:
    position = validate(Position, data, "position")
    phase = PHASES.index(choose("phase", position.phase, PHASES))
    _check_spots(params, position)
    number = {spot.cell: index for index, spot in enumerate(position.spots)}
    _check_lines(position, number)
    _check_turn(params, position, phase)
    ends, corners = _line_in_hand(params, position, phase, number)

    spots = [(spot.cell, spot.owner, spot.feelers, spot.damage, spot.bred) for spot in position.spots]
    lines = [(number[start], number[end]) for start, end in position.lines]
    bind(_draw)(boards, states, np.array(spots, np.int64).reshape(-1, 5), np.array(lines, np.int64).reshape(-1, 2))
    state = states[0]
    state["player"], state["passes"] = position.to_move, position.passes
    state["first_end"], state["second_end"] = ends
    state["waiting"] = len(corners)
    state["third_corners"][: len(corners)] = corners
    is_open, can_act = bind(_open_phase)(boards, states, phase)
    if not is_open:
        _refuse(f"player_{position.to_move} has no choice to make in the phase {PHASES[phase]!r}")
    if position.passes > 0 and position.passes >= can_act:
        _refuse("every player who can act has passed, so the game is over")


def _refuse(cause: str) -> NoReturn:
    raise InvalidInputError(f"impossible position: {cause}")


def _check_spots(params: Params, position: Position) -> None:
    cols, crowding = params.cols, params.crowding
    crowded_by = np.full((params.rows, cols), -1)
    for spot in position.spots:
        if spot.cell >= crowded_by.size:
            _refuse(f"cell {spot.cell} is off the sheet, which has {crowded_by.size} cells")
        if spot.owner >= params.players:
            _refuse(f"the spot on cell {spot.cell} has owner {spot.owner}, but there are {params.players} players")
        if spot.feelers > params.max_feelers:
            _refuse(f"the spot on cell {spot.cell} has {spot.feelers} feelers; max_feelers is {params.max_feelers}")
        row, col = divmod(spot.cell, cols)
        if crowded_by[row, col] >= 0:
            _refuse(f"the spots on cells {crowded_by[row, col]} and {spot.cell} overlap")
        for rows, reach in enumerate(crowding):
            crowded_by[max(0, row - rows) : row + rows + 1, max(0, col - reach) : col + reach + 1] = spot.cell


def _check_lines(position: Position, number: dict[int, int]) -> None:
    free = {spot.cell: spot.feelers for spot in position.spots}
    seen = set()
    for line in position.lines:
        if line[0] == line[1] or not all(end in number for end in line):
            _refuse(f"the line {list(line)} does not join two spots")
        if position.spots[number[line[0]]].owner != position.spots[number[line[1]]].owner:
            _refuse(f"the line {list(line)} joins spots of different players")
        if frozenset(line) in seen:
            _refuse(f"the line {list(line)} is listed twice")
        seen.add(frozenset(line))
        for end in line:
            free[end] -= 1
            if free[end] < 0:
                _refuse(f"the spot on cell {end} has more lines than feelers")


def _check_turn(params: Params, position: Position, phase: int) -> None:
    if phase == OVER:
        _refuse("the game is already over")
    if position.to_move >= params.players:
        _refuse(f"to_move is {position.to_move}, but there are {params.players} players")
    if position.passes and not (params.allow_pass and phase in (FREE_ACTION, SECOND_END)):
        _refuse("passes are counted only with allow_pass, and only until the next action")
    if position.passes >= params.players:
        _refuse("every player has passed, so the game is over")
    linked = {end for line in position.lines for end in line}
    for spot in position.spots:
        if spot.bred and (phase in (SETUP, FREE_ACTION) or spot.owner != position.to_move):
            _refuse(f"the spot on cell {spot.cell} cannot have been bred in this turn")
        if spot.bred and (spot.feelers > 1 or spot.cell in linked):
            _refuse(f"the spot on cell {spot.cell} was just bred, so it cannot have been strengthened or linked")
    if phase == SETUP:
        if position.lines or any(spot.feelers > 1 or spot.damage for spot in position.spots):
            _refuse("in setup there are no lines, added feelers or damage")
        dealt = [index % params.players for index in range(len(position.spots) + 1)]
        if sorted(spot.owner for spot in position.spots) != sorted(dealt[:-1]) or position.to_move != dealt[-1]:
            _refuse("in setup the players place in seat order")


def _line_in_hand(
    params: Params, position: Position, phase: int, number: dict[int, int]
) -> tuple[tuple[int, int], list[int]]:
    """The ends of the line that is being drawn or has just been, and the third corners that wait, as in `State`."""
    if (position.chosen is not None) != (phase == SECOND_END):
        _refuse("`chosen` names a spot in the phase 'link', and in no other")
    if bool(position.triangles) != (phase == BREEDING):
        _refuse("triangles wait in the phase 'breed', and in no other")
    ready = {spot.cell for spot in position.spots if spot.owner == position.to_move and spot.damage < DEAD}
    ready -= {spot.cell for spot in position.spots if spot.bred}
    if position.chosen is not None:
        if position.chosen not in ready:
            _refuse(f"the chosen cell {position.chosen} holds no ready spot of the mover")
        return (number[position.chosen], 0), []
    if not position.triangles:
        return (0, 0), []
    lines = set(map(frozenset, position.lines))
    start, end, _ = position.triangles[0]
    corners = sorted({corner for _, _, corner in position.triangles}, reverse=True)
    if len(corners) < len(position.triangles) or any({a, b} != {start, end} for a, b, _ in position.triangles):
        _refuse("waiting triangles begin with the same two cells, and differ in the third")
    for corner in corners:
        a, b, c = (divmod(cell, params.cols) for cell in (start, end, corner))
        sides = {frozenset(side) for side in ((start, end), (end, corner), (corner, start))}
        flat = (b[0] - a[0]) * (c[1] - a[1]) == (b[1] - a[1]) * (c[0] - a[0])
        if flat or not sides <= lines or not {start, end, corner} <= ready:
            _refuse(f"{[start, end, corner]} is no triangle of the mover")
    return (number[start], number[end]), [number[corner] for corner in corners]


@jit
def _draw(boards: Array, states: Array, spots: Array, lines: Array) -> None:
    """Put checked spots and lines on a blank sheet by the engine's own moves, which keep its tables true."""
    board, state = boards[0], states[0]
    engine.blank_sheet(board, state)
    for cell, owner, feelers, damage, bred in spots:
        spot = engine.place(board, state, owner, cell)
        for _ in range(feelers - 1):
            engine.strengthen(board, state, spot)
        for _ in range(damage):
            engine.wound(state, spot)
        if bred:
            add(state.bred, spot)
    for start, end in lines:
        engine.join(state, start, end)


@jit
def _open_phase(boards: Array, states: Array, phase: int) -> tuple[bool, int]:
    """Whether the mover has a choice in this phase, and how many seats can act."""
    board: Board = boards[0]
    state: State = states[0]
    if phase == SETUP:
        is_open = state.spots < board.players * board.starting_spots and engine.offer_setup(board, state)
    elif phase == SECOND_END:
        is_open = state.first_end in state.free and engine.offer_second_end(state, state.first_end)
    elif phase == BREEDING:
        is_open = engine.offer_breeding(board, state)
    elif phase == MAY_SACRIFICE:
        is_open = engine.offer_sacrifice(state)
    else:
        is_open = engine.offer_action(state, phase)
    return is_open, engine.seats_that_can_act(board, state)
