"""Positions and actions on a sheet of 28 rows and 20 columns, by (row, col)."""

from typing import Any

import petri
from petri.testing.playing import started

At = tuple[int, int]
COLS, CELLS = 20, 560
PASS = 4 * CELLS


def cell(at: At) -> int:
    return at[0] * COLS + at[1]


def place(at: At) -> int:
    return cell(at)


def strengthen(at: At) -> int:
    return CELLS + cell(at)


def link(at: At) -> int:
    return 2 * CELLS + cell(at)


def sacrifice(at: At) -> int:
    return 3 * CELLS + cell(at)


def spot(at: At, owner: int = 0, feelers: int = 1, damage: int = 0, bred: bool = False) -> dict[str, Any]:
    return {"cell": cell(at), "owner": owner, "feelers": feelers, "damage": damage, "bred": bred}


def sheet(
    *spots: dict[str, Any], lines: Any = (), triangles: Any = (), phase: str = "action", **options: Any
) -> petri.Env:
    """`player_0` to move. The paper is 1 mm wider than A4, so that spots of 20.01 mm still have 20 columns."""
    position = {"spots": spots, "lines": [[cell(start), cell(end)] for start, end in lines], "phase": phase}
    position["triangles"] = [[cell(at) for at in corners] for corners in triangles]
    return started("penicillin", position=position, paper_mm=(211, 297), **options)


def spot_on(env: petri.Env, at: At) -> dict[str, Any]:
    return next(found for found in env.position()["spots"] if found["cell"] == cell(at))


def turn(env: petri.Env) -> tuple[int, str]:
    position = env.position()
    return position["to_move"], position["phase"]


A, B, C, FAR = (2, 2), (2, 12), (12, 2), (26, 18)


def open_triangle(*others: dict[str, Any], lines: Any = (), corner_damage: int = 0, **options: Any) -> petri.Env:
    """A is joined to B and C, so that linking those two closes a triangle. `player_1` has a spot far away."""
    corners = spot(A, feelers=2, damage=corner_damage), spot(B, feelers=2), spot(C, feelers=2)
    return sheet(*corners, spot(FAR, 1), *others, lines=[(A, B), (A, C), *lines], **options)
