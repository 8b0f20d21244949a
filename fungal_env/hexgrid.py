"""Axial hex coordinates."""

from collections.abc import Collection, Iterable
from typing import TypeAlias

Hex: TypeAlias = tuple[int, int]
"""(q, r)."""

DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1))


def neighbours(cell: Hex) -> list[Hex]:
    return [(cell[0] + dq, cell[1] + dr) for dq, dr in DIRECTIONS]


def distances(sources: Iterable[Hex], cells: Collection[Hex]) -> dict[Hex, int]:
    """The steps from the nearest source to each cell that can be reached through `cells`."""
    found = dict.fromkeys(sources, 0)
    queue = list(found)
    for cell in queue:
        for near in neighbours(cell):
            if near in cells and near not in found:
                found[near] = found[cell] + 1
                queue.append(near)
    return found


def is_connected(cells: Collection[Hex]) -> bool:
    return len(distances([min(cells)], set(cells))) == len(cells)


def half_turn(cell: Hex, cells: Collection[Hex]) -> Hex:
    """Where the half turn that could map a board onto itself takes a cell: it must swap the first and the last."""
    first, last = min(cells), max(cells)
    return first[0] + last[0] - cell[0], first[1] + last[1] - cell[1]


def anchored(pattern: Collection[Hex], anchor: Hex) -> list[Hex]:
    """A pattern shifted so that its smallest offset lies on `anchor`."""
    q, r = min(pattern)
    return [(anchor[0] + dq - q, anchor[1] + dr - r) for dq, dr in pattern]
