"""The engine's own handling of the cards, with each draw left to the caller. States are changed in place."""

import numpy as np

from fungal_env import engine
from petri.compiled.bitset import assign, empty
from petri.compiled.jit import bind, jit
from petri.compiled.record import Array
from petri.core.boards import board_of
from petri.core.game import Game


def undealt(game: Game) -> Array:
    """One new game, in which both hands are empty. All boards are laid out alike, and it is on the first."""
    states = np.zeros(1, game.state_dtype)
    bind(_lay_out)(game.boards, states)
    return states


def draws_boards(game: Game) -> bool:
    return len(game.boards) > 1


def take_turns(game: Game, states: Array, actions: Array) -> Array:
    """Take a legal action in each game, and draw nothing. Returns the copies of each kind that left the hand."""
    hand = np.arange(len(states)), states["player"].copy()
    before = states["hands"][hand]
    bind(_take_turns)(game.boards, states, np.ascontiguousarray(actions, np.int64))
    spent: Array = before - states["hands"][hand]
    return spent


def next_pile(states: Array) -> Array:
    """The copies of each kind that the next card is drawn from."""
    return np.where(states["pile_size"][:, None] > 0, states["pile"], states["discards"])


def deal(game: Game, states: Array, seats: Array, cards: Array) -> None:
    """Give a seat of each game these copies of each kind, which `next_pile` must have."""
    bind(_deal)(game.boards, states, np.ascontiguousarray(seats, np.int64), np.ascontiguousarray(cards, np.int8))


@jit
def _lay_out(boards: Array, states: Array) -> None:
    engine.lay_out(boards[0], states[0])


@jit
def _take_turns(boards: Array, states: Array, actions: Array) -> None:
    for game in range(len(states)):
        states[game].steps += 1
        engine.take_turn(board_of(boards, states[game]), states[game], actions[game])


@jit
def _deal(boards: Array, states: Array, seats: Array, cards: Array) -> None:
    for game in range(len(states)):
        state = states[game]
        board = board_of(boards, state)
        for kind in range(board.kinds):
            for _ in range(cards[game, kind]):
                engine.reshuffle_if_empty(board, state)
                engine.deal(state, seats[game], kind)
            assign(state.playable[kind], empty(state.withered))  # So that equal positions are equal byte for byte.
        engine.offer_cards(board, state)
