"""Fungal Feud's network: each legal move is scored from the cells that its pattern covers.

It knows the hex grid, the cards' patterns and what the channels mean, but it resolves no cut and is told of no win.
"""

import torch
from torch import Tensor, nn

from fungal_env.hexgrid import anchored, neighbours
from fungal_env.params import Layout
from petri.adapters.networks import MaskedNetwork, channel_scales, linear, perceptron
from petri.core.view import View

_PLANES = ("own", "theirs", "core", "control", "on_board")
"""The first channels, which differ from cell to cell. The rest are the same everywhere."""
_NOTES = 4
"""The numbers that the trunk writes on each cell."""


class FungalNetwork(MaskedNetwork):
    """A trunk reads the position and writes notes on the cells. A move adds up those under its pattern."""

    scale: Tensor
    squares: Tensor
    """(cells,): where each cell lies in the planes, counted row by row."""
    adjacent: Tensor
    """(cells, cells)"""
    patterns: Tensor
    """(actions, cells): what each action covers. Observations and actions both start from the mover's chair."""

    def __init__(self, layout: Layout, view: View, width: int = 32, depth: int = 2) -> None:
        order, kinds = layout.order, len(layout.cards)
        super().__init__(view, kinds * len(order) + 1, width, depth)
        self.geometry = tuple(order), tuple(frozenset(anchored(card.cells, (0, 0))) for card in layout.cards)
        left, top = (min(axis) for axis in zip(*order, strict=True))
        patterns = [set(anchored(card.cells, anchor)) for card in layout.cards for anchor in order] + [set()]
        for name, buffer in {
            "scale": channel_scales(view)[len(_PLANES) :],
            "squares": torch.tensor([(r - top) * view.grid[1] + q - left for q, r in order]),
            "adjacent": torch.tensor([[float(cell in near) for cell in order] for near in map(neighbours, order)]),
            "patterns": torch.tensor([[float(cell in pattern) for cell in order] for pattern in patterns]),
        }.items():
            self.register_buffer(name, buffer, persistent=False)

        wide = 4 * self.width  # The trunk runs once a position, and the head once a move.
        self.trunk = perceptron(4 * len(order) + 4 + len(self.scale), wide, self.depth)
        self.notes = linear(wide, _NOTES * len(order), 0.5)
        self.context = linear(wide, self.width, 0.7)
        self.where = linear(2 * len(order), self.width, 2, bias=False)
        self.what = linear(2 * _NOTES + 6, self.width, bias=False)
        self.card = nn.Parameter(0.3 * torch.randn(kinds + 1, self.width))
        self.logit = nn.Sequential(perceptron(self.width, self.width, 1), linear(self.width, 1, 0.01, bias=False))
        self.value = linear(wide, 1, 0.1)

    def legal_logits(self, observation: Tensor, rows: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        table, cells = observation.flatten(1, 2), len(self.squares)
        planes = table[..., : len(_PLANES)].permute(2, 0, 1).to(self.scale.dtype, memory_format=torch.contiguous_format)
        own, theirs, _, control, on_board = (
            planes.flatten(0, 1).index_select(1, self.squares).unflatten(0, (len(_PLANES), len(table)))
        )
        counts = table[:, 0, len(_PLANES) :].to(self.scale.dtype) * self.scale
        totals = torch.stack([own / 4, theirs / 4, own * control, theirs * control]).sum(2).T - 1
        whole = self.trunk(torch.cat([2 * own, 2 * theirs, control, 1 - on_board, totals, counts], 1))

        pattern = self.patterns.index_select(0, actions)
        move, cell = pattern.nonzero(as_tuple=True)
        covered = self._describe_cells(whole, own, theirs, control).index_select(0, rows[move] * cells + cell)
        moves = self.where(torch.cat([pattern, pattern * theirs.index_select(0, rows)], 1))
        moves += self.what(covered.new_zeros(len(rows), covered.shape[1]).index_add_(0, move, covered))
        moves += self.context(whole).index_select(0, rows)
        moves += self.card.index_select(0, actions // cells)
        return self.logit(moves.relu_()).squeeze(1), self.value(whole).squeeze(1)

    def _describe_cells(self, whole: Tensor, own: Tensor, theirs: Tensor, control: Tensor) -> Tensor:
        """A row for each cell of each position: its notes, its planes and its neighbours, and those again if theirs."""
        notes = self.notes(whole).unflatten(1, (len(self.squares), _NOTES))
        by_own, by_theirs = own @ self.adjacent / 2, theirs @ self.adjacent / 2
        facts = torch.stack([theirs, 2 * control, by_own, by_theirs, by_theirs * theirs, control * theirs], 2)
        return torch.cat([notes, notes * theirs[..., None], facts], 2).flatten(0, 1)
