"""Several boards in one game. If its `State` has a field `board_index`, each seed draws one of `Game.boards`.

The boards must agree in their seats, teams, actions and observations. A game without the field pays nothing for this.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from petri.compiled import rng
from petri.compiled.record import Array

_FIELD = "board_index"


def board_of(boards: Array, state: Any) -> Any:
    """From Python, and from compiled code."""
    return boards[state[_FIELD] if _FIELD in state.dtype.names else 0]


def draw_board(boards: Array, state: Any) -> None:
    """By the seed, and not by the state's generator, so that a seed's other chance is the same on every board."""
    raise TypeError("draw_board is for compiled code")


@overload(board_of, inline="always", strict=False)
def _board_of(boards: Any, state: Any) -> Callable[[Any, Any], Any]:
    if _FIELD in state.fields:
        return lambda boards, state: boards[state.board_index]
    return lambda boards, state: boards[0]


@overload(draw_board, inline="always", strict=False)
def _draw_board(boards: Any, state: Any) -> Callable[[Any, Any], None]:
    def draw(boards: Any, state: Any) -> None:
        state.board_index = rng.mix(np.uint64(state.seed) ^ np.uint64(0xA0761D6478BD642F)) % np.uint64(len(boards))

    return draw if _FIELD in state.fields else lambda boards, state: None
