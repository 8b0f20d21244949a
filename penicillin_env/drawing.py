"""Penicillin as it looks on paper."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from penicillin_env import narration
from penicillin_env.notation import letter, team_letters
from penicillin_env.params import Params
from penicillin_env.state import DEAD, FREE_ACTION, LINK, PASS, PLACE, SACRIFICE, SETUP, STRENGTHEN
from petri.compiled.record import Array
from petri.core.game import Game
from petri.core.rules import RUNNING
from petri.drawing.artist import Account, Artist, Controls, Preview, Symbol, Tool
from petri.drawing.colours import FAINT, GREY, INK, WARNING, WHITE, legible_on, tint
from petri.drawing.scene import Circle, Line, Point, Polygon, Scene, Shape, Text, box, toward
from petri.drawing.words import counted

Position = dict[str, Any]
Corners = tuple[int, int, int]

_WIDTH, _SIDE, _TALLEST_SHEET, _LARGEST_SPOT = 560, 24, 728, 110
_LEGEND_ROW, _SEATS_A_ROW, _TEAMS_A_ROW = 30, 4, 2

_PHASES: dict[str, tuple[str, tuple[int, ...], str, str]] = {  # Caption, kinds of action, prompt, what a pass does.
    "setup": ("setup", (PLACE,), "Place a starting spot.", ""),
    "action": ("free action", (STRENGTHEN, LINK), "Strengthen a spot, or link two.", "Pass the turn"),
    "paid_action": ("paid action", (STRENGTHEN, LINK), "Take the action that you paid for.", ""),
    "link": ("linking", (LINK,), "Choose the other end of the line.", ""),
    "breed": ("breeding", (PLACE,), "Breed a new spot inside the triangle.", "Do not breed"),
    "sacrifice": ("may sacrifice", (SACRIFICE,), "End your turn, or pick Sacrifice to act again.", "End turn"),
}
_TOOLS = {PLACE: "Place", STRENGTHEN: "Strengthen", LINK: "Link", SACRIFICE: "Sacrifice"}


def last_triangles(position: Position, cols: int) -> list[Corners]:
    """Those that the newest line to close any has closed. A state does not say when a spot died, so all must live."""
    living = {spot["cell"] for spot in position["spots"] if spot["damage"] < DEAD}
    joined: dict[int, set[int]] = {cell: set() for cell in living}
    last: list[Corners] = []
    for start, end in position["lines"]:
        if start in living and end in living:
            closed = [(start, end, corner) for corner in sorted(joined[start] & joined[end])]
            last = [corners for corners in closed if not _is_flat(corners, cols)] or last
            joined[start].add(end)
            joined[end].add(start)
    return last


def _is_flat(corners: Corners, cols: int) -> bool:
    a, b, c = (divmod(cell, cols) for cell in corners)
    return (b[0] - a[0]) * (c[1] - a[1]) == (b[1] - a[1]) * (c[0] - a[0])


def _spread(taken: list[float], count: int) -> list[float]:
    """Angles for free feelers, as far as they can be from the spot's lines and from each other."""
    if not taken:
        return [-math.pi / 2 + math.tau * index / count for index in range(count)]
    starts = sorted(taken)
    gaps = [end - start for start, end in zip(starts, [*starts[1:], starts[0] + math.tau], strict=True)]
    shares = [0] * len(gaps)
    for _ in range(count):
        shares[max(range(len(gaps)), key=lambda gap: gaps[gap] / (shares[gap] + 2))] += 1
    return [
        start + gap * (index + 1) / (share + 1)
        for start, gap, share in zip(starts, gaps, shares, strict=True)
        for index in range(share)
    ]


