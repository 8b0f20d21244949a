"""Compiled helpers for judging a position by what the player to move may see."""

from petri.compiled.jit import jit
from petri.compiled.record import Array
from petri.core.kernels import AnyPlayers, AnyRules


@jit
def resample(rules: AnyRules, boards: Array, copies: Array, which: Array, rngs: Array) -> None:
    """Deal anew what the mover cannot see in `copies`, which are of the games `which`."""
    for row in range(len(copies)):
        rules.resample(boards[0], copies[row], rngs[which[row]])


@jit
def estimate(
    rules: AnyRules,
    players: AnyPlayers,
    boards: Array,
    copies: Array,
    which: Array,
    rngs: Array,
    actions: Array,
    values: Array,
) -> None:
    """Write the game's own estimate of every seat's reward, under a new deal. It spoils `copies`."""
    for row in range(len(copies)):
        rules.resample(boards[0], copies[row], rngs[which[row]])
        players.evaluate(boards[0], copies[row], rngs[which[row]], actions, values[row])
