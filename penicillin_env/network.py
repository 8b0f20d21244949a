"""Penicillin's network: a graph network on the spots and their lines, whose moves point at a spot or a cell.

It knows the lattice and what the channels mean, but not what blocks a line, nor what a triangle hits or breeds.
Geometry enters only as distances and areas, so a position and its mirror images are one position to it.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from penicillin_env.params import Params
from petri.adapters.networks import MaskedNetwork, linear, perceptron
from petri.core.view import View

_DEAD = 2
"""The `damage` of a dead spot."""
_PLACE, _PASS = 0, 4
"""An action is `kind * cells + cell`. The kinds between these two name a spot."""
_OWN, _OTHERS, _CHOSEN, _CORPSES, _PARTNERS = range(5)
"""The groups in which the spots around a cell are counted. Only a game with partners has the last."""
_RINGS = 8
"""The bands of distance in which they are counted."""


class _Spots(NamedTuple):
    """The P living spots of N positions, in order of position. Where there is no such spot, an index is P."""

    facts: dict[str, Tensor]
    """(P,) for each channel that both observations have."""
    position: Tensor
    cell: Tensor
    lines: Tensor
    """(P,): its lines, also those to dead spots."""
    partners: Tensor
    """(P, feelers): the spot at the other end of each line."""
    at: Tensor
    """(N * cells,): the spot on each cell."""
    marks: Tensor
    """(N, most spots): the group and the cell of every spot, dead ones too, as `_Lattice.sites` takes them."""


def _pick(values: Tensor, index: Tensor) -> Tensor:
    """`values[index]`, but several times faster on a CPU."""
    return values.index_select(0, index.flatten()).view(*index.shape, *values.shape[1:])


def _sum_by(index: Tensor, values: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, values.shape[1]).index_add_(0, index, values)


def _padded(position: Tensor, values: Tensor, count: int, padding: int) -> tuple[Tensor, Tensor]:
    """A row of values for each position, with padding in its last column at least; and each value's column."""
    sizes = position.bincount(minlength=count + 1)
    column = torch.arange(len(position), device=position.device) - _pick(sizes.cumsum(0) - sizes, position)
    return values.new_full((count, int(sizes.max()) + 1), padding).index_put_((position, column), values), column


