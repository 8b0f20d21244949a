"""What a game may offer beside its observation: a position as a summary, its pieces and its legal moves.

Only a few of a game's actions are legal at a time and most of its board is blank, so on a CPU it pays to
compute on the pieces and moves that exist and on nothing else.
"""

import collections
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from petri.errors import InvalidInputError

NO_PIECE = -1


class Columns(NamedTuple):
    """The names of the columns of each array, in order."""

    summary: tuple[str, ...]
    pieces: tuple[str, ...]
    moves: tuple[str, ...]


@dataclass(frozen=True)
class Features:
    """The widths of a game's features, and the compiled function that writes them.

    `write(board, state, actions, summary, pieces, links, moves, targets)` describes a running game as its
    mover sees it, with nothing that the mover cannot see, and returns the number of pieces. `actions` are
    the legal ones. It must fill every row that it uses of:

    - `summary` (summary,) float32;
    - `pieces` (max_pieces, piece) float32, whose first column is 1 for the mover's own pieces and else 0;
    - `links` (max_pieces, links) integers: the pieces that each is joined to, then NO_PIECE;
    - `moves` (len(actions), move) float32;
    - `targets` (len(actions),) integers: the piece that each move points at, or NO_PIECE.
    """

    write: Callable[..., int]
    summary: int
    move: int
    piece: int = 0
    links: int = 0
    max_pieces: int = 0
    names: Columns | None = None
    version: str = "v0"
    """Once released, the values of a version never change."""
    later: tuple["Features", ...] = ()
    """The game's other versions, which a caller gets only by naming them."""

    def __post_init__(self) -> None:
        for array, names, width in zip(Columns._fields, self.columns, self._widths(), strict=True):
            if not len(names) == len(set(names)) == width:
                raise InvalidInputError(f"the features' {array} need {width} different names, not {list(names)}")

    def _widths(self) -> tuple[int, int, int]:
        return self.summary, self.piece, self.move

    @property
    def columns(self) -> Columns:
        """The `names` or, without them, "0", "1" and so on."""
        return self.names or Columns(*(tuple(map(str, range(width))) for width in self._widths()))


def group(prefix: str, names: Iterable[object]) -> tuple[str, ...]:
    """Names for columns that lie side by side: `prefix.name`."""
    return tuple(f"{prefix}.{name}" for name in names)


def numbered(names: Iterable[str]) -> Any:
    """Column numbers as attributes, which compiled code reads as constants. A group's is that of its first column."""
    numbers: dict[str, int] = {}
    for number, name in enumerate(names):
        numbers.setdefault(name.partition(".")[0], number)
    return collections.namedtuple("Numbers", numbers)(**numbers)
