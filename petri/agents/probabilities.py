"""The exact action probabilities of the agents of `petri.agents.builtin`."""

from collections.abc import Callable

import numpy as np

from petri.agents import builtin
from petri.compiled.jit import jit
from petri.compiled.record import Array
from petri.core.game import Game
from petri.core.kernels import AnyPlayers, AnyRules


def of_policy(policy: Callable[..., None], game: Game, states: Array, which: Array) -> Array | None:
    """As `Agent.probabilities` returns them."""
    if policy is builtin.heuristic:
        best, generator = np.zeros((len(which), game.num_actions)), np.zeros(1, np.uint64)
        scratch = game.scratch(), np.empty(game.num_actions)
        game.kernel(_mark_best, game.know_how)(game.boards, states, which, generator, best, *scratch)
        # A generator that has moved shows that the ratings are themselves random.
        return None if generator[0] else _uniform(best)
    masks = game.observe(game.view(), states, which)[1]
    if policy is builtin.careful and (enumerator := game.enumerator()):
        return enumerator.careful(masks)
    return _uniform(masks) if policy is builtin.random else None


def _uniform(marks: Array) -> Array:
    shares: Array = marks / marks.sum(axis=1, keepdims=True)
    return shares


@jit
def _mark_best(
    rules: AnyRules,
    players: AnyPlayers,
    boards: Array,
    states: Array,
    which: Array,
    generator: Array,
    best: Array,
    legal: Array,
    ratings: Array,
) -> None:
    for row in range(len(which)):
        state = states[which[row]]
        count = rules.legal_actions(boards[0], state, legal)
        players.rate(boards[0], state, generator, legal[:count], ratings)
        top = ratings[0]
        for index in range(count):
            top = max(top, ratings[index])
        for index in range(count):
            best[row, legal[index]] = ratings[index] == top
