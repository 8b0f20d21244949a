"""The networks. Each takes `Inputs`, and gives a logit for every legal move and a value for every position."""

import math

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from petri.compiled.record import Array
from petri.core.features import NO_PIECE, Features
from petri.errors import InvalidInputError, require

from .inputs import Inputs
from .ragged import Relation, log_softmax, owners


def linear(inputs: int, outputs: int, gain: float = 1.0, *, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=gain / math.sqrt(max(1, inputs)))
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def perceptron(inputs: int, width: int, depth: int) -> nn.Sequential:
    sizes = [inputs] + [width] * (depth - 1)
    return nn.Sequential(*(layer for size in sizes for layer in (linear(size, width, math.sqrt(2)), nn.ReLU(True))))


def tensor(array: Array, module: nn.Module) -> Tensor:
    """On a module's device. On a CPU this copies nothing."""
    return torch.as_tensor(array, device=next(module.parameters()).device)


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


class Mlp(nn.Module):
    """A plain network on the flattened observation. It is also the model for a network of your own."""

    def __init__(self, observation_space: spaces.Box, num_actions: int, width: int = 64, depth: int = 2) -> None:
        super().__init__()
        scale = 1 / np.maximum(1, np.maximum(observation_space.high, -observation_space.low)).astype(np.float32)
        self.scale: Tensor
        self.register_buffer("scale", torch.as_tensor(scale.ravel()), persistent=False)
        self.trunk = perceptron(scale.size, width, depth)
        self.logits = linear(width, num_actions, 0.01)
        self.value = linear(width, 1, 0.1)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """From float observations (N, ...), logits (N, actions) and values (N,)."""
        hidden = self.trunk(observation.flatten(1) * self.scale)
        return self.logits(hidden), self.value(hidden).squeeze(1)


class Extracted(nn.Module):
    """A Stable-Baselines3 feature extractor under two linear heads, as MaskablePPO has with `net_arch=[]`."""

    def __init__(self, observation_space: spaces.Box, num_actions: int, width: int, depth: int) -> None:
        require("The network extractor", "train", "stable_baselines3")
        from petri.adapters.extractors import extractor_for  # Slow to import, and no other network needs it.

        super().__init__()
        self.extractor = extractor_for(observation_space)(observation_space, width, depth)
        self.logits = linear(width, num_actions, 0.01)
        self.value = linear(width, 1, 0.1)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        features = self.extractor(observation)
        return self.logits(features), self.value(features).squeeze(1)


class Dense(nn.Module):
    """Lets a network like `Mlp` take `Inputs`: it keeps the logits of the legal actions."""

    def __init__(self, network: nn.Module, num_actions: int) -> None:
        super().__init__()
        self.network, self.num_actions = network, num_actions

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        count = len(inputs)
        logits, values = self.network(tensor(inputs.summary, self).float())
        if logits.shape != (count, self.num_actions) or values.numel() != count:
            raise InvalidInputError(
                f"for {count} observations a network must return logits of shape ({count}, {self.num_actions}) and "
                f"values of shape ({count},), not {tuple(logits.shape)} and {tuple(values.shape)}"
            )
        legal = owners(inputs.move_counts) * self.num_actions + inputs.actions
        return logits.reshape(-1).index_select(0, tensor(legal, self)), values.reshape(count)
