"""Check counts and actions before they reach compiled code, which checks no bounds."""

import numbers
from typing import Any

import numpy as np

from petri import kernels
from petri.errors import InvalidInputError
from petri.game import Game
from petri.record import Array
from petri.rules import FORFEITED, RUNNING
from petri.threads import run_slices


def check_count(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise InvalidInputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def checked_actions(game: Game, states: Array, actions: Any, forfeit: bool, threads: int = 1) -> Array:
    """One action for each state, as int64. Each is in range and, unless an illegal one is to `forfeit`, legal."""
    try:
        given = np.asarray(actions)
    except (ValueError, TypeError) as error:
        raise InvalidInputError(f"actions must be an array of {len(states)} integers: {error}") from None
    if given.dtype.kind not in "iu" or given.shape != states.shape:
        raise InvalidInputError(
            f"actions must be integers of shape {states.shape}, not {given.dtype} of shape {given.shape}"
        )
    moves = given.astype(np.int64)  # A copy, which nothing can change after it is checked.
    arguments = (game.boards, states, moves, game.num_actions, forfeit)
    for refused in run_slices(game.kernel(kernels.first_refused), len(states), threads, *arguments):
        if refused >= 0:
            where = f"game {refused}: " * (len(states) > 1)
            raise game.refusal(states[refused : refused + 1], int(given[refused]), where)
    return moves


def play_checked(game: Game, states: Array, which: Array, moves: Array, name: str) -> None:
    """Play the moves that the agent `name` chose, or raise. Anyone may subclass Agent."""
    if moves.dtype.kind not in "iu" or moves.shape != which.shape:
        raise InvalidInputError(
            f"{name}: moves must be integers of shape {which.shape}, not {moves.dtype} of shape {moves.shape}"
        )
    refused = (moves < 0) | (moves >= game.num_actions)
    if not refused.any():
        game.play(states, which, moves.astype(np.int64))
        refused = states["status"][which] == FORFEITED
    if refused.any():
        offender = states[which[refused][:1]]
        offender["status"] = RUNNING
        raise game.refusal(offender, int(moves[refused][0]), f"{name}: ")