class PenicillinArtist(Artist):
    def __init__(self, game: Game, params: Params) -> None:
        super().__init__(game)
        self._params, self._cells = params, params.rows * params.cols
        width, height = params.paper_mm
        scale = min((_WIDTH - 2 * _SIDE) / width, _TALLEST_SHEET / height, _LARGEST_SPOT / params.spot_mm)
        top = 30 + _LEGEND_ROW * math.ceil(params.num_teams / (_TEAMS_A_ROW if params.has_partners else _SEATS_A_ROW))
        self._sheet = box((_WIDTH - width * scale) / 2, top, width * scale, height * scale)
        self._middle = _WIDTH / 2, top + height * scale / 2
        self._height = 2 * math.ceil((top + height * scale + 36) / 2)  # Video encoders want even sides.
        self._pitch, self._radius = params.pitch_mm * scale, params.spot_mm * scale / 2
        self._pen = min(2.6, self._radius / 12)
        self.rules = narration.rules(params)

    def seat_name(self, seat: int) -> str:
        return f"Player {letter(seat)}"

    def team_name(self, team: int) -> str:
        return f"Team {team_letters(self._params, team)}" if self._params.has_partners else self.seat_name(team)

    def _centre(self, cell: int) -> Point:
        row, col = divmod(cell, self._params.cols)
        return (
            self._middle[0] + (col - (self._params.cols - 1) / 2) * self._pitch,
            self._middle[1] + (row - (self._params.rows - 1) / 2) * self._pitch,
        )

    def scene(self, states: Array, seat: int | None = None) -> Scene:
        position, scores = self.game.position(states), self.game.results(states)[1][0].tolist()
        mover = position["to_move"] if states["status"][0] == RUNNING else None
        caption = self.status(states) + ("" if mover is None else f": {_PHASES[position['phase']][0]}")
        shapes = (
            *self._paper(),
            *self._ink(position),
            *(self._team_scores if self._params.has_partners else self._scores)(scores, mover),
            Text((_WIDTH / 2, self._height - 18), caption, 15, INK),
        )
        totals = enumerate(self.team_scores(states))
        living = ", ".join(f"{team_letters(self._params, team)} {score}" for team, score in totals)
        return Scene(_WIDTH, self._height, shapes, f"Living spots: {living}.")

    def _paper(self) -> Iterator[Shape]:
        """The sheet's edge, with the row and column numbers that actions are named by."""
        (left, top), cols = self._sheet[0], self._params.cols
        yield Polygon(self._sheet, None, GREY, 1)
        every = math.ceil(18 / self._pitch)
        for col in range(0, cols, every):
            yield Text((self._centre(col)[0], top - 9), str(col), 9, GREY)
        for row in range(0, self._params.rows, every):
            yield Text((left - 5, self._centre(row * cols)[1]), str(row), 9, GREY, "end")

    def _scores(self, scores: list[int], mover: int | None) -> Iterator[Shape]:
        columns, step = min(len(scores), _SEATS_A_ROW), 126
        for seat, score in enumerate(scores):
            row, column = divmod(seat, columns)
            x, y = _WIDTH / 2 + (column - columns / 2) * step + 26, 20 + row * _LEGEND_ROW
            yield from self._nucleus((x, y), 10, seat, self.colours[seat])
            yield Text((x + 16, y), f"{score} living", 15, INK, "start")
            if seat == mover:
                yield Line((x + 16, y + 11), (x + 76, y + 11), self.colours[seat], 2)

    def _team_scores(self, scores: list[int], mover: int | None) -> Iterator[Shape]:
        """Each team's members side by side, and their total."""
        teams, step, apart = self._params.num_teams, 220, 25
        for team in range(teams):
            (row, column), members = divmod(team, _TEAMS_A_ROW), range(team, len(scores), teams)
            x, y = _WIDTH / 2 + (column - 0.5) * step - apart * len(members) / 2 - 20, 20 + row * _LEGEND_ROW
            for seat in members:
                yield from self._nucleus((x, y), 10, seat, self.colours[seat])
                if seat == mover:
                    yield Line((x - 10, y + 14), (x + 10, y + 14), self.colours[seat], 2)
                x += apart
            yield Text((x - 8, y), f"{sum(scores[team::teams])} living", 15, INK, "start")

    def _nucleus(self, centre: Point, radius: float, seat: int, colour: str) -> Iterator[Shape]:
        yield Circle(centre, radius, colour)
        if radius > 3:
            yield Text(centre, letter(seat), 1.35 * radius, legible_on(colour))

    def _triangle(self, corners: Sequence[int], seat: int, opacity: float) -> Polygon:
        return Polygon(tuple(map(self._centre, corners)), self.colours[seat], opacity=opacity)

    def _ink(self, position: Position) -> Iterator[Shape]:
        spots = {spot["cell"]: spot for spot in position["spots"]}
        angles: dict[int, list[float]] = {cell: [] for cell in spots}
        for cell, spot in spots.items():
            colour, dead = self.colours[spot["owner"]], spot["damage"] == DEAD
            fill, stroke = (tint(FAINT, 0.35), tint(colour, 0.4)) if dead else (tint(colour, 0.14), colour)
            yield Circle(self._centre(cell), self._radius - self._pen / 2, fill, stroke, self._pen)
        for corners in position["triangles"][:1] or last_triangles(position, self._params.cols):
            yield self._triangle(corners, spots[corners[0]]["owner"], 0.22)
        for start, end in position["lines"]:
            (x1, y1), (x2, y2), colour = self._centre(start), self._centre(end), self.colours[spots[start]["owner"]]
            spoilt = DEAD in (spots[start]["damage"], spots[end]["damage"])
            yield Line((x1, y1), (x2, y2), tint(colour, 0.35) if spoilt else colour, 0.8 * self._pen)
            angles[start].append(math.atan2(y2 - y1, x2 - x1))
            angles[end].append(math.atan2(y1 - y2, x1 - x2))
        for cell, spot in spots.items():
            yield from self._details(spot, angles[cell])
        if position["chosen"] is not None:
            yield self._ring(position["chosen"], self.colours[position["to_move"]], 1.5)

    def _details(self, spot: dict[str, Any], lines: list[float]) -> Iterator[Shape]:
        """A spot's free feelers, wounds and owner's letter."""
        centre, colour, radius = self._centre(spot["cell"]), self.colours[spot["owner"]], self._radius
        dead = spot["damage"] == DEAD
        for angle in () if dead else _spread(lines, spot["feelers"] - len(lines)):
            tip = toward(centre, angle, 1.22 * radius)
            yield Line(toward(centre, angle, 0.96 * radius), tip, colour, self._pen)
            yield Circle(tip, 1.3 * self._pen, colour)
        yield from self._strokes(spot["cell"], spot["damage"], GREY if dead else INK)
        yield from self._nucleus(centre, (0.26 if dead else 0.33) * radius, spot["owner"], tint(colour, 1 - 0.6 * dead))

    def _strokes(self, cell: int, damage: int, colour: str) -> Iterator[Shape]:
        centre = self._centre(cell)
        for angle in (-math.pi / 4, math.pi / 4)[:damage]:
            ends = (toward(centre, angle, side * 0.86 * self._radius) for side in (1, -1))
            yield Line(next(ends), next(ends), colour, 1.35 * self._pen)

    def _ring(self, cell: int, colour: str, weight: float) -> Circle:
        return Circle(self._centre(cell), self._radius + 1.5 * self._pen, None, colour, weight * self._pen)

    def mark(self, action: int, seat: int, colour: str) -> Sequence[Shape]:
        kind, cell = divmod(action, self._cells)
        return () if kind == PASS else (self._ring(cell, colour, 0.6),)

    def legend(self) -> Sequence[Symbol]:
        (x, y), radius, colour = self._centre(0), self._radius, self.colours[0]

        def spot(feelers: int = 0, damage: int = 0) -> list[Shape]:
            spots = [{"cell": 0, "owner": 0, "feelers": feelers, "damage": damage}]
            return list(self._ink({"spots": spots, "lines": [], "triangles": [], "chosen": None}))

        corners = tuple(toward((x, y + 0.3 * radius), math.tau * (at / 3 - 0.25), 1.4 * radius) for at in range(3))
        entries: dict[str, Sequence[Shape]] = {
            "A spot, with its owner's letter. Each pin is a free feeler.": spot(feelers=2),
            "Wounded once.": spot(damage=1),
            "Dead. It only takes up room.": spot(damage=DEAD),
            "Lines, and the newest triangle.": [Polygon(corners, colour, colour, self._pen, 0.22)],
            "Black ring: just placed, bred, strengthened or linked.": [*spot(), self._ring(0, INK, 1.1)],
            "Red ring: just hit or sacrificed, or about to be.": [*spot(damage=1), self._ring(0, WARNING, 1.2)],
            "Row 3, column 7, by the numbers on the sheet's edge.": [Text((x, y), "r3c7", 1.2 * radius, GREY)],
        }
        return [Symbol(words, shapes, (x, y), 1.45 * radius) for words, shapes in entries.items()]

    def account(self, before: Array, action: int, after: Array) -> Account:
        hit = [self._ring(int(after["cell"][0, spot]), WARNING, 1.2) for spot in narration.hit_spots(before, after)]
        words = narration.account(self._params, before, action, after, self.seat_name)
        return Account(words, [*self.mark(action, int(before["player"][0]), INK), *hit])

    def ends_turn(self, before: Array, after: Array) -> bool:
        """A player whose opponents are all out takes one turn after another."""
        return after["phase"][0] in (SETUP, FREE_ACTION)

    def is_out(self, states: Array, seat: int) -> bool:
        return states["phase"][0] != SETUP and not narration.can_act(states, seat)

    def ending(self, states: Array) -> str:
        return narration.ending(self._params, states)

    def controls(self, states: Array) -> Controls:
        position = self.game.position(states)
        _, kinds, prompt, passing = _PHASES[position["phase"]]
        tools = []
        for kind in kinds:
            cells = range(self._cells) if kind == PLACE else [spot["cell"] for spot in position["spots"]]
            targets = {kind * self._cells + cell: self._centre(cell) for cell in cells}
            radius = self._pitch / 2 if kind == PLACE else self._radius
            tools.append(Tool(_TOOLS[kind], targets, radius, on_pieces=kind != PLACE, harmful=kind == SACRIFICE))
        action = PASS * self._cells
        buttons = {action: passing} if action in self.game.legal_actions(states) else {}
        return Controls(prompt, tools, buttons, half_made=position["phase"] == "link")

    def preview(self, states: Array, action: int) -> Preview:
        kind, cell = divmod(action, self._cells)
        before, after = self.game.position(states), self.after(states, action)
        colour = self.colours[before["to_move"]]
        if kind == PASS:
            return Preview()
        if kind == PLACE:
            return Preview([Circle(self._centre(cell), self._radius, colour, colour, self._pen, 0.3)], "A new spot.")
        if kind == LINK:
            return self._line(before, after) if before["chosen"] is not None else self._partners(cell, after, colour)
        spot = next(spot for spot in self.game.position(after)["spots"] if spot["cell"] == cell)
        if kind == STRENGTHEN:
            return Preview([self._ring(cell, colour, 1.5)], f"It would have {counted(spot['feelers'], 'feeler')}.")
        words = f"{'Kills' if spot['damage'] == DEAD else 'Wounds'} your own spot, for one more action."
        return Preview(list(self._hit(spot)), words)

    def _hit(self, spot: dict[str, Any]) -> Iterator[Shape]:
        yield self._ring(spot["cell"], WHITE, 2.6)
        yield self._ring(spot["cell"], WARNING, 1.5)
        yield from self._strokes(spot["cell"], spot["damage"], WARNING)

    def _partners(self, start: int, after: Array, colour: str) -> Preview:
        ends = [int(action) % self._cells for action in self.game.legal_actions(after)]
        lines = [Line(self._centre(start), self._centre(end), tint(colour, 0.55), 0.6 * self._pen) for end in ends]
        words = f"Begins a line, which can reach {counted(len(ends), 'spot')}."
        return Preview([*lines, self._ring(start, colour, 1.5)], words)

    def _line(self, before: Position, states: Array) -> Preview:
        after, mover = self.game.position(states), before["to_move"]
        start, end = after["lines"][-1]
        closed = [corners for corners in last_triangles(after, self._params.cols) if corners[:2] == (start, end)]
        hit = [new for old, new in zip(before["spots"], after["spots"], strict=True) if new["damage"] > old["damage"]]
        shapes: list[Shape] = [self._triangle(corners, mover, 0.3) for corners in closed]
        shapes.append(Line(self._centre(start), self._centre(end), self.colours[mover], 1.4 * self._pen))
        shapes += [shape for spot in hit for shape in self._hit(spot)]
        if not closed:
            return Preview(shapes, "Draws a line, and closes no triangle.")
        kills, room = sum(spot["damage"] == DEAD for spot in hit), "room" if after["triangles"] else "no room"
        words = f"Closes {counted(len(closed), 'triangle')}: wounds {len(hit) - kills}, kills {kills}, {room} to breed."
        if partners := sum(narration.is_partner(self._params, spot["owner"], mover) for spot in hit):
            words += f" It hits {counted(partners, 'spot')} of your own team."
        return Preview(shapes, words)
