"""The records of Fungal Feud: the board that a layout fixes, and the state of one game.

Sets of cells are bitboards. A cell's *bit* is linear in its coordinates, modulo the capacity, so moving a whole
set one step in any direction is one rotation. The presets fit one machine word.
"""

import functools
import itertools
from typing import Annotated, Any, TypeAlias

import numpy as np

from fungal_env.hexgrid import DIRECTIONS, Hex, anchored, distances, half_turn
from fungal_env.params import MAX_CELLS, MAX_KINDS, Layout, Terrain
from petri.compiled.bitset import Bitset
from petri.compiled.record import Array, Bits, Int, dtype_of, store
from petri.core.rules import BaseBoard, BaseState

Cells: TypeAlias = Annotated[Bitset, Bits("bits")]
PerKind: TypeAlias = Annotated[Array, np.int8, MAX_KINDS]


class Board(BaseBoard):
    cells: Int
    kinds: Int
    tiles: Int
    hand_size: Int
    max_turns: Int
    deck_size: Int
    largest: Int
    """The cells in the largest pattern."""
    cores: Annotated[list[Bitset], Bits("bits"), 2]
    control: Cells
    blocked: Cells
    directions: Annotated[Array, np.int64, 6]
    """The rotation that moves a cell to each of its neighbours."""
    has_neighbour: Annotated[list[Bitset], Bits("bits"), 6]
    copies: PerKind
    size: Annotated[Array, np.int64, "kinds"]
    number: Annotated[Array, np.uint8, 2, "bits"]
    """By seat and bit: a cell's number from that chair."""
    bit: Annotated[Array, np.uint16, 2, MAX_CELLS]
    """The inverse."""
    square: Annotated[Array, np.uint16, 2, "bits"]
    """By seat and bit: where a cell lies in the observation's planes, counted row by row."""
    gap: Annotated[Array, np.int8, 2, "bits"]
    """By control area and bit: how many cells lie between the two."""
    fits: Annotated[Array, Bits("bits"), 2, "kinds"]
    """By seat and kind: the anchors at which the pattern lies on open cells and off both cores."""
    pattern: Annotated[Array, Bits("bits"), 2, "kinds"]
    """By seat and kind: the pattern with its anchor on bit 0."""
    offsets: Annotated[Array, np.int16, 2, "kinds", "largest"]
    """The members of `pattern`, then zeros: a loop of one length for all kinds is never mispredicted."""


class State(BaseState):
    """The draw pile has no order: a card is picked at random when it is drawn."""

    turn: Int
    pile_size: Int
    network: Annotated[list[Bitset], Bits("bits"), 2]
    """The cells of a seat's colour, its core too."""
    withered: Cells
    """What the last turn cut off."""
    holds: Annotated[list[Bitset], Bits(MAX_KINDS), 2]
    """The kinds of which `hands` has at least one."""
    hands: Annotated[Array, np.int8, 2, MAX_KINDS]
    pile: PerKind
    discards: PerKind
    playable: Annotated[list[Bitset], Bits("bits"), MAX_KINDS]
    """For each kind that the mover holds, its legal anchors."""


class StateOnDrawnBoard(State):
    board_index: Int


class Bitboard:
    """The smallest capacity, with a stride for q, at which no two cells of a layout share a bit."""

    def __init__(self, layout: Layout) -> None:
        q, r = np.array(layout.order).T
        for power in itertools.count(6):
            self.capacity: int = 2**power
            bits = np.sort((np.arange(self.capacity)[:, None] * q + r) % self.capacity)
            if len(strides := np.flatnonzero(np.diff(bits).all(axis=1))):
                self._stride: int = int(strides[0])
                break
        self.cells = {self.bit(cell): cell for cell in layout.order}

    def bit(self, cell: Hex) -> int:
        """Of a cell, or of a step between two."""
        return (self._stride * cell[0] + cell[1]) % self.capacity


def state_dtype(layout: Layout, bitboard: Bitboard) -> np.dtype[Any]:
    return dtype_of(StateOnDrawnBoard if layout.draws_boards else State, bits=bitboard.capacity)


