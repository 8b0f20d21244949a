"""Penicillin in words: the names of actions, why one is illegal, and the sheet as text."""

from typing import Any

from penicillin_env.params import Params
from penicillin_env.state import DEAD, LINK, PASS, PLACE, SACRIFICE, STRENGTHEN

VERBS = ("place", "strengthen", "link", "sacrifice", "pass")
_DUE = {
    "setup": ((PLACE,), "in setup, place a spot"),
    "action": ((STRENGTHEN, LINK), "an action is due: strengthen or link"),
    "paid_action": ((STRENGTHEN, LINK), "the action that a sacrifice paid for is compulsory: strengthen or link"),
    "link": ((LINK,), "choose the second end of the line"),
    "breed": ((PLACE,), "a triangle waits: breed inside it, or pass"),
    "sacrifice": ((SACRIFICE,), "the action is taken: sacrifice for another, or pass"),
    "over": ((), "the game is over"),
}


def cell_name(params: Params, cell: int) -> str:
    return "r{}c{}".format(*divmod(cell, params.cols))


def letter(seat: int) -> str:
    return chr(ord("A") + seat)


def team_letters(params: Params, team: int) -> str:
    return "".join(map(letter, range(team, params.players, params.num_teams)))


def action_name(params: Params, action: int) -> str:
    kind, cell = divmod(action, params.rows * params.cols)
    return "pass" if kind == PASS else f"{VERBS[kind]} {cell_name(params, cell)}"


def why_illegal(params: Params, position: dict[str, Any], action: int) -> str:
    kind, cell = divmod(action, params.rows * params.cols)
    kinds, due = _DUE[position["phase"]]
    if kind not in kinds:
        return due
    if kind == PLACE:
        return _why_not_place(params, position, cell)
    spot = next((spot for spot in position["spots"] if spot["cell"] == cell), None)
    if spot is None:
        return "there is no spot on that cell"
    if spot["owner"] != position["to_move"]:
        return f"that spot belongs to player_{spot['owner']}"
    if spot["damage"] == DEAD:
        return "that spot is dead"
    if kind == SACRIFICE:
        return "no action would be possible after that sacrifice"
    if spot["bred"]:
        return "that spot was bred in this turn, so it is not ready"
    if kind == STRENGTHEN:
        return f"that spot already has {params.max_feelers} feelers"
    return _why_not_link(position, spot)


def _why_not_place(params: Params, position: dict[str, Any], cell: int) -> str:
    row, col = divmod(cell, params.cols)
    for spot in position["spots"]:
        rows, cols = divmod(spot["cell"], params.cols)
        if ((rows - row) ** 2 + (cols - col) ** 2) * params.pitch**2 < params.spot**2:
            return f"there is no room: it would overlap the spot on {cell_name(params, spot['cell'])}"
    return "a bred spot must lie wholly inside the triangle"


def _why_not_link(position: dict[str, Any], spot: dict[str, Any]) -> str:
    lines = [line for line in position["lines"] if spot["cell"] in line]
    if spot["cell"] == position["chosen"]:
        return "a line needs two different spots"
    if any(position["chosen"] in line for line in lines):
        return "those two spots are already joined"
    if len(lines) == spot["feelers"]:
        return "that spot has no free feeler"
    if position["chosen"] is None:
        return "that spot has no partner: none that is ready, has a free feeler and lies in a clear line"
    return "the line would touch a third spot of yours"


def text(params: Params, position: dict[str, Any]) -> str:
    """A living spot is its owner's letter and its feelers: capital if whole, small if wounded. `ax` is dead."""
    marks = [" ."] * (params.rows * params.cols)
    scores = [0] * params.players
    for spot in position["spots"]:
        mark = letter(spot["owner"]) + ("x" if spot["damage"] == DEAD else str(spot["feelers"]))
        marks[spot["cell"]] = mark.lower() if spot["damage"] else mark
        scores[spot["owner"]] += spot["damage"] < DEAD
    out = ["    " + " ".join(f"{col:>2}" for col in range(params.cols))]
    out += [f"{row:>3} " + " ".join(marks[row * params.cols : (row + 1) * params.cols]) for row in range(params.rows)]
    owner = {spot["cell"]: spot["owner"] for spot in position["spots"]}
    for seat, score in enumerate(scores):
        lines = [
            "-".join(cell_name(params, end) for end in ends) for ends in position["lines"] if owner[ends[0]] == seat
        ]
        out.append(f"{letter(seat)} player_{seat}: {score} living; lines: {' '.join(lines) or 'none'}")
    for team in range(params.num_teams if params.has_partners else 0):
        out.append(f"team {team_letters(params, team)}: {sum(scores[team :: params.num_teams])} living")
    due = _DUE[position["phase"]][1]
    if position["chosen"] is not None:
        due += f" from {cell_name(params, position['chosen'])}"
    if position["triangles"]:
        due += f" ({' '.join(cell_name(params, corner) for corner in position['triangles'][0])})"
    out.append(due if position["phase"] == "over" else f"player_{position['to_move']}: {due}")
    return "\n".join(out)
