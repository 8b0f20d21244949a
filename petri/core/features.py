"""What a game may offer the `pointer` network: a position as a summary, its pieces and its legal moves.

Only a few of a game's actions are legal at a time and most of its board is blank, so on a CPU it pays to
compute on the pieces and moves that exist and on nothing else.
"""

from collections.abc import Callable
from dataclasses import dataclass

NO_PIECE = -1


@dataclass(frozen=True)
class Features:
    """The widths of a game's features, and the compiled function that writes them.

    `write(board, state, actions, summary, pieces, links, moves, targets)` describes a running game as its
    mover sees it, with nothing that the mover cannot see, and returns the number of pieces. `actions` are
    the legal ones. It must fill every row that it uses of:

    - `summary` (summary,) float32;
    - `pieces` (max_pieces, piece) float32, whose first column is 1 for the mover's own pieces and else 0;
    - `links` (max_pieces, links) int64: the pieces that each is joined to, then NO_PIECE;
    - `moves` (len(actions), move) float32;
    - `targets` (len(actions),) int64: the piece that each move points at, or NO_PIECE.
    """

    write: Callable[..., int]
    summary: int
    move: int
    piece: int = 0
    links: int = 0
    max_pieces: int = 0
