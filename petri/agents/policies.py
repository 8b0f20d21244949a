"""The compiled built-in agents that need no search. Each writes a move for the games `which` of `states`.

Game `g` draws from `rngs[g]` alone, so its moves do not depend on which games share a call.
`legal` and `ratings` are scratch, as long as the action space.
"""

from petri.compiled import rng
from petri.compiled.jit import jit
from petri.compiled.record import Array
from petri.core.boards import board_of
from petri.core.kernels import AnyPlayers, AnyRules, fetch_ahead


@jit
def random(
    rules: AnyRules,
    _: AnyPlayers,
    boards: Array,
    states: Array,
    which: Array,
    rngs: Array,
    moves: Array,
    legal: Array,
    ratings: Array,
) -> None:
    for row in range(len(which)):
        game = which[row]
        moves[row] = legal[
            rng.below(rngs[game], rules.legal_actions(board_of(boards, states[game]), states[game], legal))
        ]


@jit
def careful(
    _: AnyRules,
    players: AnyPlayers,
    boards: Array,
    states: Array,
    which: Array,
    rngs: Array,
    moves: Array,
    legal: Array,
    ratings: Array,
) -> None:
    for row in range(len(which)):
        game = which[row]
        fetch_ahead(states, game)
        moves[row] = players.careful(board_of(boards, states[game]), states[game], rngs[game], legal)


@jit
def heuristic(
    rules: AnyRules,
    players: AnyPlayers,
    boards: Array,
    states: Array,
    which: Array,
    rngs: Array,
    moves: Array,
    legal: Array,
    ratings: Array,
) -> None:
    """The best-rated action, with ties broken at random."""
    for row in range(len(which)):
        game = which[row]
        count = rules.legal_actions(board_of(boards, states[game]), states[game], legal)
        players.rate(board_of(boards, states[game]), states[game], rngs[game], legal[:count], ratings)
        moves[row] = legal[best_index(ratings[:count], rngs[game])]


@jit
def best_index(ratings: Array, generator: Array) -> int:
    best, ties = 0, 1
    for index in range(1, len(ratings)):
        if ratings[index] > ratings[best]:
            best, ties = index, 1
        elif ratings[index] == ratings[best]:
            ties += 1
            if rng.below(generator, ties) == 0:
                best = index
    return best


@jit
def mark_best(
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
        count = rules.legal_actions(board_of(boards, state), state, legal)
        players.rate(board_of(boards, state), state, generator, legal[:count], ratings)
        top = ratings[0]
        for index in range(count):
            top = max(top, ratings[index])
        for index in range(count):
            best[row, legal[index]] = ratings[index] == top
