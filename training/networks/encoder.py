"""Turn game states into a network's inputs."""

from collections.abc import Callable

import numpy as np

from petri.compiled.jit import jit
from petri.compiled.record import Array
from petri.core.features import Features
from petri.core.game import Game
from petri.core.kernels import AnyRules
from petri.errors import InvalidInputError

from ..config import Network
from .inputs import Inputs


@jit
def _encode(
    rules: AnyRules,
    write: Callable[..., int],
    boards: Array,
    states: Array,
    which: Array,
    max_pieces: int,
    summary: Array,
    piece_counts: Array,
    move_counts: Array,
    pieces: Array,
    links: Array,
    moves: Array,
    targets: Array,
    actions: Array,
    legal: Array,
) -> int:
    """Write positions while the ragged arrays are sure to hold them, and return how many that was."""
    piece = move = 0
    for row in range(len(which)):
        state = states[which[row]]
        count = rules.legal_actions(boards[0], state, legal)
        if move + count > len(actions) or piece + max_pieces > len(pieces):
            return row
        for index in range(count):
            actions[move + index] = legal[index]
        own = slice(move, move + count)
        written = write(
            boards[0], state, legal[:count], summary[row], pieces[piece:], links[piece:], moves[own], targets[own]
        )
        piece_counts[row], move_counts[row] = written, count
        piece, move = piece + written, move + count
    return len(which)


@jit
def _no_features(*_: Array) -> int:
    return 0


def uses_features(network: Network, game: Game) -> bool:
    if network.name == "pointer" and game.features is None:
        raise InvalidInputError(f"{game.name} has no features for the pointer network; use the network mlp")
    return network.name in ("auto", "pointer") and game.features is not None


class Encoder:
    """Reads one game's states for one kind of network: as features if it takes them, else as observations."""

    def __init__(self, game: Game, network: Network) -> None:
        self.game, self.view = game, game.view(network.observation)
        self.has_features = uses_features(network, game)
        self.features = game.features if game.features and self.has_features else Features(_no_features, 0, 0)
        self.frame_shape = (self.features.summary,) if self.has_features else self.view.shape
        self.action_layout = self.features.move if self.has_features else game.num_actions
        self.full_view = game.full_view(self.view) if network.central_critic else None
        self._moves_each = self._pieces_each = 32

    def __call__(self, states: Array, which: Array) -> Inputs:
        """One frame of each of the running games `states[which]`."""
        game, seats = self.game, states["player"][which]
        summary, *ragged = self._ragged(states, which)
        if not self.has_features:
            summary = game.observe(self.view, states, which)[0]
        state = np.empty((len(which), 0), np.int8)
        if self.full_view:
            state = game.observe(self.full_view, states, which)[0].reshape(len(which), -1)
        return Inputs(summary, state, seats, *ragged)

    def _ragged(self, states: Array, which: Array) -> tuple[Array, ...]:
        game, features, count = self.game, self.features, len(which)
        encode = game.kernel(_encode, features.write)
        while True:  # Room that goes unused is never touched, so it costs nothing.
            piece_rows = count * min(self._pieces_each, features.max_pieces) + features.max_pieces
            move_rows = count * min(self._moves_each, game.num_actions)
            summary = np.empty((count, features.summary), np.float32)
            counts = np.empty(count, np.int64), np.empty(count, np.int64)
            pieces = (
                np.empty((piece_rows, features.piece), np.float32),
                np.empty((piece_rows, features.links), np.int16),
            )
            moves = np.empty((move_rows, features.move), np.float32), np.empty(move_rows, np.int16)
            actions = np.empty(move_rows, np.int64)
            arrays = (summary, *counts, *pieces, *moves, actions)
            if encode(game.boards, states, which, features.max_pieces, *arrays, game.scratch()) == count:
                break
            self._moves_each, self._pieces_each = 2 * self._moves_each, 2 * self._pieces_each
        used_pieces, used_moves = int(counts[0].sum()), int(counts[1].sum())
        return (summary, *counts, *(a[:used_pieces] for a in pieces), *(a[:used_moves] for a in (*moves, actions)))
