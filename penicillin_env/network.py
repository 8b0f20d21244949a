"""Penicillin's network: a graph network on the spots and their lines, whose moves point at a spot or a cell.

It knows the lattice and the channels' names, and no rule: not what blocks a line, nor what a triangle hits or breeds.
Geometry enters only as distances and areas, so a position and its mirror images are one position to it.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from penicillin_env.params import Params
from petri.adapters.networks import MaskedNetwork, linear, perceptron
from petri.core.view import View

_OWN, _OPPONENT, _DAMAGE, _FEELERS, _PHASE, _TO_MOVE, _PASSES, _BRED, _CHOSEN, _TRIANGLE, _SHARED = range(11)
_DEAD = 2
_RINGS = 8
"""The bands of distance in which the spots around a point are counted."""
_SITE = 4 * _RINGS + 6
_SHAPE = 8


class _Spots(NamedTuple):
    """The P living spots of N positions, and a table of each position's spots, dead ones too, padded to S columns."""

    facts: Tensor
    """(P, channels)"""
    position: Tensor
    point: Tensor
    """(P, 2): row and column."""
    column: Tensor
    """(P,): its column in the tables."""
    partners: Tensor
    """(P, feelers): the column at the other end of each line, or S - 1, which is always padding."""
    points: Tensor
    """(N, S, 2)"""
    seats: Tensor
    """(N, S): a living spot's seat, -1 for a dead one, and -2 for padding."""
    numbers: Tensor
    """(N, S): a living spot's index among the P."""


def _sum_by(index: Tensor, values: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, values.shape[1]).index_add_(0, index, values)