def squares(layout: Layout) -> tuple[tuple[int, int], list[int]]:
    """The (rows, cols) of the planes, with r down and q across, and each cell's place in them."""
    qs, rs = zip(*layout.order, strict=True)
    rows, cols = max(rs) - min(rs) + 1, max(qs) - min(qs) + 1
    return (rows, cols), [(r - min(rs)) * cols + q - min(qs) for q, r in layout.order]


@functools.lru_cache(16)
def make_boards(layout: Layout) -> Array:
    """A board for each of the layout's terrains. The array is remembered, so copy it."""
    bitboard, kinds, largest = Bitboard(layout), len(layout.cards), max(len(card.cells) for card in layout.cards)
    # One size compiles once for all layouts. Many boards must be small instead, to stay in the processor's cache.
    room = (max(16, kinds), 4 * -(-largest // 4)) if layout.draws_boards else (MAX_KINDS, MAX_CELLS)
    frame = np.zeros(1, dtype_of(Board, bits=bitboard.capacity, kinds=room[0], largest=room[1]))
    frame["kinds"], frame["largest"] = kinds, largest
    _write_frame(frame[0], layout, bitboard)

    free = set(layout.cells) - set(layout.cores)
    placings = [[anchored(card.cells, anchor) for anchor in layout.order] for card in layout.cards]
    fitting = [[cells for cells in own if free.issuperset(cells)] for own in placings]
    anchors = [[(_bits(layout, bitboard, min(cells)), cells) for cells in own] for own in fitting]
    boards = frame.repeat(len(layout.terrains))
    for board, terrain in zip(boards, layout.terrains, strict=True):
        _write_terrain(board, terrain, layout, bitboard)
        blocked = set(terrain.blocked)
        for kind, own in enumerate(anchors):
            clear = [bits for bits, cells in own if blocked.isdisjoint(cells)]
            for seat in range(2):
                store(board["fits"][seat, kind], [bits[seat] for bits in clear])
    return boards


def _bits(layout: Layout, bitboard: Bitboard, cell: Hex) -> tuple[int, int]:
    """By seat: the bit of the cell that lies, from that chair, where this one lies from purple's."""
    return bitboard.bit(cell), bitboard.bit(half_turn(cell, layout.cells))


def _write_terrain(board: Any, terrain: Terrain, layout: Layout, bitboard: Bitboard) -> None:
    board["tiles"], gap, cells = terrain.tiles, board["gap"], set(layout.cells) - set(terrain.blocked)
    store(board["control"], map(bitboard.bit, terrain.control))
    store(board["blocked"], map(bitboard.bit, terrain.blocked))
    for index, area in enumerate(terrain.control_areas):
        for cell, steps in distances(area, cells).items():
            gap[index, bitboard.bit(cell)] = max(0, steps - 1)


def _write_frame(board: Any, layout: Layout, bitboard: Bitboard) -> None:
    """All that a layout's boards have in common."""
    bit, order, cells = bitboard.bit, layout.order, set(layout.cells)
    board["players"], board["cells"] = 2, len(cells)
    board["hand_size"], board["max_turns"] = layout.hand_size, layout.max_turns
    board["deck_size"] = sum(card.count for card in layout.cards)
    for index, (dq, dr) in enumerate(DIRECTIONS):
        board["directions"][index] = bit((dq, dr))
        store(board["has_neighbour"][index], [bit((q, r)) for q, r in cells if (q + dq, r + dr) in cells])
    for seat, sign in enumerate((1, -1)):
        bits = [bit(cell) for cell in order[::sign]]
        board["bit"][seat, : len(bits)] = bits
        board["number"][seat, bits], board["square"][seat, bits] = range(len(bits)), squares(layout)[1]
        store(board["cores"][seat], [bit(layout.cores[seat])])
        for kind, card in enumerate(layout.cards):
            board["copies"][kind], board["size"][kind] = card.count, len(card.cells)
            offsets = [bit((sign * dq, sign * dr)) for dq, dr in anchored(card.cells, (0, 0))]
            board["offsets"][seat, kind, : len(offsets)] = offsets
            store(board["pattern"][seat, kind], offsets)
