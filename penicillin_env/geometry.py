"""Exact geometry on the lattice. A point is (row, col), and every test is in integers."""

import math
from typing import TypeAlias

from penicillin_env.state import Board, State
from petri.compiled.jit import inline

Point: TypeAlias = tuple[int, int]
Triangle: TypeAlias = tuple[Point, Point, Point]
"""Corners in the order that puts the inside at a positive `cross` from each side."""


@inline
def centre(state: State, spot: int) -> Point:
    return state.row[spot] + 0, state.col[spot] + 0  # Adding widens to int64.


@inline
def cross(start: Point, end: Point, point: Point) -> int:
    """A line's length times a point's signed distance from it, which is twice the area that they span."""
    return (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])


@inline
def squared_distance(a: Point, b: Point) -> int:
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])


@inline
def insets(board: Board, point: Point) -> tuple[int, int]:
    """A cell's rows and columns from the nearest edges."""
    return min(point[0], board.rows - 1 - point[0]), min(point[1], board.cols - 1 - point[1])


@inline
def _span(board: Board, start: Point, end: Point) -> int:
    return abs(end[0] - start[0]) * board.cols + abs(end[1] - start[1])


@inline
def line_touches(board: Board, start: Point, end: Point, disc: Point) -> bool:
    """Whether the segment between two spots touches a disc, other than one of those two.

    Discs never overlap, so only a disc that lies alongside the segment can be near enough.
    """
    along = (end[0] - start[0]) * (disc[0] - start[0]) + (end[1] - start[1]) * (disc[1] - start[1])
    near: bool = abs(cross(start, end, disc)) <= board.touching[_span(board, start, end)]
    return near & (along > 0) & (along < squared_distance(start, end))


@inline
def triangle(a: Point, b: Point, c: Point) -> Triangle:
    return (a, b, c) if cross(a, b, c) > 0 else (a, c, b)


@inline
def triangle_touches(board: Board, corners: Triangle, disc: Point) -> bool:
    """Whether a disc touches the border or the inside of a triangle of three other spots."""
    a, b, c = corners
    inside = (cross(a, b, disc) >= 0) & (cross(b, c, disc) >= 0) & (cross(c, a, disc) >= 0)
    return inside | line_touches(board, a, b, disc) | line_touches(board, b, c, disc) | line_touches(board, c, a, disc)


@inline
def crowded_rows(board: Board, row: int) -> range:
    """The rows in which a spot takes room away."""
    return range(max(0, row + 1 - board.crowded_rows), min(board.rows, row + board.crowded_rows))


@inline
def crowded_cells(board: Board, row: int, col: int, near: int) -> range:
    """The cells of the row `near` that a spot leaves no room on."""
    reach = board.crowding[abs(near - row)]
    return range(near * board.cols + max(0, col - reach), near * board.cols + min(board.cols, col + reach + 1))


@inline
def inner_rows(board: Board, corners: Triangle) -> range:
    """The rows that may have `inner_cells`. A point's three `cross` sum to the corners', so a sliver has none."""
    a, b, c = corners
    needed = (
        board.clearing[_span(board, a, b)] + board.clearing[_span(board, b, c)] + board.clearing[_span(board, c, a)]
    )
    return range(min(a[0], b[0], c[0]) + 1, max(a[0], b[0], c[0]) if cross(a, b, c) >= needed else 0)


@inline
def inner_cells(board: Board, corners: Triangle, row: int) -> range:
    """The cells of a row on which a disc would lie wholly inside a triangle."""
    first, last = 0, board.cols - 1
    for side in range(3):
        start, end = corners[side], corners[(side + 1) % 3]
        # Along the row, `cross` changes by `slope` a column, and must come to `clearing`.
        slope = end[0] - start[0]
        short = board.clearing[_span(board, start, end)] - cross(start, end, (row, 0))
        bound = short / (slope if slope else 1e-9)  # Rounded to whole columns, a quotient of small integers is exact.
        first = max(first, math.ceil(bound) if slope >= 0 else 0)
        last = min(last, math.floor(bound) if slope < 0 else last)
    return range(row * board.cols + first, row * board.cols + last + 1)
