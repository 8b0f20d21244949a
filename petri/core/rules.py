"""What a game's compiled modules provide. Every function takes the game's `board` and one `state`.

A *board* is a record of what the parameters fix, with lookup tables. A *state* is a record of one game
in progress. Compiled code checks no bounds: callers pass only legal actions and existing seats.
"""

from collections.abc import Hashable
from typing import Annotated, Protocol, TypeVar

import numpy as np

from petri.compiled.record import Array, Int

MAX_PLAYERS = 8

RUNNING, TERMINATED, TRUNCATED, FORFEITED = range(4)
"""A state's `status`. In a forfeited game, `player` is the seat that made the illegal move."""


class BaseBoard:
    """A game with teams adds a field `num_teams`, as `petri.core.teams` describes."""

    players: Int


class BaseState:
    """The fields that Petri reads in any game. Rules set `player` and `status`, and draw from `rng`."""

    player: Int
    status: Int
    steps: Int
    seed: Int
    rng: Annotated[Array, np.uint64, 1]


B = TypeVar("B", bound=BaseBoard, contravariant=True)
S = TypeVar("S", bound=BaseState, contravariant=True)


class Rules(Protocol[B, S]):
    """A game's engine: a module of `jit` functions."""

    def reset(self, board: B, state: S) -> None:
        """Set up a new game over whatever `state` held."""

    def is_legal(self, board: B, state: S, action: int) -> bool:
        """Whether the player to move in a running game may take this action, which is in range."""

    def legal_actions(self, board: B, state: S, actions: Array) -> int:
        """Write a running game's legal actions, in any fixed order, and return their number, never 0."""

    def mark_legal(self, board: B, state: S, mask: Array, mark: int) -> None:
        """Write `mark`, 1 or 0, at the same actions of an int8 mask whose other entries are 0."""

    def step(self, board: B, state: S, action: int) -> None:
        """Take a legal action."""

    def score(self, board: B, state: S, seat: int) -> int:
        """A seat's score so far."""

    def reward(self, board: B, state: S, seat: int) -> float:
        """A seat's reward in a terminated game, from -1 to 1. The rewards sum to zero, and partners' are equal."""

    def resample(self, board: B, state: S, rng: Array) -> None:
        """Deal anew all that the player to move cannot see. The result must not depend on what it was."""


class Players(Protocol[B, S]):
    """A game's know-how, which drives its built-in agents: a module of `jit` functions.

    `careful` and `rate` may use only what the player to move can see.
    """

    def careful(self, board: B, state: S, rng: Array, actions: Array) -> int:
        """A random legal action that does not hurt the mover. `actions` is scratch, as long as the action space."""

    def rate(self, board: B, state: S, rng: Array, actions: Array, ratings: Array) -> None:
        """Rate each of the legal `actions`. `heuristic` takes the best, and search takes them as its prior's logits."""

    def evaluate(self, board: B, state: S, rng: Array, actions: Array, values: Array) -> None:
        """Estimate each seat's reward in a running game. It may change `state`; `actions` is scratch."""


MAX_TURN_STEPS = 128


class Turns(Hashable, Protocol[B, S]):
    """What `planner:N` and the search over whole turns need of a game with long turns: a module of `jit` functions.

    The game must hide nothing, and have no chance once it has begun.
    """

    def begins_turn(self, board: B, state: S) -> bool:
        """Whether the next step of a running game is the first of a turn."""

    def finish_turn(self, board: B, state: S, rng: Array, actions: Array) -> int:
        """Play the rest of the turn in some sensible, random way. Write its actions, and return their number.

        It must fit `actions`, which has at least a quarter of `MAX_TURN_STEPS`.
        """

    def position_key(self, board: B, state: S) -> np.uint64:
        """A hash that is the same however the position was reached."""

    def judge(self, board: B, state: S, values: Array) -> None:
        """Estimate each seat's reward in a running game, at the beginning of a turn."""

    def effort(self, board: B, state: S) -> tuple[float, int]:
        """What this turn deserves: its share of the samples, from 0 to 1, and how many turns to look ahead."""
