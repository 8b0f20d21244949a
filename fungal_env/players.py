"""Fungal Feud's know-how: careful play, the greedy player behind `heuristic`, and leaf values for search."""

import math

from fungal_env.engine import decode, encode, has_won, legal_actions, spread
from fungal_env.state import Board, State
from petri.compiled import rng
from petri.compiled.bitset import Bitset, copy, nth
from petri.compiled.jit import inline, jit
from petri.compiled.record import Array

_WIN = 1000.0
"""More than any lead."""


@inline
def careful(board: Board, state: State, generator: Array, actions: Array) -> int:
    """Uniform among the placements. It redraws only when it must."""
    count = 0
    for kind in state.holds[state.player]:
        count += len(state.playable[kind])
    rank, chosen, rank_there = rng.below(generator, count), 0, 0
    for kind in state.holds[state.player]:  # It runs to the end, since a break would be mispredicted.
        chosen, rank_there = (kind, rank) if rank >= 0 else (chosen, rank_there)
        rank -= len(state.playable[kind])
    return encode(board, state, chosen, nth(state.playable[chosen], rank_there)) if count else board.kinds * board.cells


@inline
def gaps(board: Board, network: Bitset) -> tuple[int, int]:
    """The cells between a network and each control area, whatever lies there."""
    first = second = board.cells
    for cell in network:
        first, second = min(first, board.gap[0, cell]), min(second, board.gap[1, cell])
    return first, second


@inline
def distance(board: Board, network: Bitset) -> int:
    """How far a network is from winning."""
    first, second = gaps(board, network)
    return len(board.control - network) + first + second


@inline
def lead(board: Board, own: Bitset, theirs: Bitset) -> float:
    return distance(board, theirs) - distance(board, own) + (len(own) - len(theirs)) / 4


@inline
def outcome(board: Board, state: State, action: int) -> tuple[Bitset, Bitset]:
    """The mover's and the opponent's networks after a legal action."""
    kind, anchor = decode(board, state, action)
    if kind == board.kinds:
        return copy(state.network[state.player]), copy(state.network[1 - state.player])
    return spread(board, state, kind, anchor)


@jit
def rate(board: Board, state: State, generator: Array, actions: Array, ratings: Array) -> None:
    """Greedy: a win, or else the lead that an action leaves."""
    for index, action in enumerate(actions):
        own, theirs = outcome(board, state, action)
        ratings[index] = _WIN if has_won(board, own) else lead(board, own, theirs)


@jit
def evaluate(board: Board, state: State, generator: Array, actions: Array, values: Array) -> None:
    """The lead after the mover's greedy move."""
    best = -_WIN
    for action in actions[: legal_actions(board, state, actions)]:
        own, theirs = outcome(board, state, action)
        best = max(best, _WIN if has_won(board, own) else lead(board, own, theirs))
    values[state.player] = math.tanh((best - 1.5) / 8)
    values[1 - state.player] = -values[state.player]