class PenicillinNetwork(MaskedNetwork):
    """Reads `planes` or `spots`, with the same weights and the same result."""

    firsts: Tensor
    size: Tensor

    def __init__(self, params: Params, view: View, width: int = 48, depth: int = 2) -> None:
        super().__init__(view, 4 * params.rows * params.cols + 1, width, depth)
        self.rows, self.cols, self.players = params.rows, params.cols, params.players
        self.geometry = params.rows, params.cols, params.max_feelers
        self.by_cell, self.feelers = len(view.grid) == 2, params.max_feelers
        values = [channel.high + 1 for channel in view.channels[:_SHARED]] + [self.feelers + 1] * 2
        self.flags, self.clock_flags = sum(values), sum(values[_PHASE : _PASSES + 1])
        self.register_buffer("firsts", torch.tensor([sum(values[:at]) for at in range(len(values))]), persistent=False)
        self.register_buffer("size", torch.tensor([self.rows - 1.0, self.cols - 1.0]), persistent=False)
        self.unit = math.sqrt(self.rows * self.cols)

        self.thin = thin = max(1, width // 2)
        self.spot = perceptron(self.flags + _SITE + 3, width, 1)
        self.to_triples = linear(width, 2 * thin, 0.7)
        self.shape = linear(_SHAPE, thin, bias=False)
        self.from_triples = linear(width + 2 * thin, width)
        self.whole = perceptron(self.players * (width + 2) + self.clock_flags, 2 * width, depth)
        self.context = linear(2 * width, width, 0.7)
        self.target = linear(width, width, bias=False)
        self.site = linear(_SITE, width, bias=False)
        self.kind = nn.Parameter(0.5 * torch.randn(5, width))
        self.logit = nn.Sequential(perceptron(width, thin, 1), linear(thin, 1, 0.01, bias=False))
        self.value = linear(2 * width, 1, 0.1)

    def legal_logits(self, observation: Tensor, rows: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        table = observation.flatten(1, -2)
        spots, count, cells = self._read(table), len(table), self.rows * self.cols
        hidden = self._spots(spots)
        hidden = hidden + self.from_triples(torch.cat([hidden, *self._triples(spots, hidden)], 1)).relu_()
        tally = torch.cat([hidden, hidden.new_ones(len(hidden), 1), spots.facts[:, _DAMAGE, None]], 1)
        sides = _sum_by(spots.position * self.players + spots.facts[:, _OPPONENT], tally, count * self.players) / 8
        clocks = table[:, 0, _PHASE : _PASSES + 1].long() + self.firsts[_PHASE : _PASSES + 1] - self.firsts[_PHASE]
        clocks = hidden.new_zeros(count, self.clock_flags).scatter_(1, clocks, 1)
        whole = self.whole(torch.cat([sides.view(count, self.players * tally.shape[1]), clocks], 1))

        kind, cell = actions // cells, actions % cells
        at = rows.new_full((count, cells), len(hidden))
        at[spots.position, spots.point[:, 0] * self.cols + spots.point[:, 1]] = torch.arange(
            len(hidden), device=at.device
        )
        target = at[rows, cell].masked_fill_((kind == 0) | (kind == 4), len(hidden))
        moves = self.context(whole).index_select(0, rows)
        moves += self.kind.index_select(0, kind)
        moves += nn.functional.pad(self.target(hidden), (0, 0, 0, 1)).index_select(0, target)
        placing = (kind == 0).nonzero().squeeze(1)
        point = torch.stack([cell[placing] // self.cols, cell[placing] % self.cols], 1)
        moves.index_add_(0, placing, self.site(self._sites(spots, rows[placing], point)))
        return self.logit(moves.relu_()).squeeze(1), self.value(whole).squeeze(1)

    def _read(self, table: Tensor) -> _Spots:
        count, places = table.shape[:2]
        present = table[..., _OWN] + table[..., _OPPONENT] != 0
        position, place = present.nonzero(as_tuple=True)
        facts = table[position, place].long()
        column = torch.arange(len(place), device=place.device) - torch.searchsorted(position, position)
        columns = int(column.max()) + 2 if len(column) else 1
        if self.by_cell:
            point = torch.stack([place // self.cols, place % self.cols], 1)
            steps = facts[:, _SHARED::2] * self.cols + facts[:, _SHARED + 1 :: 2]
            drawn, ends = steps != 0, place[:, None] + steps
        else:
            point, drawn, ends = (
                facts[:, _SHARED : _SHARED + 2],
                facts[:, _SHARED + 2 :] != 0,
                facts[:, _SHARED + 2 :] - 1,
            )
        column_at = place.new_full((count, places), columns - 1).index_put_((position, place), column)
        partners = column_at[position[:, None], ends.clamp(0, places - 1)].masked_fill_(~drawn, columns - 1)
        alive = facts[:, _DAMAGE] < _DEAD
        living, at = alive.nonzero().squeeze(1), (position, column)
        return _Spots(
            *(each.index_select(0, living) for each in (facts, position, point, column, partners)),
            self.size.new_zeros(count, columns, 2).index_put_(at, point.to(self.size.dtype)),
            place.new_full((count, columns), -2).index_put_(at, facts[:, _OPPONENT].where(alive, -1)),
            place.new_zeros(count, columns).index_put_(at, alive.cumsum(0) - 1),
        )

    def _sites(self, spots: _Spots, position: Tensor, point: Tensor) -> Tensor:
        """How far points are from the sheet's middle, and how many spots lie at each distance: own, others', dead."""
        point = point.to(self.size.dtype)
        rows, cols = (spots.points[..., axis].index_select(0, position).sub_(point[:, axis, None]) for axis in (0, 1))
        distance = rows.square_().add_(cols.square_()).sqrt_().div_(self.unit)
        ring = distance.sqrt().mul_(_RINGS + 1).sub_(3).clamp_(0, _RINGS - 1).long()
        group = (spots.seats.clamp(max=1) + 2).index_select(0, position)
        counts = point.new_zeros(len(point), 4 * _RINGS).scatter_add_(
            1, ring.add_(group, alpha=_RINGS), distance.sign()
        )
        counts = counts.view(len(point), 4, _RINGS)
        counts[:, 0] = counts[:, 2].cumsum(1).clamp_(max=1)
        off = (2 * point - self.size).abs() / self.unit
        near, far = off.amin(1, keepdim=True), off.amax(1, keepdim=True)
        totals = point.new_zeros(len(point), 4).scatter_add_(1, group, distance) / counts.sum(2).clamp_(min=1)
        return torch.cat(
            [counts.flatten(1).sqrt_(), 2 * near - 1, 2 * far - 1, near * near, far * far, 2 * totals[:, 2:]], 1
        )

    def _spots(self, spots: _Spots) -> Tensor:
        facts, padding = spots.facts, spots.seats.shape[1] - 1
        lines = (spots.partners != padding).sum(1, keepdim=True)
        codes = torch.cat([facts[:, :_SHARED], lines, (facts[:, _FEELERS, None] - lines).clamp_(min=0)], 1)
        flags = self.size.new_zeros(len(facts), self.flags).scatter_(1, codes + self.firsts, 1)
        point, chosen = spots.point.to(flags.dtype), facts[:, _CHOSEN, None]
        marked = _sum_by(spots.position, torch.cat([point * chosen, chosen], 1), len(spots.seats))[spots.position]
        away = (point - marked[:, :2]).norm(dim=1, keepdim=True) * marked[:, 2:] / self.unit
        free = codes[:, -1:] / 2
        hidden: Tensor = self.spot(
            torch.cat([flags, self._sites(spots, spots.position, spots.point), 2 * away, free, lines / 2], 1)
        )
        return hidden

    def _triples(self, spots: _Spots, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Pair each line with every other spot of its side. Returns each spot's sums: as an end, and as the third."""
        columns, seat = spots.seats.shape[1], spots.facts[:, _OPPONENT]
        forward = (spots.partners > spots.column[:, None]) & (spots.seats[spots.position[:, None], spots.partners] >= 0)
        start, slot = forward.nonzero(as_tuple=True)
        position = spots.position[start]
        end = spots.numbers[position, spots.partners[start, slot]]
        joined = forward.new_zeros(len(seat), columns).scatter_(1, spots.partners, 1)
        to_start, to_end = joined.index_select(0, start), joined.index_select(0, end)
        others = (spots.seats.index_select(0, position) == seat[start, None]) & ~(to_start & to_end)
        others.scatter_(1, torch.stack([spots.column[start], spots.column[end]], 1), 0)
        line, column = others.nonzero(as_tuple=True)
        third = spots.numbers[position[line], column]

        row, col = (spots.point.to(hidden.dtype) / self.unit).unbind(1)
        a, b = start[line], end[line]
        ar, ac, br, bc = row[a] - row[third], col[a] - col[third], row[b] - row[third], col[b] - col[third]
        area = (ar * bc - ac * br).abs()
        to_a, to_b, base = ar.hypot(ac), br.hypot(bc), (ar - br).hypot(ac - bc)
        radius = 6 * area / (to_a + to_b + base).clamp(min=1e-3)
        corner = (to_start | to_end)[line, column].to(area.dtype)
        shape = [
            4 * area,
            radius,
            radius.clamp(max=0.6) * 3,
            base,
            to_a + to_b,
            to_a.minimum(to_b),
            2 * corner,
            2 * corner * radius,
        ]
        as_end, as_third = self.to_triples(hidden).split(self.thin, 1)
        triples = self.shape(torch.stack(shape, 1))
        triples += (as_end.index_select(0, start) + as_end.index_select(0, end)).index_select(0, line)
        triples += as_third.contiguous().index_select(0, third)
        triples = triples.relu_()
        lines = _sum_by(line, triples, len(start))
        return _sum_by(start, lines, len(seat)).index_add_(0, end, lines).log1p(), _sum_by(
            third, triples, len(seat)
        ).log1p()
