"""What holds in every running game of Fungal Feud, for `petri.testing.invariants`. It calls nothing of the engine."""

from fungal_env.state import Board, State
from petri.compiled.bitset import copy, rotated
from petri.compiled.jit import inline, jit
from petri.testing.invariants import SOUND

INVARIANTS = (
    "a cell has one colour, and a core keeps its own",
    "no tile is on a blocked cell",
    "no more tiles are on the board than the game has",
    "every tile has a chain to its core",
    "cards are conserved",
    "each hand is full",
    "a game ends when it is won or has had its turns",
)
_COLOURS, _BLOCKED, _TILES, _CHAINS, _CARDS, _HANDS, _END = range(len(INVARIANTS))


@inline
def _chained(board: Board, state: State, seat: int) -> bool:
    """A chain steps only between cells of the board, so this also finds a tile that is off it."""
    reached, before = copy(board.cores[seat]), 0
    while len(reached) > before:
        before = len(reached)
        for direction in range(6):
            near = rotated(reached & board.has_neighbour[direction], board.directions[direction])
            reached |= near & state.network[seat]
    return before == len(state.network[seat])


@inline
def _cards_add_up(board: Board, state: State) -> bool:
    sound, in_pile = True, 0
    for kind in range(len(board.copies)):
        purple, green, pile, discards = (
            state.hands[0, kind],
            state.hands[1, kind],
            state.pile[kind],
            state.discards[kind],
        )
        sound &= (min(purple, green, pile, discards) >= 0) & (purple + green + pile + discards == board.copies[kind])
        in_pile += pile
    return sound and in_pile == state.pile_size


@inline
def _hand_is_full(board: Board, state: State, seat: int) -> bool:
    cards = 0
    for kind in range(len(board.copies)):
        cards += state.hands[seat, kind]
        if (state.hands[seat, kind] > 0) != (kind in state.holds[seat]):
            return False
    return cards == board.hand_size


@jit
def broken(board: Board, state: State) -> int:
    purple, green = copy(state.network[0]), copy(state.network[1])
    if (purple & green) | (board.cores[0] - purple) | (board.cores[1] - green):
        return _COLOURS
    if (purple | green) & board.blocked:
        return _BLOCKED
    if len(purple) + len(green) - 2 > board.tiles:
        return _TILES
    if not (_chained(board, state, 0) and _chained(board, state, 1)):
        return _CHAINS
    if not _cards_add_up(board, state):
        return _CARDS
    if not (_hand_is_full(board, state, 0) and _hand_is_full(board, state, 1)):
        return _HANDS
    if not 0 <= state.turn < board.max_turns or not board.control - purple or not board.control - green:
        return _END
    return SOUND
