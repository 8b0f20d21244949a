"""Returns and advantages that follow each seat.

In a turn-based game the row after a seat's move may be its own or anyone's, and its reward may come on another
seat's move. So each row is chained to the same seat's next move, and collects all that the seat is paid between.
"""

import numpy as np

from petri.compiled.jit import bind, jit
from petri.compiled.record import Array

ENDED, OPEN = -1, -2
"""In place of a next row: the game ended first, or the seat has yet to move again."""


class Chains:
    """Links the rows of a rollout, which are numbered as they are added."""

    def __init__(self, games: int, players: int, capacity: int) -> None:
        self.latest = np.full((games, players), -1)
        """Each seat's row that is still open, or -1."""
        self.successor = np.full(capacity, OPEN)
        self.reward = np.zeros(capacity, np.float32)
        self.rows = 0

    def add(self, games: Array, seats: Array) -> None:
        """One new row for each of these seats, which are about to move."""
        rows = self.rows + np.arange(len(games))
        previous = self.latest[games, seats]
        self.successor[previous[previous >= 0]] = rows[previous >= 0]
        self.latest[games, seats] = rows
        self.rows += len(games)

    def pay(self, rewards: Array, ended: Array) -> None:
        """Record what a step paid to every seat (games, players), and which games it ended."""
        waiting = self.latest >= 0
        self.reward[self.latest[waiting]] += rewards[waiting]
        self.successor[self.latest[waiting & ended[:, None]]] = ENDED
        self.latest[ended] = -1

    def advantages(self, values: Array, gamma: float, gae_lambda: float) -> Array:
        """GAE, discounted for each of a seat's own moves. An open row gets 0: it only lends its value to the last."""
        advantages = np.zeros(self.rows, np.float32)
        bind(_estimate)(self.successor, self.reward, values, float(gamma), float(gae_lambda), advantages)
        return advantages


@jit
def _estimate(successor: Array, reward: Array, values: Array, gamma: float, gae_lambda: float, out: Array) -> None:
    for row in range(len(out) - 1, -1, -1):
        later = successor[row]
        if later == ENDED:
            out[row] = reward[row] - values[row]
        elif later != OPEN:
            out[row] = reward[row] + gamma * (values[later] + gae_lambda * out[later]) - values[row]
