"""Layouts and positions for the tests."""

from collections import Counter
from typing import Any

import petri
from petri.testing.playing import started

PATTERNS = {
    "spore": [[0, 0]],
    "pair": [[0, 0], [1, 0]],
    "line": [[0, 0], [1, 0], [2, 0]],
    "hook": [[1, 1], [0, 0], [1, 0]],
}
REDRAW = 25 * len(PATTERNS)


def deck(count: int = 2, **patterns: Any) -> list[dict[str, Any]]:
    return [{"name": name, "cells": cells, "count": count} for name, cells in (patterns or PATTERNS).items()]


def hexagon(radius: int) -> dict[str, Any]:
    span = range(-radius, radius + 1)
    return {
        "cells": [[q, r] for q in span for r in span if abs(q + r) <= radius],
        "cores": [[-radius, 0], [radius, 0]],
        "control_areas": [[[0, -1]], [[0, 1]]],
    }


def cross(arm: int, width: int) -> dict[str, Any]:
    """Two bands that cross: few cells for so wide a span, which takes a large bitboard."""
    span = range(-arm, arm + 1)
    return {
        "cells": [[q, r] for q in span for r in span if min(abs(q), abs(r)) <= width],
        "cores": [[-2, 0], [2, 0]],
        "control_areas": [[[0, -arm]], [[0, arm]]],
    }


def table(
    purple: Any = (),
    green: Any = (),
    *,
    hands: Any = (("spore", "pair"), ("spore", "pair")),
    discards: Any = (),
    to_move: int = 0,
    turn: int = 0,
    seed: int = 0,
    **layout: Any,
) -> petri.Env:
    """A position on the `small` board, with two cards of each pattern and hands of two.

    P . . . A
     . . . A .
      . . . . .
       . B . . .
        B . . . G
    """
    layout = {"variant": "small", "cards": deck(), "hand_size": 2} | layout
    pile = Counter({card["name"]: card["count"] for card in layout["cards"]}) - Counter(
        [*hands[0], *hands[1], *discards]
    )
    position = {"tiles": [purple, green], "hands": hands, "draw_pile": [*pile.elements()], "discards": discards}
    return started("fungal", seed, position | {"to_move": to_move, "turn": turn}, **layout)


def card(name: str, q: int, r: int) -> int:
    """The action on `table` that anchors a card on (q, r), as the mover sees the board."""
    return list(PATTERNS).index(name) * 25 + 5 * q + r


def tiles(env: petri.Env, seat: int) -> set[tuple[int, int]]:
    return {(q, r) for q, r in env.position()["tiles"][seat]}
