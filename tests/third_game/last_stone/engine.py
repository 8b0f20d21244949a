"""The rules, the know-how and the observation. Action `a` takes `a + 1` stones."""

from petri.compiled import rng
from petri.compiled.jit import jit
from petri.compiled.memory import clear
from petri.compiled.record import Int
from petri.core.rules import TERMINATED, BaseBoard, BaseState

MOST = 3


class Board(BaseBoard):
    stones: Int


class State(BaseState):
    heap: Int


# petri.core.rules.Rules


@jit
def reset(board, state):
    state.player, state.heap = 0, board.stones


@jit
def is_legal(board, state, action):
    return action < state.heap


@jit
def legal_actions(board, state, actions):
    for action in range(MOST):
        actions[action] = action
    return min(MOST, state.heap)


@jit
def mark_legal(board, state, mask, mark):
    for action in range(min(MOST, state.heap)):
        mask[action] = mark


@jit
def step(board, state, action):
    state.heap -= action + 1
    if state.heap == 0:
        state.status = TERMINATED
    else:
        state.player = (state.player + 1) % board.players


@jit
def score(board, state, seat):
    return int(state.heap == 0 and seat == state.player)


@jit
def reward(board, state, seat):
    return 1.0 if seat == state.player else -1.0 / (board.players - 1)


@jit
def resample(board, state, generator):
    """Nothing is hidden."""


# petri.core.rules.Players


@jit
def careful(board, state, generator, actions):
    return rng.below(generator, min(MOST, state.heap))


@jit
def rate(board, state, generator, actions, ratings):
    """It sees a win in one move, and no further."""
    for index, action in enumerate(actions):
        ratings[index] = action + 1 == state.heap


@jit
def evaluate(board, state, generator, actions, values):
    clear(values)


# petri.core.view.View


@jit
def planes(board, state, seat, out, follows):
    clear(out)
    out[0, state.heap, 0] = 1
    out[0, state.heap, 1] = (state.player - seat) % board.players
