"""What the searches ask of a network, and the games that they imagine with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from petri.compiled import rng
from petri.compiled.jit import bind, jit
from petri.compiled.record import Array
from petri.core.game import Game
from petri.core.ragged import entries_of, starts_of
from petri.core.rewards import seat_returns
from petri.core.rules import RUNNING, TERMINATED


class NetworkOutput(NamedTuple):
    """What a network says of N positions that have M legal actions in all."""

    starts: Array
    """(N + 1,) int64: position `i` owns the entries `starts[i]:starts[i + 1]` below."""
    actions: Array
    """(M,) int64."""
    log_policy: Array
    """(M,) float32."""
    values: Array
    """(N,) float32, for the player to move."""

    def take(self, rows: Array) -> "NetworkOutput":
        counts = np.diff(self.starts)[rows]
        entries = entries_of(self.starts[rows], counts)
        return NetworkOutput(starts_of(counts), self.actions[entries], self.log_policy[entries], self.values[rows])


Evaluator = Callable[[Array, Array, Array], NetworkOutput]
"""`evaluate(states, rows, roots)` judges `states[rows]`, which descend from the search's roots of those numbers."""


@dataclass(frozen=True)
class Imagined:
    """Copies of games that a search plays on. Each has a generator for its moves, and the number of its root."""

    game: Game
    states: Array
    rngs: Array
    roots: Array

    def copies(self, rows: Array, *, alike: bool = False) -> Self:
        """Of some rows. Copies of one row draw different numbers, unless they are to be `alike`."""
        rngs = self.rngs[rows] if alike else rng.fork(self.rngs, rows)
        return type(self)(self.game, self.states[rows], rngs, self.roots[rows])

    def running(self, rows: Array) -> Array:
        running: Array = rows[self.states["status"][rows] == RUNNING]
        return running

    def move(self, rows: Array, output: NetworkOutput, temperature: float = 1.0) -> Array:
        """Step some rows by what the network said of them. Returns the actions."""
        actions: Array = output.actions[output.starts[:-1] + sample(output, rows, self.rngs, temperature)]
        self.game.play(self.states, rows, actions)
        return actions

    def returns(self, seats: Array, margin: tuple[float, float]) -> Array:
        """What each game pays one of its seats, as `shaped_return` gives it. A game that still runs pays 0."""
        terminated = self.states["status"] == TERMINATED
        paid = seat_returns(*self.game.results(self.states), terminated, margin, self.game.num_teams)
        own: Array = paid[np.arange(len(seats)), seats]
        return own

    def for_seats(self, rows: Array, values: Array, seats: Array) -> Array:
        """The movers' values, as some seats' own. Other teams share the opposite of the mover's."""
        teams = self.game.num_teams
        return np.where((self.states["player"][rows] - seats) % teams == 0, values, -values / (teams - 1))


def sample(output: NetworkOutput, which: Array, rngs: Array, temperature: float = 1.0) -> Array:
    """Draw each position's choice among its moves, from `rngs[which]`. Temperature 0 takes the likeliest."""
    choices = np.empty(len(which), np.int64)
    bind(_sample)(output.starts, output.log_policy, which, rngs, float(temperature), choices)
    return choices


@jit
def _sample(starts: Array, log_policy: Array, which: Array, rngs: Array, temperature: float, choices: Array) -> None:
    for row in range(len(which)):
        choices[row], best = 0, -math.inf
        for move in range(starts[row], starts[row + 1]):
            score = log_policy[move] + temperature * rng.gumbel(rngs[which[row]])
            if score > best:
                choices[row], best = move - starts[row], score
