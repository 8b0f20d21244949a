"""The records of Fungal Feud: the board that a layout fixes, and the state of one game.

Cells go by purple's numbers. Anchors go by the mover's, so the tables of anchors serve both seats.
"""

from typing import Annotated, TypeAlias

import numpy as np

from fungal_env.hexgrid import anchored, distances, neighbours
from fungal_env.params import MAX_CELLS, MAX_KINDS, Layout
from petri.bitset import Bitset
from petri.record import Array, Bits, Int, dtype_of, store
from petri.rules import BaseBoard, BaseState

Cells: TypeAlias = Annotated[Bitset, Bits(MAX_CELLS)]
PerKind: TypeAlias = Annotated[Array, np.int8, MAX_KINDS]


class Board(BaseBoard):
    cells: Int
    kinds: Int
    tiles: Int
    hand_size: Int
    max_turns: Int
    deck_size: Int
    cores: Annotated[Array, np.int64, 2]
    control: Cells
    copies: PerKind
    size: Annotated[Array, np.int64, MAX_KINDS]
    """The cells in a kind's pattern."""
    square: Annotated[Array, np.uint16, MAX_CELLS]
    """Where a cell lies in the observation's planes, counted row by row."""
    gap: Annotated[Array, np.int8, 2, MAX_CELLS]
    """How many cells lie between a cell and each control area."""
    neighbours: Annotated[list[Bitset], Bits(MAX_CELLS), MAX_CELLS]
    fits: Annotated[list[Bitset], Bits(MAX_CELLS), MAX_KINDS]
    """The anchors at which a kind lies on the board and off both cores."""
    covering: Annotated[Array, Bits(MAX_CELLS), MAX_KINDS, MAX_CELLS]
    """By kind and cell, as the mover sees it: the anchors at which the pattern covers that cell."""
    touching: Annotated[Array, Bits(MAX_CELLS), MAX_KINDS, MAX_CELLS]
    """Likewise: the anchors at which the pattern covers a neighbour of that cell."""
    pattern: Annotated[Array, Bits(MAX_CELLS), 2, MAX_KINDS, MAX_CELLS]
    """By seat, kind and anchor: the cells that it covers."""


class State(BaseState):
    """The draw pile has no order: a card is picked at random when it is drawn."""

    turn: Int
    pile_size: Int
    network: Annotated[list[Bitset], Bits(MAX_CELLS), 2]
    """The cells of a seat's colour, its core too."""
    withered: Cells
    """What the last turn cut off."""
    holds: Annotated[list[Bitset], Bits(MAX_KINDS), 2]
    """The kinds of which `hands` has at least one."""
    hands: Annotated[Array, np.int8, 2, MAX_KINDS]
    pile: PerKind
    discards: PerKind
    playable: Annotated[list[Bitset], Bits(MAX_CELLS), MAX_KINDS]
    """For each kind that the mover holds, its legal anchors."""


def squares(layout: Layout) -> tuple[tuple[int, int], list[int]]:
    """The (rows, cols) of the planes, with r down and q across, and each cell's place in them."""
    qs, rs = zip(*layout.order, strict=True)
    rows, cols = max(rs) - min(rs) + 1, max(qs) - min(qs) + 1
    return (rows, cols), [(r - min(rs)) * cols + q - min(qs) for q, r in layout.order]


def make_boards(layout: Layout) -> Array:
    """An array of the one board for this layout."""
    boards = np.zeros(1, dtype_of(Board))
    board, number = boards[0], {cell: index for index, cell in enumerate(layout.order)}
    cells = len(number)
    board["players"], board["cells"], board["kinds"] = 2, cells, len(layout.cards)
    board["tiles"], board["hand_size"], board["max_turns"] = layout.tiles, layout.hand_size, layout.max_turns
    board["deck_size"] = sum(card.count for card in layout.cards)
    board["cores"] = [number[core] for core in layout.cores]
    board["square"][:cells] = squares(layout)[1]
    store(board["control"], [number[cell] for area in layout.control_areas for cell in area])
    for index, area in enumerate(layout.control_areas):
        steps = distances(area, number)
        board["gap"][index, :cells] = [max(0, steps[cell] - 1) for cell in number]

    adjacent = np.zeros((MAX_CELLS, MAX_CELLS), np.bool_)
    for cell, index in number.items():
        adjacent[index, [number[near] for near in neighbours(cell) if near in number]] = True
    board["neighbours"]["words"] = _packed(adjacent)
    for kind, card in enumerate(layout.cards):
        covers = np.zeros((MAX_CELLS, MAX_CELLS), np.bool_)  # By anchor, then cell.
        for anchor, index in number.items():
            pattern = anchored(card.cells, anchor)
            if all(cell in number and cell not in layout.cores for cell in pattern):
                covers[index, [number[cell] for cell in pattern]] = True
        board["copies"][kind], board["size"][kind] = card.count, len(card.cells)
        board["fits"]["words"][kind] = _packed(covers.any(axis=1))
        covering = board["covering"]["words"][kind] = _packed(covers.T)
        board["touching"]["words"][kind] = np.bitwise_or.reduce(adjacent[:, :, None] * covering, axis=1)
        board["pattern"]["words"][0, kind] = _packed(covers)
        covers[:, :cells] = covers[:, cells - 1 :: -1]
        board["pattern"]["words"][1, kind] = _packed(covers)
    return boards


def _packed(flags: Array) -> Array:
    return np.ascontiguousarray(np.packbits(flags, axis=-1, bitorder="little")).view("<u8")
