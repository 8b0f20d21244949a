"""Fungal Feud as it looks on the table, from purple's chair."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from fungal_env import narration
from fungal_env.hexgrid import Hex
from fungal_env.notation import placement
from fungal_env.params import Layout, Terrain
from fungal_env.position import COLOURS
from fungal_env.state import Bitboard
from petri.compiled.record import Array, members
from petri.core.game import Game
from petri.core.rules import RUNNING
from petri.drawing.artist import Account, Artist, Controls, Preview, Symbol, Tool
from petri.drawing.colours import FAINT, GREY, INK, WARNING, WHITE, legible_on, tint
from petri.drawing.scene import Circle, Line, Point, Polygon, Scene, Shape, Text, box, fitted, toward

Position = dict[str, Any]

_WIDTH, _SIDE, _TALLEST_BOARD = 560, 16, 380
_CARD_WIDTH, _CARD_HEIGHT, _CARD_GAP, _NAME_WIDTH = 96, 92, 8, 136
_LOOSE_CARDS = 4
"""A larger hand is sorted into one pile for each kind."""
_EMPTY, _BLOCKED, _CONTROL, _CONTROL_EDGE = "#f3f1ec", "#8d8a84", "#ffeeb0", "#a86b00"
_EDGES = ((1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1), (1, -1))
"""The neighbour across the edge that begins at each corner."""


@dataclass(frozen=True)
class _Grid:
    """Where cells lie in the picture. `size` is from a cell's centre to a corner."""

    origin: Point
    size: float

    @classmethod
    def fit(cls, cells: Collection[Hex], middle: Point, size: float) -> Self:
        xs, ys = zip(*map(cls((0, 0), size).centre, cells), strict=True)
        return cls((middle[0] - (min(xs) + max(xs)) / 2, middle[1] - (min(ys) + max(ys)) / 2), size)

    def centre(self, cell: Hex) -> Point:
        q, r = cell
        return self.origin[0] + math.sqrt(3) * self.size * (q + r / 2), self.origin[1] + 1.5 * self.size * r

    def hexagon(self, cell: Hex, share: float = 1.0) -> tuple[Point, ...]:
        return tuple(toward(self.centre(cell), math.radians(60 * at - 30), share * self.size) for at in range(6))

    def outline(self, cells: Collection[Hex], colour: str, width: float) -> Iterator[Shape]:
        for q, r in cells:
            corners = self.hexagon((q, r))
            for at, (dq, dr) in enumerate(_EDGES):
                if (q + dq, r + dr) not in cells:
                    yield Line(corners[at], corners[(at + 1) % 6], colour, width)


def _extent(cells: Collection[Hex]) -> Point:
    """The width and height of some cells of size 1."""
    xs, ys = zip(*map(_Grid((0, 0), 1).centre, cells), strict=True)
    return max(xs) - min(xs) + math.sqrt(3), max(ys) - min(ys) + 2


def _tiles(position: Position, seat: int) -> set[Hex]:
    return {(q, r) for q, r in position["tiles"][seat]}


