"""Fungal Feud's network: each legal move is scored from the cells that its pattern covers.

It knows the hex grid, the cards' patterns and the channels' names, and no rule: it resolves no cut and sees no win.
"""

import torch
from torch import Tensor, nn

from fungal_env.hexgrid import anchored, neighbours
from fungal_env.params import Layout
from petri.adapters.networks import MaskedNetwork, channel_scales, linear, perceptron
from petri.core.view import View

_PLANES = ("own", "theirs", "core", "control", "on_board")
"""The channels that differ from cell to cell. The rest are the same everywhere."""


class FungalNetwork(MaskedNetwork):
    """A convolution over the hexes, a trunk on the whole position, and a head that each legal move goes through."""

    scale: Tensor
    squares: Tensor
    around: Tensor
    patterns: Tensor

    def __init__(self, layout: Layout, view: View, width: int = 64, depth: int = 2) -> None:
        order, kinds = layout.order, len(layout.cards)
        super().__init__(view, kinds * len(order) + 1, width, depth)
        self.geometry = tuple(order), tuple(frozenset(anchored(card.cells, (0, 0))) for card in layout.cards)
        number = {cell: index for index, cell in enumerate(order)}
        left, top = (min(axis) for axis in zip(*order, strict=True))
        around = [[number.get(near, len(order)) for near in (cell, *neighbours(cell))] for cell in order]
        patterns = [set(anchored(card.cells, anchor)) for card in layout.cards for anchor in order] + [set()]
        for name, buffer in {
            "scale": channel_scales(view)[len(_PLANES) :],
            "squares": torch.tensor([(r - top) * view.grid[1] + q - left for q, r in order]),
            "around": torch.tensor(around).flatten(),
            "patterns": torch.tensor([[float(cell in pattern) for cell in order] for pattern in patterns]),
        }.items():
            self.register_buffer(name, buffer, persistent=False)

        local = max(1, width // 4)
        self.convolution = perceptron(7 * len(_PLANES), local, 1)
        self.trunk = perceptron(len(order) * (local + 2) + len(self.scale), 2 * width, depth)
        self.context = linear(2 * width, width, 0.7)
        self.move = linear(2 * len(order) + local, width, 2, bias=False)
        self.card = nn.Parameter(0.3 * torch.randn(kinds + 1, width))
        self.logit = nn.Sequential(perceptron(width, width, 1), linear(width, 1, 0.01, bias=False))
        self.value = linear(2 * width, 1, 0.1)

    def legal_logits(self, observation: Tensor, rows: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        table, cells = observation.flatten(1, 2), len(self.squares)
        planes = table[..., : len(_PLANES)].to(self.scale.dtype).index_select(1, self.squares)
        counts = table[:, 0, len(_PLANES) :].to(self.scale.dtype) * self.scale
        around = nn.functional.pad(planes, (0, 0, 0, 1)).index_select(1, self.around)
        local = self.convolution(around.view(len(table), cells, 7 * len(_PLANES)))
        whole = self.trunk(torch.cat([local.flatten(1), planes[..., :2].flatten(1), counts], 1))

        pattern = self.patterns.index_select(0, actions)
        flipped = pattern * planes[..., 1].index_select(0, rows)
        move, cell = pattern.nonzero(as_tuple=True)
        covered = local.new_zeros(len(rows), local.shape[2])
        covered.index_add_(0, move, local.flatten(0, 1).index_select(0, rows[move] * cells + cell))
        moves = self.move(torch.cat([pattern, flipped, covered], 1))
        moves += self.context(whole).index_select(0, rows)
        moves += self.card.index_select(0, actions // cells)
        return self.logit(moves.relu_()).squeeze(1), self.value(whole).squeeze(1)
