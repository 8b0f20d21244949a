"""Fungal Feud for the `pointer` network: each move is described by the position that it leads to."""

import numpy as np

from fungal_env.engine import around, covered, decode, has_won, placements, rooted, supply
from fungal_env.params import MAX_CELLS, Layout
from fungal_env.players import distance, gaps, lead, outcome
from fungal_env.state import Board, State
from petri.compiled.bitset import Bitset, copy, empty, nth, rotated, single
from petri.compiled.jit import inline, jit
from petri.compiled.memory import clear, stack_array
from petri.compiled.record import Array
from petri.core.features import NO_PIECE, Features

STANDING = 13
"""The columns that `_write_standing` fills, before two for each cell."""
CLOCKS, THREATS = 4, 12

_per_cell = stack_array(np.int64, MAX_CELLS)


def describe(layout: Layout) -> Features:
    standing, kinds = STANDING + 2 * len(layout.cells), len(layout.cards)
    return Features(write, summary=CLOCKS + 2 * kinds + standing, move=THREATS + kinds + 1 + standing)


@jit
def _write_standing(board: Board, seat: int, own: Bitset, theirs: Bitset, row: Array) -> None:
    tiles = supply(board, own, theirs)
    row[0], row[1], row[2] = lead(board, own, theirs) / 4, min(tiles, 25) / 12, min(tiles, 4) / 4
    for side, network in enumerate((own, theirs)):
        first, second = gaps(board, network)
        missing = len(board.control - network)
        row[3 + side], row[5 + side] = min(first, second) / 2, max(first, second) / 2
        row[7 + side], row[9 + side], row[11 + side] = missing / 2, missing == 1, len(network) / 8
        for cell in network:
            row[STANDING + 2 * board.number[seat, cell] + side] = 1


@inline
def _unseen(state: State, kind: int) -> int:
    """The mover knows only this sum of the opponent's hand and the draw pile."""
    return int(state.pile[kind] + state.hands[1 - state.player, kind])


@inline
def _chance_in_hand(board: Board, state: State, cards: int) -> float:
    """The chance that the opponent holds one of so many unseen cards."""
    unseen, none = state.pile_size + board.hand_size, 1.0
    for dealt in range(board.hand_size):
        none *= max(0, unseen - cards - dealt) / (unseen - dealt)
    return 1 - none


@inline
def _can_cover(board: Board, seat: int, kind: int, cells: Bitset, anchors: Bitset) -> bool:
    """Whether a pattern covers all these cells from one of these anchors."""
    if len(cells) <= board.size[kind]:
        for anchor in anchors:
            if not cells - covered(board, seat, kind, anchor):
                return True
    return False


@inline
def _reach(board: Board, seat: int, kind: int, anchors: Bitset) -> Bitset:
    cells = empty(anchors)
    for index in range(board.largest):
        cells |= rotated(anchors, board.offsets[seat, kind, index])
    return cells


@jit
def _write_dangers(board: Board, state: State, own: Bitset, theirs: Bitset, row: Array) -> None:
    """What the opponent's reply could do: win, or flip a tile and wither all that hangs on it."""
    opponent, winning, reaching = 1 - state.player, 0, _per_cell()
    number = board.number[opponent]
    for cell in own:
        reaching[number[cell]] = 0
    for kind in range(board.kinds):
        cards = _unseen(state, kind)
        if cards > 0:
            anchors = placements(board, opponent, kind, theirs, own)
            reach, missing = _reach(board, opponent, kind, anchors), board.control - theirs
            winning += cards * (not missing - reach and _can_cover(board, opponent, kind, missing, anchors))
            for cell in own & reach:
                reaching[number[cell]] += cards
    row[0], row[1] = _chance_in_hand(board, state, winning), winning > 0
    before = distance(board, own) - len(own) / 4
    for cell in own:
        if reaching[number[cell]] > 0:
            left = rooted(board, state.player, own - single(own, cell))
            loss = (distance(board, left) - len(left) / 4 - before) / 4
            chance = _chance_in_hand(board, state, reaching[number[cell]])
            row[2], row[3] = max(row[2], loss), max(row[3], loss * chance)
            row[4] += loss * chance / 4
            row[5] = max(row[5], chance * (len(left & board.control) < len(own & board.control)))


@inline
def _within_one_pattern(board: Board, cells: Bitset) -> bool:
    """A quick test that most positions fail: whether the cells are near enough for the largest pattern."""
    near = single(cells, nth(cells, 0))
    for _ in range(board.largest - 1):
        near |= around(board, near)
    return not cells - near


@jit
def _write_chances(board: Board, state: State, played: int, own: Bitset, theirs: Bitset, row: Array) -> None:
    """Whether the mover would threaten to win, with a card kept in hand or with one yet to be drawn."""
    mover, missing = state.player, board.control - own
    if not _within_one_pattern(board, missing):
        return
    for kind in range(board.kinds):
        if _can_cover(board, mover, kind, missing, placements(board, mover, kind, own, theirs)):
            row[0] = max(row[0], played != board.kinds and state.hands[mover, kind] > (kind == played))
            row[1] += _unseen(state, kind) / (state.pile_size + board.hand_size)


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
    mover = state.player
    own_now, theirs_now = copy(state.network[mover]), copy(state.network[1 - mover])
    clear(summary)
    clear(moves)
    turns_left = board.max_turns - state.turn
    summary[0], summary[1] = turns_left / board.max_turns, min(turns_left, 8) / 8
    summary[2], summary[3] = state.pile_size / board.deck_size, mover
    for kind in range(board.kinds):
        summary[CLOCKS + kind] = state.hands[mover, kind]
        summary[CLOCKS + board.kinds + kind] = _chance_in_hand(board, state, _unseen(state, kind))
    _write_standing(board, mover, own_now, theirs_now, summary[CLOCKS + 2 * board.kinds :])

    for index, action in enumerate(actions):
        row, kind = moves[index], decode(board, state, action)[0]
        own, theirs = outcome(board, state, action)
        targets[index] = NO_PIECE
        row[0] = has_won(board, own)
        row[1] = (lead(board, own, theirs) - lead(board, own_now, theirs_now)) / 2
        row[2], row[3] = len(own - own_now) / 2, len(theirs_now - theirs) / 3
        if not has_won(board, own):
            _write_chances(board, state, kind, own, theirs, row[4:])
            _write_dangers(board, state, own, theirs, row[6:])
        row[THREATS + kind] = 1
        _write_standing(board, mover, own, theirs, row[THREATS + board.kinds + 1 :])
    return 0