class FungalArtist(Artist):
    colours = ("#6a3d9a", "#7cc576")
    """One is dark and one light, so they differ for every reader, and in grey."""

    def __init__(self, game: Game, layout: Layout, bitboard: Bitboard) -> None:
        super().__init__(game)
        self.title, self._layout, self._bitboard = "Fungal Feud", layout, bitboard
        self._kinds = {card.name: kind for kind, card in enumerate(layout.cards)}
        width, height = _extent(layout.cells)
        size = min((_WIDTH - 2 * _SIDE) / width, _TALLEST_BOARD / height, 48)
        top = 2 * _SIDE + _CARD_HEIGHT
        self._grid = _Grid.fit(layout.cells, (_WIDTH / 2, top + height * size / 2), size)
        self._hand_tops = _SIDE, top + height * size + _SIDE
        self._height = 2 * math.ceil((self._hand_tops[1] + _CARD_HEIGHT + 66) / 2)  # Video encoders want even sides.
        self._pen = size / 16
        self.rules = narration.rules(layout)

    def seat_name(self, seat: int) -> str:
        return COLOURS[seat].capitalize()

    def scene(self, states: Array, seat: int | None = None) -> Scene:
        position, scores = self.game.position(states), self.game.results(states)[1][0].tolist()
        mover = position["to_move"] if states["status"][0] == RUNNING else None
        terrain = self._layout.terrain(position)
        supply = terrain.tiles - sum(map(len, position["tiles"]))
        withered = [self._bitboard.cells[bit] for bit in members(states[0]["withered"])]
        counts = (
            f"Turn {position['turn']} of {self._layout.max_turns}",
            f"Supply {supply} of {terrain.tiles}",
            f"Draw pile {len(position['draw_pile'])}",
            f"Discards {len(position['discards'])}",
        )
        shapes = [
            *self._board(terrain, position, withered),
            *self._cut_off(withered, self.colours[position["to_move"]]),
        ]
        for each in range(2):
            shapes += self._name(each, f"{scores[each]} of {len(terrain.control)}", each == mover)
            shapes += self._hand(position, each) if seat in (None, each) else self._backs(each)
        for index, count in enumerate(counts):
            at = _SIDE + (index + 0.5) * (_WIDTH - 2 * _SIDE) / 4, self._height - 44
            shapes.append(Text(at, count, fitted(count, 14, 140), INK if index == 1 else GREY))
        caption = self.status(states) + (f". {len(withered)} just cut off" if withered else "")
        shapes.append(Text((_WIDTH / 2, self._height - 18), caption, 15, INK))
        discards = (name + f" ({copies})" * (copies > 1) for name, copies in Counter(position["discards"]).items())
        description = f"Control cells: purple {scores[0]}, green {scores[1]}. Supply: {supply}. "
        return Scene(_WIDTH, self._height, tuple(shapes), f"{description}Discards: {', '.join(discards) or 'none'}.")

    def _board(self, terrain: Terrain, position: Position, withered: Collection[Hex]) -> Iterator[Shape]:
        grid, cores = self._grid, self._layout.cores
        owners = {cell: seat for seat in range(2) for cell in (cores[seat], *_tiles(position, seat))}
        for cell in self._layout.cells:
            if cell in terrain.blocked:
                yield self._stone(cell)
                continue
            fill = self.colours[owners[cell]] if cell in owners else _CONTROL if cell in terrain.control else _EMPTY
            yield Polygon(grid.hexagon(cell, 0.95), fill)
            label, (x, y) = "{},{}".format(*cell), grid.centre(cell)
            if cell not in owners and cell not in withered:
                yield Text((x, y + 0.55 * grid.size), label, fitted(label, min(9, grid.size / 3), grid.size), GREY)
        for seat, core in enumerate(cores):
            yield from self._mushroom(grid.centre(core), 0.55 * grid.size, legible_on(self.colours[seat]))
        for area in terrain.control_areas:
            yield from grid.outline(area, _CONTROL_EDGE, 1.7 * self._pen)
            for cell in area:
                yield self._star(grid.centre(cell), 0.32 * grid.size)

    def _stone(self, cell: Hex) -> Shape:
        return Circle(self._grid.centre(cell), 0.55 * self._grid.size, _BLOCKED)

    def _mushroom(self, centre: Point, radius: float, colour: str) -> Iterator[Shape]:
        x, y = centre[0], centre[1] + 0.05 * radius
        yield Polygon(tuple(toward((x, y), math.pi * (1 + at / 16), radius) for at in range(17)), colour)
        yield Polygon(box(x - 0.22 * radius, y + 0.12 * radius, 0.44 * radius, 0.75 * radius), colour)

    def _star(self, centre: Point, radius: float) -> Polygon:
        points = (toward(centre, math.pi * (at / 5 - 0.5), radius * (0.45 if at % 2 else 1)) for at in range(10))
        return Polygon(tuple(points), "#ffd24a", _CONTROL_EDGE, 0.5 * self._pen)

    def _cut_off(self, cells: Iterable[Hex], colour: str) -> Iterator[Shape]:
        for cell in cells:
            yield Polygon(self._grid.hexagon(cell, 0.8), colour, colour, 0.7 * self._pen, 0.2)
            yield from self._cross(cell, GREY)

    def _cross(self, cell: Hex, colour: str, weight: float = 1.3) -> Iterator[Shape]:
        centre, reach = self._grid.centre(cell), 0.36 * self._grid.size
        for angle in (math.pi / 4, -math.pi / 4):
            yield Line(toward(centre, angle, reach), toward(centre, angle, -reach), colour, weight * self._pen)

    def _name(self, seat: int, score: str, to_move: bool) -> Iterator[Shape]:
        """Each name is on the side of the table on which its core lies in the presets."""
        left, middle = _WIDTH - _SIDE - _NAME_WIDTH + 16 if seat else _SIDE, self._hand_tops[seat] + _CARD_HEIGHT / 2
        yield Polygon(_Grid((left + 12, middle - 12), 13).hexagon((0, 0)), self.colours[seat])
        yield Text((left + 32, middle - 12), self.seat_name(seat), 19, INK, "start")
        if to_move:
            yield Line((left + 32, middle + 1), (left + 88, middle + 1), self.colours[seat], 2)
        yield self._star((left + 12, middle + 18), 10)
        yield Text((left + 32, middle + 18), score, 15, INK, "start")

    def _slots(self, seat: int, count: int) -> list[tuple[float, float, float, float]]:
        """The left, top, width and height of each card of a hand."""
        step = min(_CARD_WIDTH + _CARD_GAP, (_WIDTH - 2 * _SIDE - _NAME_WIDTH) / count)
        width = step * _CARD_WIDTH / (_CARD_WIDTH + _CARD_GAP)
        left = _SIDE if seat else _WIDTH - _SIDE - width - step * (count - 1)
        return [(left + step * index, self._hand_tops[seat], width, _CARD_HEIGHT) for index in range(count)]

    def _piles(self, position: Position, seat: int) -> list[tuple[str, int]]:
        hand = position["hands"][seat]
        return [(name, 1) for name in hand] if len(hand) <= _LOOSE_CARDS else list(Counter(hand).items())

    def _backs(self, seat: int) -> Iterator[Shape]:
        colour = self.colours[seat]
        for left, top, width, height in self._slots(seat, min(self._layout.hand_size, _LOOSE_CARDS)):
            yield Polygon(box(left, top, width, height), tint(colour, 0.2), tint(colour, 0.6), 1.2)
            yield from self._mushroom((left + width / 2, top + height / 2), 16, tint(colour, 0.6))

    def _hand(self, position: Position, seat: int) -> Iterator[Shape]:
        """Patterns are drawn as they would lie on the board, so green's are turned. A dot marks the anchor."""
        piles, colour = self._piles(position, seat), self.colours[seat]
        for (name, copies), (left, top, width, height) in zip(piles, self._slots(seat, len(piles)), strict=True):
            cells = self._covered(self._kinds[name] * len(self._layout.cells), seat)
            across, down = _extent(cells)
            size = min(12, 0.88 * width / across, (height - 28) / down)
            grid, label = _Grid.fit(cells, (left + width / 2, top + height / 2 - 8), size), name
            if copies > 1:
                label = f"{copies} x {name}"
            yield Polygon(box(left, top, width, height), WHITE, FAINT, 1.5)
            yield from (Polygon(grid.hexagon(cell, 0.92), colour) for cell in cells)
            yield Circle(grid.centre(cells[0]), size / 4, legible_on(colour))
            yield Text((left + width / 2, top + height - 11), label, fitted(label, 12, width), INK)

    def _covered(self, action: int, seat: int) -> list[Hex]:
        """The cells under an action's pattern, anchor first."""
        played = placement(self._layout, action, seat)
        return [] if played is None else played[1]

    def mark(self, action: int, seat: int, colour: str) -> Sequence[Shape]:
        return tuple(self._grid.outline(self._covered(action, seat), colour, self._pen))

    def legend(self) -> Sequence[Symbol]:
        grid, cell, (purple, green) = self._grid, self._layout.cores[0], self.colours
        centre, pair = grid.centre(cell), [(0, 0), (1, 0)]
        card = _Grid.fit(pair, centre, grid.size / 2)

        def tile(fill: str) -> Shape:
            return Polygon(grid.hexagon(cell, 0.95), fill)

        entries: dict[str, Sequence[Shape]] = {
            "A mushroom, or core. It never changes colour.": [
                tile(purple),
                *self._mushroom(centre, 0.55 * grid.size, legible_on(purple)),
            ],
            "A tile. It needs a chain to its mushroom.": [tile(green)],
            "A control cell. Cover them all to win.": [
                tile(_CONTROL),
                *grid.outline([cell], _CONTROL_EDGE, 1.7 * self._pen),
                self._star(centre, 0.32 * grid.size),
            ],
            "Black outline: the pattern just played.": [tile(green), *grid.outline([cell], INK, self._pen)],
            "A tile that was just cut off.": list(self._cut_off([cell], purple)),
            "A card's pattern. Its dot goes on the cell that you pick.": [
                *(Polygon(card.hexagon(each, 0.92), purple) for each in pair),
                Circle(card.centre(pair[0]), card.size / 4, legible_on(purple)),
            ],
        }
        if any(terrain.blocked for terrain in self._layout.terrains):
            entries["A stone. No pattern may cover it."] = [self._stone(cell)]
        return [Symbol(words, shapes, centre, 1.1 * grid.size) for words, shapes in entries.items()]

    def account(self, before: Array, action: int, after: Array) -> Account:
        words = narration.account(self._layout, before, action, after)
        return Account(words, self.mark(action, int(before["player"][0]), INK))

    def ending(self, states: Array) -> str:
        return narration.ending(next(iter(self.winners(states)), None))

    def controls(self, states: Array) -> Controls:
        position, count = self.game.position(states), len(self._layout.cells)
        mover = position["to_move"]
        piles, tools = self._piles(position, mover), []
        # Equal cards get a tool each, so that the number keys count the cards as they lie.
        for (name, _), slot in zip(piles, self._slots(mover, len(piles)), strict=True):
            actions = range(self._kinds[name] * count, (self._kinds[name] + 1) * count)
            targets = {action: self._grid.centre(self._covered(action, mover)[0]) for action in actions}
            tools.append(Tool(name, targets, 0.8 * self._grid.size, [box(*slot)]))
        stuck = len(self.game.legal_actions(states)) == 1
        prompt = "No card fits, so redraw." if stuck else "Pick a card, then the cell for its dot."
        return Controls(prompt, tools, {self.game.num_actions - 1: "Redraw"})

    def preview(self, states: Array, action: int) -> Preview:
        before, after = self.game.position(states), self.game.position(self.after(states, action))
        mover = before["to_move"]
        cells, theirs = self._covered(action, mover), _tiles(before, 1 - mover)
        if not cells:
            return Preview((), "Throws away your hand for a new one, and ends your turn.")
        flipped, cut = theirs.intersection(cells), sorted(theirs - _tiles(after, 1 - mover) - set(cells))
        shapes: list[Shape] = [Polygon(self._grid.hexagon(cell, 0.7), self.colours[mover], WHITE, 1) for cell in cells]
        shapes += self._grid.outline(cells, self.colours[mover], 2 * self._pen)
        for cell in cut:
            shapes += [*self._cross(cell, WHITE, 3.2), *self._cross(cell, WARNING, 1.8)]
        wins = " It wins the game." * _tiles(after, mover).issuperset(self._layout.terrain(after).control)
        return Preview(shapes, f"Lays {len(cells) - len(flipped)}, flips {len(flipped)}, cuts off {len(cut)}.{wins}")
