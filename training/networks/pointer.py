"""The network that reads the features, and gives a logit for every legal move and a value for every position."""

import numpy as np
import torch
from torch import Tensor, nn

from petri.core.features import NO_PIECE, Features

from .inputs import Inputs
from .layers import linear, perceptron, tensor
from .ragged import Relation, log_softmax, owners


class _Round(nn.Module):
    """Each piece hears from the pieces that it is joined to, and from a summary of the whole position."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = linear(width, width, 0.7)
        self.joined = linear(width, width, 0.3, bias=False)
        self.context = linear(2 * width, width, 0.5, bias=False)


class Pointer(nn.Module):
    """Scores each legal move from its features, the piece that it points at, and the position as a whole."""

    def __init__(self, features: Features, stack: int, width: int, depth: int) -> None:
        super().__init__()
        self.summary = perceptron(features.summary * stack, 2 * width, 1)
        self.has_pieces = features.piece > 0
        if self.has_pieces:
            self.piece = perceptron(features.piece, width, 1)
            self.rounds = nn.ModuleList(_Round(width) for _ in range(depth - 1))
            self.target = linear(width, width, 0.7, bias=False)
        self.mixes = nn.ModuleList(linear((4 if self.has_pieces else 2) * width, 2 * width) for _ in range(depth))
        self.move = linear(features.move, width)
        self.context = linear(2 * width, width, 0.7, bias=False)
        self.deeper = perceptron(width, width, 1)
        self.logit = linear(width, 1, 0.01, bias=False)
        self.value = nn.Sequential(perceptron(3 * width, 2 * width, 1), linear(2 * width, 1, 0.1))

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        count, device = len(inputs), self.logit.weight.device
        position_of = owners(inputs.move_counts)
        to_moves = Relation(np.arange(len(position_of)), position_of, (len(position_of), count), device)
        whole = self.summary(tensor(inputs.summary, self))
        moves = self.move(tensor(inputs.moves, self))
        if self.has_pieces:
            whole, pieces = self._read_pieces(inputs, whole)
            pointing = np.flatnonzero(inputs.targets != NO_PIECE)
            targets = inputs.targets[pointing] + inputs.piece_starts[position_of[pointing]]
            moves += Relation(pointing, targets, (len(moves), len(pieces)), device)(self.target(pieces))
        else:
            for mix in self.mixes:
                whole = whole + mix(whole).relu_()
        moves += to_moves(self.context(whole))
        moves = self.deeper(moves.relu_())
        logits = self.logit(moves).squeeze(1)
        # What the likely moves lead to says much about what the position is worth.
        likelihood = log_softmax(logits.detach(), tensor(position_of, self), count).exp()
        likely = to_moves.transposed(moves * likelihood[:, None])
        return logits, self.value(torch.cat([whole, likely], 1)).squeeze(1)

    def _read_pieces(self, inputs: Inputs, whole: Tensor) -> tuple[Tensor, Tensor]:
        count, device, total = len(inputs), whole.device, len(inputs.pieces)
        position_of, each = owners(inputs.piece_counts), np.arange(total)
        to_pieces = Relation(each, position_of, (total, count), device)
        by_side = Relation(each, 2 * position_of + (inputs.pieces[:, 0] == 0), (total, 2 * count), device).transposed
        linked = np.flatnonzero(inputs.links != NO_PIECE)
        listeners = linked // max(1, inputs.links.shape[1])
        speakers = inputs.links.ravel()[linked] + inputs.piece_starts[position_of[listeners]]
        along_links = Relation(listeners, speakers, (total, total), device)

        pieces = self.piece(tensor(inputs.pieces, self))
        for mix, step in zip(self.mixes, [*self.rounds, None], strict=True):
            whole = whole + mix(torch.cat([whole, by_side(pieces).view(count, -1) / 12], 1)).relu_()
            if isinstance(step, _Round):
                heard = step.own(pieces)
                heard += step.joined(along_links(pieces))
                heard += to_pieces(step.context(whole))
                pieces = pieces + heard.relu_()
        return whole, pieces