class _Lattice(nn.Module):
    """Tables of the sheet's geometry. Two cells' `keys` differ by a number that tells the step between them."""

    keys: Tensor
    squared: Tensor
    """By step: its squared length."""
    bins: Tensor
    """By group and step: the count that a spot adds to."""
    off_centre: Tensor
    """By cell: how far it is from the middle along each axis, and the squares of those."""

    def __init__(self, rows: int, cols: int, groups: int) -> None:
        super().__init__()
        self.groups = groups
        self.cells, self.steps = rows * cols, (2 * rows - 1) * (2 * cols - 1)
        row, col = torch.arange(self.cells) // cols, torch.arange(self.cells) % cols
        squared = (torch.arange(1 - rows, rows)[:, None] ** 2 + torch.arange(1 - cols, cols) ** 2).flatten()
        # Near bands are narrow. The last begins at 1.2 times the side of a square sheet of as many cells.
        ring = ((squared / self.cells) ** 0.25 * (_RINGS + 1) - 3).clamp(0, _RINGS - 1).long()
        bins = torch.arange(groups + 1)[:, None] * _RINGS + ring  # The last group is for padding.
        off = torch.stack([2 * row + 1 - rows, 2 * col + 1 - cols], 1).abs() / math.sqrt(self.cells)
        if rows == cols:  # A square sheet can be mirrored in its diagonal too.
            off = off.sort(1).values
        self.register_buffer("keys", row * (2 * cols - 1) + col, persistent=False)
        self.register_buffer("squared", squared, persistent=False)
        self.register_buffer("bins", bins.flatten(), persistent=False)
        self.register_buffer("off_centre", torch.cat([2 * off - 1, 2 * off**2 - 1], 1), persistent=False)

    def marks(self, group: Tensor, cell: Tensor) -> Tensor:
        """For each spot, a number that indexes `bins` once a cell's key is taken from it."""
        return group * self.steps + self.steps // 2 + _pick(self.keys, cell)

    @property
    def no_mark(self) -> int:
        return (self.groups + 1) * self.steps - 1

    def sites(self, marks: Tensor, cell: Tensor) -> Tensor:
        """For cells (K,) among marks (K, S): each group's spots within each distance, and how far the middle is."""
        bins = _pick(self.bins, marks - _pick(self.keys, cell)[:, None])
        counts = self.off_centre.new_zeros(len(cell), (self.groups + 1) * _RINGS)
        counts.scatter_add_(1, bins, counts.new_full((), 0.5).expand(bins.shape))
        within = counts.view(len(cell), self.groups + 1, _RINGS)[:, : self.groups].cumsum(2).clamp_(max=1.5)
        return torch.cat([within.flatten(1), _pick(self.off_centre, cell)], 1)

    def triangles(self, corners: Tensor) -> tuple[Tensor, Tensor]:
        """For cells (3, T): twice the area, and the perimeter, on a sheet of area 1."""
        keys = _pick(self.keys, corners)
        a, b, c = squared = _pick(self.squared, keys - keys.roll(1, 0) + self.steps // 2)
        area = (4 * a * b - (a + b - c).square()).sqrt() / (2 * self.cells)  # Heron's formula.
        return area.to(self.off_centre), (squared / self.cells).sqrt().sum(0).to(self.off_centre)


class PenicillinNetwork(MaskedNetwork):
    """Reads `planes` or `spots`, with the same weights and the same result."""

    def __init__(self, params: Params, view: View, width: int = 32, depth: int = 2) -> None:
        super().__init__(view, 4 * params.rows * params.cols + 1, width, depth)
        self.geometry = params.rows, params.cols, params.max_feelers, params.num_teams
        self.teams, self.has_partners = params.num_teams, params.has_partners
        self.cols, self.players, self.feelers = params.cols, params.players, params.max_feelers
        self.names = [channel.name for channel in view.channels]
        self.lattice = _Lattice(params.rows, params.cols, _PARTNERS + self.has_partners)
        self.phases = view.channels[self.names.index("phase")].high + 1

        thin = max(1, width // 2)
        site = self.lattice.groups * _RINGS + 4  # The numbers that describe a cell.
        self.spot = perceptron(15 + self.has_partners + site, width, 1)
        self.as_end, self.as_third = linear(width, thin, 0.5), linear(width, thin, 0.7, bias=False)
        self.shape = linear(6, thin, bias=False)
        self.update = linear(width + 2 * thin, width)
        self.whole = perceptron(self.players * (width + 3) + self.phases + 1, 2 * width, depth)
        self.context = linear(2 * width, width, 0.7)
        self.target = linear(width, width, bias=False)
        self.site = linear(site, width, bias=False)
        self.kind = nn.Parameter(0.5 * torch.randn(_PASS + 1, width))
        self.logit = nn.Sequential(perceptron(width, thin, 1), linear(thin, 1, 0.01, bias=False))
        self.value = linear(2 * width, 1, 0.1)

    def legal_logits(self, observation: Tensor, rows: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        table, cells = observation.flatten(1, -2), self.lattice.cells
        spots = self._read(table)
        hidden = self.spot(self._describe(spots))
        hidden = hidden + self.update(torch.cat([hidden, *self._hear_triples(spots, hidden)], 1)).relu_()
        whole = self._summarise(table[:, 0].long(), spots, hidden)

        kind, cell = actions // cells, actions % cells
        target = _pick(spots.at, rows * cells + cell).masked_fill_((kind == _PLACE) | (kind == _PASS), len(hidden))
        moves = (self.context(whole)[:, None] + self.kind).flatten(0, 1).index_select(0, rows * len(self.kind) + kind)
        moves += nn.functional.pad(self.target(hidden), (0, 0, 0, 1)).index_select(0, target)
        placing = (kind == _PLACE).nonzero().squeeze(1)
        sites = self.lattice.sites(_pick(spots.marks, _pick(rows, placing)), _pick(cell, placing))
        moves.index_add_(0, placing, self.site(sites))
        return self.logit(moves.relu_()).squeeze(1), self.value(whole).squeeze(1)

    def _read(self, table: Tensor) -> _Spots:
        """From either observation, as (N, places, channels)."""
        (count, places, _), cells, channel = table.shape, self.lattice.cells, self.names.index
        present = (table[..., channel("own")] + table[..., channel("opponent")]).flatten().nonzero().squeeze(1)
        facts = _pick(table.flatten(0, 1), present).long()
        position, place = present // places, present % places
        if "row" in self.names:
            cell, ends = facts[:, channel("row")] * self.cols + facts[:, channel("col")], facts[:, channel("line_0") :]
            drawn = ends != 0
            cell_of = cell.new_zeros(count * places).index_put_((present,), cell)
            ends = _pick(cell_of, (present - place)[:, None] + (ends - 1).clamp_(min=0))
        else:
            steps = facts[:, channel("line_0_rows") :: 2] * self.cols + facts[:, channel("line_0_cols") :: 2]
            cell, drawn, ends = place, steps != 0, place[:, None] + steps

        dead, others = facts[:, channel("damage")] == _DEAD, facts[:, channel("own")] == 0
        group = others.long().masked_fill_(facts[:, channel("chosen")] == 1, _CHOSEN).masked_fill_(dead, _CORPSES)
        if self.has_partners:
            group.masked_fill_((group == _OTHERS) & self._is_partner(facts[:, channel("opponent")]), _PARTNERS)
        marks = _padded(position, self.lattice.marks(group, cell), count, self.lattice.no_mark)[0]
        living = (~dead).nonzero().squeeze(1)
        facts, position, cell, drawn, ends = (_pick(each, living) for each in (facts, position, cell, drawn, ends))
        at = cell.new_full((count * cells,), len(living))
        at[position * cells + cell] = torch.arange(len(living), device=at.device)
        partners = _pick(at, position[:, None] * cells + ends).masked_fill_(~drawn, len(living))
        named = dict(zip(self.names, facts.unbind(1), strict=True))
        return _Spots(named, position, cell, drawn.sum(1), partners, at, marks)

    def _is_partner(self, turns_away: Tensor) -> Tensor:
        return (turns_away > 0) & (turns_away % self.teams == 0)

    def _describe(self, spots: _Spots) -> Tensor:
        """A row for each spot: 15 flags, which tell whether each count is above 0, any for a partner, and the site."""
        sites = self.lattice.sites(_pick(spots.marks, spots.position), spots.cell)
        facts, free, spare = spots.facts, spots.facts["feelers"] - spots.lines, self.feelers - spots.lines
        flags = [facts[name] for name in ("own", "opponent", "damage", "bred", "chosen", "triangle")]
        flags += [free, free - 1, free - 2, spare, spare - 1, spare - 2, spots.lines, spots.lines - 1]
        flags += [self.feelers - facts["feelers"]]
        if self.has_partners:
            flags += [self._is_partner(facts["opponent"]).long()]
        return torch.cat([torch.stack(flags).clamp_(0, 1).to(sites.dtype).T, sites], 1)

    def _triples(self, spots: _Spots) -> tuple[Tensor, ...]:
        """Pair each line with each third spot of its side, if the three are not yet a triangle but could be.

        A spot is full when all its channels for lines are in use.
        Returns the lines' starts and ends (L,); and each triple's line, third spot, and whether it has two lines (T,).
        """
        numbers = torch.arange(len(spots.cell), device=spots.cell.device)
        side = (spots.facts["opponent"] + 1) * (spots.lines < self.feelers)
        sides, column = _padded(spots.position, side.to(torch.int8), len(spots.marks), 0)
        # For each pair of a position's spots: 2 if they are joined, 1 if they are of a side and neither is full.
        pairs = (_pick(sides, spots.position) == side.masked_fill(side == 0, -1).to(torch.int8)[:, None]).to(torch.int8)
        pairs.scatter_(1, _pick(nn.functional.pad(column, (0, 1), value=pairs.shape[1] - 1), spots.partners), 2)
        pairs.scatter_(1, column[:, None], 0)  # No spot pairs with itself, nor with the padding.
        pairs[:, -1] = 0
        start, slot = (spots.partners < numbers[:, None]).nonzero(as_tuple=True)
        end = spots.partners[start, slot]
        both = (_pick(pairs, start) * _pick(pairs, end)).bitwise_and_(3).flatten()  # 4, a triangle, becomes 0.
        found = both.nonzero().squeeze(1)
        line = found // pairs.shape[1]
        third = _pick(_pick(numbers - column, start), line) + found - line * pairs.shape[1]
        return start, end, line, third, _pick(both, found) - 1

    def _hear_triples(self, spots: _Spots, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """What each spot hears as a line's end, and as the third."""
        start, end, line, third, corner = self._triples(spots)
        three = torch.stack([_pick(start, line), _pick(end, line), third])
        area, perimeter = self.lattice.triangles(_pick(spots.cell, three))
        # The inscribed circle's radius tells a plump triangle from a sliver. The factors bring each number near 1.
        radius, corner = 6 * area / perimeter, 2 * corner.to(area.dtype)
        shape = torch.stack([4 * area, radius, 3 * radius.clamp(max=0.6), perimeter, corner, corner * radius])
        triples = self.shape(shape.T)
        as_end = self.as_end(hidden)
        triples += (as_end.index_select(0, start) + as_end.index_select(0, end)).index_select(0, line)
        triples += self.as_third(hidden).index_select(0, third)
        lines = _sum_by(line, triples.relu_(), len(start))
        ends = _sum_by(start, lines, len(hidden)).index_add_(0, end, lines)
        return (ends + 1).log(), (_sum_by(third, triples, len(hidden)) + 1).log()

    def _summarise(self, first_place: Tensor, spots: _Spots, hidden: Tensor) -> Tensor:
        """The whole position, from the sum of each seat's spots and from whose turn it is."""
        count, channel = len(first_place), self.names.index
        tally = torch.cat([hidden, hidden.new_ones(len(hidden), 1), spots.facts["damage"][:, None].to(hidden.dtype)], 1)
        sides = _sum_by(spots.position * self.players + spots.facts["opponent"], tally, count * self.players) / 8
        turn = hidden.new_zeros(count, self.phases + self.players + 1)
        turn.scatter_(1, first_place[:, channel("phase"), None], 1)
        turn.scatter_(1, first_place[:, channel("to_move"), None] + self.phases, 1)
        turn[:, -1] = first_place[:, channel("passes")]
        whole: Tensor = self.whole(torch.cat([sides.view(count, self.players * tally.shape[1]), turn], 1))
        return whole
