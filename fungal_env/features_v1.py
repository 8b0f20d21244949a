"""Fungal Feud's features, `v1`: those of `v0`, and then each move's best reply and best sequel.

`v0` sees a reply only as the flip of one tile, and the cards that the mover keeps only if they win.
"""

import dataclasses

import numpy as np

from fungal_env import features
from fungal_env.engine import covered, decode, has_won, placements, rooted
from fungal_env.features import chance_in_hand, unseen_copies
from fungal_env.params import MAX_CELLS, Layout
from fungal_env.players import distance, gaps, outcome
from fungal_env.state import Board, State
from petri.compiled.bitset import Bitset, nth
from petri.compiled.jit import jit
from petri.compiled.memory import clear, stack_array
from petri.compiled.record import Array
from petri.core.features import Features, group, numbered

_GAINS = ("lead", "advance", "damage")
_MOVE = (*group("reply", _GAINS), *group("worst_reply", _GAINS), *group("sequel", _GAINS), "kept_lead", "kept_playable")
MOVE = numbered(_MOVE)
_WIDTH, _KINDS_OF_GAIN = len(_MOVE), len(_GAINS)
_LEVELS = 64
"""Gains are counted in quarters, up to one less than this."""
_SCALE = 16

_per_cell = stack_array(np.int16, MAX_CELLS)
_per_gain_and_level = stack_array(np.int16, _KINDS_OF_GAIN * _LEVELS)
_per_count = stack_array(np.float64, 32)
_per_gain = stack_array(np.float32, _KINDS_OF_GAIN)


def describe(layout: Layout) -> Features:
    """`v0`, with this as its later version."""
    first = features.describe(layout)
    names = first.columns._replace(moves=first.columns.moves + _MOVE)
    later = dataclasses.replace(first, write=write, move=len(names.moves), names=names, version="v1")
    return dataclasses.replace(first, later=(later,))


@jit
def _quarters(board: Board, network: Bitset) -> int:
    return 4 * distance(board, network) - len(network)


@jit
def _standing(board: Board, own: Bitset, theirs: Bitset) -> tuple[int, int, int]:
    """What a placement is measured from: its player's gaps, and the other's distance."""
    first, second = gaps(board, own)
    return first, second, _quarters(board, theirs)


@jit
def _best_gains(
    board: Board, seat: int, kind: int, own: Bitset, theirs: Bitset, standing: tuple[int, int, int], known: Array
) -> tuple[int, int, int]:
    """The most that a card gains of each of `_GAINS`. `known` keeps the damage of flipping one cell, once found."""
    lead = advance = damage = 0
    first, second, before = standing
    anchors = placements(board, seat, kind, own, theirs)
    for anchor in anchors:
        pattern = covered(board, seat, kind, anchor)
        flipped, hurt = pattern & theirs, 0
        if flipped:
            cell, is_one = board.number[seat, nth(flipped, 0)], len(flipped) == 1
            hurt = known[cell] * is_one
            if not hurt:
                hurt = _quarters(board, rooted(board, 1 - seat, theirs - pattern)) - before
                known[cell] = hurt if is_one else known[cell]
        to_first, to_second = gaps(board, pattern)
        steps = len(pattern & board.control) + max(0, first - to_first) + max(0, second - to_second)
        ahead = 4 * steps + board.size[kind]
        lead, advance, damage = max(lead, ahead + hurt), max(advance, ahead), max(damage, hurt)
    return min(lead, _LEVELS - 1), min(advance, _LEVELS - 1), min(damage, _LEVELS - 1)


@jit
def _write_hand_at_random(
    board: Board, state: State, seat: int, own: Bitset, theirs: Bitset, chances: Array, means: Array, tops: Array
) -> None:
    """The mean and the most of each best gain, over the hands that the unseen cards could make.

    `chances` has `chance_in_hand` of the first few counts.
    """
    known, cards, standing = _per_cell(), _per_gain_and_level(), _standing(board, own, theirs)
    clear(known[: board.cells])
    clear(cards)
    for kind in range(board.kinds):
        copies = unseen_copies(state, kind)
        if copies > 0:
            for index, gain in enumerate(_best_gains(board, seat, kind, own, theirs, standing, known)):
                cards[index * _LEVELS + gain] += copies
                tops[index] = max(tops[index], gain / _SCALE)
    for index in range(_KINDS_OF_GAIN):
        as_good, total = 0, 0.0
        for level in range(int(tops[index] * _SCALE), 0, -1):
            as_good += cards[index * _LEVELS + level]
            total += chances[as_good] if as_good < len(chances) else chance_in_hand(board, state, as_good)
        means[index] = total / _SCALE


@jit
def write(
    board: Board,
    state: State,
    actions: Array,
    summary: Array,
    pieces: Array,
    links: Array,
    moves: Array,
    targets: Array,
) -> int:
    features.write(board, state, actions, summary, pieces, links, moves, targets)
    mover, known, chances, unused = state.player, _per_cell(), _per_count(), _per_gain()
    for cards in range(len(chances)):
        chances[cards] = chance_in_hand(board, state, cards)
    for index, action in enumerate(actions):
        row, played = moves[index, moves.shape[1] - _WIDTH :], decode(board, state, action)[0]
        own, theirs = outcome(board, state, action)
        if has_won(board, own):
            continue
        _write_hand_at_random(board, state, 1 - mover, theirs, own, chances, row[MOVE.reply :], row[MOVE.worst_reply :])
        if played == board.kinds:
            clear(unused)
            _write_hand_at_random(board, state, mover, own, theirs, chances, row[MOVE.sequel :], unused)
            continue
        clear(known[: board.cells])
        standing = _standing(board, own, theirs)
        for kind in state.holds[mover]:
            copies = state.hands[mover, kind] - (kind == played)
            if copies > 0:
                gains = _best_gains(board, mover, kind, own, theirs, standing, known)
                for place, gain in enumerate(gains):
                    row[MOVE.sequel + place] = max(row[MOVE.sequel + place], gain / _SCALE)
                row[MOVE.kept_lead] += copies * gains[0] / _SCALE / 2
                row[MOVE.kept_playable] += copies * (gains[0] > 0) / 2
    return 0
