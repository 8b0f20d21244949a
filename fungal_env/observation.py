"""Fungal Feud's observation: planes of the board from the observer's chair, with r down and q across."""

from fungal_env.engine import supply
from fungal_env.params import Layout
from fungal_env.state import Board, State, squares
from petri.compiled.bitset import copy
from petri.compiled.jit import inline, jit
from petri.compiled.memory import as_table, clear, overwrite, repeat_first
from petri.compiled.record import Array
from petri.core.view import Channel, View

OWN, THEIRS, CORE, CONTROL, ON_BOARD, TO_MOVE, SUPPLY, TURN_HIGH, TURN_LOW, FIRST_CARD = range(10)


def _view(layout: Layout, heaps: tuple[str, ...]) -> tuple[tuple[int, int], tuple[Channel, ...]]:
    flags = tuple(Channel(name, 1) for name in ("own", "theirs", "core", "control", "on_board"))
    counters = {
        "to_move": 1,
        "supply": min(layout.tiles, 127),
        "turn_high": max(1, layout.max_turns // 128),
        "turn_low": min(layout.max_turns, 127),
    }
    counters |= {f"{heap}_{card.name}": card.count for heap in heaps for card in layout.cards}
    return squares(layout)[0], flags + tuple(Channel(name, high, uniform=True) for name, high in counters.items())


def views(layout: Layout) -> dict[str, View]:
    return {"planes": View(planes, *_view(layout, ("hand", "discards")))}


def full_view(layout: Layout) -> View:
    return View(all_planes, *_view(layout, ("hand", "discards", "their_hand")))


@inline
def _write_cards(board: Board, table: Array, heap: int, counts: Array) -> None:
    overwrite(table[0][FIRST_CARD + heap * board.kinds :], counts[: board.kinds])


@inline
def _write_visible(board: Board, state: State, seat: int, table: Array) -> None:
    """Fill the first square's constant channels, copy it to every square, then mark the cells."""
    own, theirs = copy(state.network[seat]), copy(state.network[1 - seat])
    whole = len(table) == board.cells
    table[0, ON_BOARD] = whole
    table[0, TO_MOVE] = state.player != seat
    table[0, SUPPLY] = min(supply(board, own, theirs), 127)
    table[0, TURN_HIGH], table[0, TURN_LOW] = state.turn >> 7, state.turn & 127
    _write_cards(board, table, 0, state.hands[seat])
    _write_cards(board, table, 1, state.discards)
    repeat_first(table)
    square = board.square[seat]
    if not whole:
        for number in range(board.cells):
            table[square[board.bit[seat, number]], ON_BOARD] = 1
    for cell in board.blocked:
        table[square[cell], ON_BOARD] = 0
    for cell in board.control:
        table[square[cell], CONTROL] = 1
    for cell in board.cores[0] | board.cores[1]:
        table[square[cell], CORE] = 1
    for cell in own | theirs:
        table[square[cell], THEIRS - (cell in own)] = 1


@jit
def planes(board: Board, state: State, seat: int, out: Array, follows: bool) -> None:
    table = as_table(out)
    clear(table[0])
    _write_visible(board, state, seat, table)


@jit
def all_planes(board: Board, state: State, seat: int, out: Array, follows: bool) -> None:
    table = as_table(out)
    clear(table[0])
    _write_cards(board, table, 2, state.hands[1 - seat])
    _write_visible(board, state, seat, table)
