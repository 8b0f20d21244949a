"""How a game looks and is told, and how a person picks moves on its picture."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from petri.compiled.record import Array
from petri.core.game import Game
from petri.core.rules import FORFEITED, RUNNING, TRUNCATED
from petri.core.teams import team_scores
from petri.drawing.colours import INK, SEATS, by_team
from petri.drawing.scene import Point, Scene, Shape, Text, fitted
from petri.drawing.words import listed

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
    harmful: bool = False
    """Whether its moves hurt the mover. Such a tool is never in hand until the person has picked it."""


@dataclass(frozen=True)
class Controls:
    """What the player to move is offered, besides a list of all legal moves by name."""

    prompt: str = "Choose a move."
    tools: Sequence[Tool] = ()
    buttons: Mapping[int, str] = field(default_factory=dict)
    """Labels for actions that have no place in the picture."""
    half_made: bool = False
    """Whether the mover's last action only began a move, so that Cancel may take it back."""


@dataclass(frozen=True)
class Preview:
    """What a legal action would do: shapes to lay over the scene, and the same in words."""

    shapes: Sequence[Shape] = ()
    words: str = ""


@dataclass(frozen=True)
class Account:
    """What an action did: sentences for the move list, and shapes that point it out on later scenes."""

    words: str = ""
    shapes: Sequence[Shape] = ()


@dataclass(frozen=True)
class Symbol:
    """An entry of the legend. Its icon is the square of `shapes` that lies within `reach` of `centre`."""

    words: str
    shapes: Sequence[Shape]
    centre: Point = (0, 0)
    reach: float = 20


class Artist:
    """Draws any game as its `text`. A game with a drawing of its own returns a subclass from `Game.artist`.

    Methods that take `states` get an array of one state, and leave it as it is. `controls` and `preview` must not
    depend on anything that the player to move cannot see. `account`, `ends_turn` and `is_out` are shown to every
    seat, so they must depend only on what is public.
    """

    rules: Sequence[str] = ()
    """The game in a few lines, for somebody about to play it."""
    colours: Sequence[str] = SEATS

    def __init__(self, game: Game) -> None:
        self.game, self.title = game, game.name.capitalize()
        if game.num_teams < game.players:
            self.colours = by_team(game.players, game.num_teams)

    def seat_name(self, seat: int) -> str:
        return f"player_{seat}"

    def team_name(self, team: int) -> str:
        """Without teams, that is the name of the seat."""
        return f"team_{team}" if self.game.num_teams < self.game.players else self.seat_name(team)

    def team_scores(self, states: Array) -> list[int]:
        scores: list[int] = team_scores(self.game.results(states)[1][0], self.game.num_teams).tolist()
        return scores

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

    def legend(self) -> Sequence[Symbol]:
        return ()

    def refusal(self, states: Array, action: int) -> str:
        """Why an action is illegal, with seats called as the page calls them."""
        reason = self.game.why_illegal(states, action)
        reason = re.sub(rf"\bplayer_([0-{self.game.players - 1}])\b", lambda seat: self.seat_name(int(seat[1])), reason)
        return f"{self.game.action_name(action, int(states['player'][0]))} is not allowed: {reason}"

    def account(self, before: Array, action: int, after: Array) -> Account:
        """Of a legal action, which led from one state to the other. A turn is told by its actions' words in a row."""
        mover = int(before["player"][0])
        return Account(f"{self.game.action_name(action, mover)}.", self.mark(action, mover, INK))

    def ends_turn(self, before: Array, after: Array) -> bool:
        """Whether the action between two states of a running game was the last of its turn."""
        return bool(before["player"][0] != after["player"][0])

    def is_out(self, states: Array, seat: int) -> bool:
        """Whether a seat that is not to move, in a running game, is sure never to move again."""
        return False

    def ending(self, states: Array) -> str:
        """Why the rules ended a game that was neither truncated nor forfeited."""
        scores = (f"{score} for {self.team_name(team)}" for team, score in enumerate(self.team_scores(states)))
        return f"The final scores are {listed(scores)}."

    def winners(self, states: Array) -> list[str]:
        """The names of the teams in first place at the end, or none if that is everybody."""
        rewards = self.game.results(states)[0][0, : self.game.num_teams]
        first = np.flatnonzero(rewards == rewards.max())
        return [] if len(first) == len(rewards) else [self.team_name(int(team)) for team in first]

    def status(self, states: Array) -> str:
        """Who is to move, or how the game ended."""
        status, mover = int(states["status"][0]), int(states["player"][0])
        if status == RUNNING:
            return f"{self.seat_name(mover)} to move"
        if status == FORFEITED:
            return f"{self.team_name(mover % self.game.num_teams)} loses by an illegal move"
        if status == TRUNCATED:
            return "A draw: out of turns"
        if not (first := self.winners(states)):
            return "A draw"
        return f"{listed(first)} {'wins' if len(first) == 1 else 'share first place'}"

    def after(self, states: Array, action: int) -> Array:
        """A copy of the state, in which a legal action has been taken."""
        copy = states.copy()
        self.game.play(copy, np.zeros(1, np.int64), np.array([action], np.int64))
        return copy
