"""Whom the learner faces in each of some games, and the moves that have been made there."""

import numpy as np

from petri.compiled.record import Array
from petri.core.checks import checked_moves
from petri.core.game import Game
from petri.core.rules import RUNNING

from ..agents.network import Actor
from ..checkpoint import checked
from ..networks.policy import Policy
from .league import SELF, League


class Seating:
    def __init__(self, game: Game, count: int, seed: int, policy: Policy, league: League) -> None:
        self.game, self.league = game, league
        self.learner = Actor(policy, game)
        self._past = [Actor(past, game, self.learner.history) for past in league.past]
        self.generator = np.random.default_rng(seed)
        self.opponents = np.empty(count, np.int64)
        """In each game, who holds the other seats, as the league numbers them."""
        self._moves: list[list[int]] = [[] for _ in range(count)]
        """A game's moves are the first `steps` of its list. Any more are left from the game before."""

    def draw(self, games: Array) -> None:
        self.opponents[games] = self.league.draw(len(games), self.generator)

    def opponent_moves(self, opponent: int, states: Array, which: Array, rngs: Array) -> Array:
        fixed = self.league.fixed
        if 0 <= opponent < len(fixed):
            agent = fixed[opponent]
            return checked_moves(self.game, states, which, agent.choose(self.game, states, which, rngs), agent.name)
        actor = self.learner if opponent == SELF else self._past[opponent - len(fixed)]
        _, output, choices = actor.decide(states, which, rngs, None)
        moves: Array = output.actions[output.starts[:-1] + choices]
        return moves

    def note(self, states: Array, which: Array, actions: Array) -> None:
        """Keep the moves that are about to be made."""
        for game, step, action in zip(which.tolist(), states["steps"][which].tolist(), actions.tolist(), strict=True):
            self._moves[game][step:] = (action,)

    def save(self, states: Array, rngs: Array) -> dict[str, Array]:
        """Games are kept as seeds and actions: raw states from a file could not be trusted by compiled code."""
        lengths = states["steps"].astype(np.int64)
        moves = [action for made, length in zip(self._moves, lengths.tolist(), strict=True) for action in made[:length]]
        return {
            "seeds": states["seed"].copy(),
            "lengths": lengths,
            "moves": np.array(moves, np.int64),
            "rngs": rngs.view(np.int64),
            "opponents": self.opponents,
        }

    def load(self, arrays: dict[str, Array]) -> tuple[Array, Array]:
        """The states and generators that were saved. Raises ValueError or KeyError if `save` did not give this."""
        game, count = self.game, len(self.opponents)
        self.opponents[:] = checked(arrays, "opponents", np.int64, (count,), SELF, len(self.league.scores) - 1)
        lengths = checked(arrays, "lengths", np.int64, (count,), 0, arrays["moves"].size)
        moves = checked(arrays, "moves", np.int64, (int(lengths.sum()),), 0, game.num_actions - 1)
        states = game.start(checked(arrays, "seeds", np.int64, (count,), 0))
        self._moves = [[] for _ in range(count)]
        for which, places in game.replaying(states, moves, lengths):
            self.note(states, which, moves[places])
        if (states["status"] != RUNNING).any():
            raise ValueError("a game in progress does not replay")
        return states, checked(arrays, "rngs", np.int64, (count, 1)).view(np.uint64).copy()
