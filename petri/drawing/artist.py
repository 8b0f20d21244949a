"""How a game looks, and how a person picks moves on its picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from petri.compiled.record import Array
from petri.core.game import Game
from petri.core.rules import FORFEITED, RUNNING, TRUNCATED
from petri.drawing.colours import INK, SEATS
from petri.drawing.scene import Point, Scene, Shape, Text, fitted

NOBODY = -1
"""As a seat to draw for: somebody who holds no seat, and sees only what is public."""


@dataclass(frozen=True)
class Tool:
    """A kind of move that is made by pointing at the picture."""

    name: str
    targets: Mapping[int, Point]
    """Where to point for each of its actions. Illegal ones are among them, so that their refusal can say why."""
    radius: float
    """Of a target."""
    handles: Sequence[tuple[Point, ...]] = ()
    """Outlines of the things in the picture that select it, such as cards."""
    on_pieces: bool = False
    """Whether its targets are pieces, which are highlighted by a ring, or places, which get a dot."""


@dataclass(frozen=True)
class Controls:
    """What the player to move is offered, besides a list of all legal moves by name."""

    prompt: str = "Choose a move."
    tools: Sequence[Tool] = ()
    buttons: Mapping[int, str] = field(default_factory=dict)
    """Labels for actions that have no place in the picture."""


@dataclass(frozen=True)
class Preview:
    """What a legal action would do: shapes to lay over the scene, and the same in words."""

    shapes: Sequence[Shape] = ()
    words: str = ""


class Artist:
    """Draws any game as its `text`. A game with a drawing of its own returns a subclass from `Game.artist`.

    Methods that take `states` get an array of one state, and leave it as it is. `controls` and `preview` must not
    depend on anything that the player to move cannot see.
    """

    rules: Sequence[str] = ()
    """The game in a few lines, for somebody about to play it."""
    colours: Sequence[str] = SEATS

    def __init__(self, game: Game) -> None:
        self.game, self.title = game, game.name.capitalize()

    def seat_name(self, seat: int) -> str:
        return f"player_{seat}"

    def scene(self, states: Array, seat: int | None = None) -> Scene:
        """The table as a seat sees it, or with nothing hidden for None."""
        width, height, margin = 560, 420, 16
        mover = int(states["player"][0])
        secret = self.game.hidden and seat not in (None, mover)  # The text is what the mover sees.
        text = self.status(states) if secret else self.game.text(states)
        lines = text.expandtabs().splitlines() or [""]
        size = fitted(max(lines, key=len), min(20, (height - 2 * margin) / (1.3 * len(lines))), width - 2 * margin)
        shapes = (
            Text((margin, margin + 1.3 * size * (row + 0.5)), line, size, INK, "start", monospace=True)
            for row, line in enumerate(lines)
        )
        return Scene(width, height, tuple(shapes), self.status(states))

    def mark(self, action: int, seat: int, colour: str) -> Sequence[Shape]:
        """An outline of where an action lies, whether it is legal or not."""
        return ()

    def controls(self, states: Array) -> Controls:
        return Controls()

    def preview(self, states: Array, action: int) -> Preview:
        return Preview()

    def status(self, states: Array) -> str:
        """Who is to move, or how the game ended."""
        status, mover = int(states["status"][0]), self.seat_name(int(states["player"][0]))
        if status == RUNNING:
            return f"{mover} to move"
        if status == FORFEITED:
            return f"{mover} loses by an illegal move"
        if status == TRUNCATED:
            return "A draw: out of turns"
        rewards = self.game.results(states)[0][0]
        first = [self.seat_name(int(seat)) for seat in np.flatnonzero(rewards == rewards.max())]
        if len(first) == len(rewards):
            return "A draw"
        return f"{first[0]} wins" if len(first) == 1 else f"{', '.join(first[:-1])} and {first[-1]} share first place"

    def after(self, states: Array, action: int) -> Array:
        """A copy of the state, in which a legal action has been taken."""
        copy = states.copy()
        self.game.play(copy, np.zeros(1, np.int64), np.array([action], np.int64))
        return copy
