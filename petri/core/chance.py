"""A game with its chance made explicit: each random event is a step of its own, whose outcome the caller picks."""

import json
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from petri.compiled.record import Array
from petri.core.game import ONLY_GAME, Game
from petri.core.rules import RUNNING
from petri.core.view import Channel
from petri.errors import InvalidInputError, OutOfOrderError

_UNBOUNDED = 10**6


class Chance:
    """As it stands, this serves a game with no chance and nothing hidden. Any other returns a subclass from
    `Game.chance`.

    Methods that take `states` get an array of exactly one state, which `move` and `fall` change in place. Those two
    return what each seat learns, as text that tells apart all that the seat can.
    """

    outcomes = 0
    """They are numbered from 0."""
    most_moves = _UNBOUNDED
    """A bound on the seats' moves in one game."""
    most_events = 0
    """Likewise, on chance's."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def start(self) -> Array:
        """The state before any chance."""
        return self.game.start([0])

    def odds(self, states: Array) -> dict[int, float]:
        """The outcomes that may come next in a running game, in ascending order. Empty if a seat is to move."""
        return {}

    def fall(self, states: Array, outcome: int) -> Sequence[str]:
        """Let one of the outcomes in `odds` happen."""
        raise NotImplementedError

    def outcome_name(self, outcome: int) -> str:
        raise NotImplementedError

    def move(self, states: Array, action: int) -> Sequence[str]:
        """Take a legal action, and stop before any chance that follows it."""
        self.game.play(states, ONLY_GAME, np.array([action], np.int64))
        return [f" {action}"] * self.game.players

    def resample(self, history: Sequence[int], seat: int, generator: random.Random) -> Sequence[int]:
        """A history that this seat cannot tell from the true one, chosen by nothing that the seat has not seen."""
        return history

    def is_private(self, channel: Channel) -> bool:
        """Whether a channel of a seat's observation may show what only that seat knows."""
        return self.game.hidden

    def recall_shapes(self) -> dict[str, tuple[int, ...]]:
        """The named pieces of `write_recall`. There are none by default if the game hides things or has no bound."""
        if self.game.hidden or self.most_moves == _UNBOUNDED:
            return {}
        return {"history": (self.most_moves + self.most_events,)}

    def write_recall(self, node: "Node", seat: int, pieces: Mapping[str, Array]) -> None:
        """Write `node.known[seat]` into float arrays of zeros: the same text alike, and no two texts alike."""
        numbers = max(self.game.num_actions, self.outcomes)
        pieces["history"][: len(node.history)] = (np.array(node.history) + 1) / numbers


def find_chance(game: Game) -> Chance:
    """Raises InvalidInputError for a game that plainly has chance, but does not spell it out."""
    if (own := game.chance()) is not None:
        return own
    if game.hidden or len({json.dumps(game.position(game.start([seed]))) for seed in range(16)}) > 1:
        raise InvalidInputError(f"{game.name} has chance, but its chance() returns no Chance that spells it out")
    return Chance(game)


@dataclass(frozen=True, eq=False)
class Node:
    """A point of a game's tree. It never changes, so copies may share it."""

    chance: Chance
    states: Array
    history: tuple[int, ...]
    """Actions and chance's outcomes."""
    known: tuple[str, ...]
    """By seat: all that it has seen and done."""
    over: bool
    odds: dict[int, float]
    """Empty unless chance is to move."""

    @classmethod
    def root(cls, chance: Chance) -> Self:
        seats = tuple(f"player_{seat}:" for seat in range(chance.game.players))
        return cls._at(chance, chance.start(), (), seats)

    @classmethod
    def _at(cls, chance: Chance, states: Array, history: tuple[int, ...], known: tuple[str, ...]) -> Self:
        over = bool(states["status"][0] != RUNNING)
        return cls(chance, states, history, known, over, {} if over else chance.odds(states))

    def after(self, *actions: int) -> Self:
        """Where some actions and outcomes lead. Each is checked, since compiled code checks nothing."""
        node = self
        for action in actions:
            node._check(action)
            states = node.states.copy()
            news = node.chance.fall(states, action) if node.odds else node.chance.move(states, action)
            known = tuple(old + new for old, new in zip(node.known, news, strict=True))
            node = node._at(node.chance, states, (*node.history, action), known)
        return node

    def _check(self, action: int) -> None:
        game = self.chance.game
        if self.over:
            raise OutOfOrderError("the game is over")
        if self.odds and action not in self.odds:
            raise InvalidInputError(f"chance is to move, and {action} is not among its outcomes: {list(self.odds)}")
        if not self.odds and action not in game.legal_actions(self.states):
            raise game.refusal(self.states, action)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """The history is stored, since the layout of a state may differ in the Petri that loads it."""
        return _replayed, (self.chance.game, self.history)


def _replayed(game: Game, history: Sequence[int]) -> Node:
    return Node.root(find_chance(game)).after(*history)
