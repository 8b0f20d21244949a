"""Search for short turns with luck: the network plays a few steps on from each likely move, in many deals.

A tree gains little there, since hardly two simulations meet the same hand. All the moves meet the same deals, so that
luck cancels between them, and a rollout is valued at every step, from both sides.
"""

import math
from dataclasses import dataclass

import numpy as np

from petri.compiled.record import Array
from petri.compiled.rng import fork
from petri.core import kernels
from petri.core.game import Game
from petri.search.network import Evaluator, Imagined, NetworkOutput, sample

_AT_ONCE = 8192
"""Rollouts. More would only take memory."""


@dataclass(frozen=True)
class Rollouts:
    simulations: int
    """Rollouts a move, shared evenly among the rounds of sequential halving."""
    noise: float = 1.0
    """As a temperature for the choice. At 1, a move is sampled from the improved policy."""
    margin: tuple[float, float] = (0.0, 1.0)
    considered: int = 8
    depth: int = 6
    """The positions of a rollout that the network values."""
    scale: float = 200.0
    """How far a gain of 1 in value moves a logit."""
    temperature: float = 0.0
    cutoff: float = 10.0
    """How far below the top a logit may be. Much of the gain is in moves that the policy all but rules out."""
    modelled: bool = False
    """Whether the evaluator's policy for the other side is that side's own. Its positions are then not valued."""

    def search(
        self, game: Game, states: Array, which: Array, rngs: Array, roots: NetworkOutput, evaluate: Evaluator
    ) -> tuple[Array, NetworkOutput]:
        """As `Gumbel.search`."""
        counts, firsts = np.diff(roots.starts), roots.starts[:-1]
        owners = np.repeat(np.arange(len(which)), counts)
        games = Imagined(game, states[which], fork(rngs, which), np.arange(len(which)))
        totals, visits = np.zeros(len(owners)), np.zeros(len(owners))
        logits, values = roots.log_policy.astype(np.float64), roots.values
        open_moves = logits > np.maximum.reduceat(logits, firsts)[owners] - self.cutoff
        rounds = max(1, math.ceil(math.log2(self.considered)))
        for left in (math.ceil(self.considered / 2**done) for done in range(rounds)):
            ranks = np.argsort(np.lexsort((-logits, ~open_moves, owners))) - firsts[owners]
            open_moves &= ranks < left
            moves = np.flatnonzero(open_moves & (np.bincount(owners, open_moves) > 1)[owners])
            deals = max(1, self.simulations // (rounds * left))
            parts = owners[moves] * left * deals // _AT_ONCE
            for part in (moves[parts == number] for number in np.unique(parts)):
                totals[part] += self._play(games, owners[part], roots.actions[part], deals, evaluate)
            visits[moves] += deals
            means, weights = totals / np.maximum(visits, 1), (visits > 0) * np.exp(roots.log_policy)
            mass = np.bincount(owners, weights)
            values = np.where(mass > 0, np.bincount(owners, weights * means) / (mass + 1e-30), roots.values)
            logits = roots.log_policy + self.scale * (visits > 0) * (means - values[owners])
        logits -= np.logaddexp.reduceat(logits, firsts)[owners]
        improved = roots._replace(log_policy=logits.astype(np.float32), values=values.astype(np.float32))
        finalists = improved._replace(log_policy=np.where(open_moves, improved.log_policy, np.float32(-np.inf)))
        return sample(finalists, which, rngs, self.noise), improved

    def _play(self, games: Imagined, roots: Array, actions: Array, deals: int, evaluate: Evaluator) -> Array:
        """For each of some roots' actions, the sum of its rollouts' values."""
        game, (distinct, places) = games.game, np.unique(roots, return_inverse=True)
        dealt = games.copies(np.repeat(distinct, deals))
        every = np.arange(len(dealt.states))
        game.kernel(kernels.determinize)(game.boards, dealt.states, every, dealt.rngs)
        dealt.states["rng"] = fork(dealt.rngs, every)
        played = dealt.copies((places[:, None] * deals + np.arange(deals)).ravel(), alike=True)
        seats, rows = played.states["player"].copy(), np.arange(len(played.states))
        game.play(played.states, rows, np.repeat(actions, deals))
        totals, valued = np.zeros(len(rows)), np.zeros(len(rows))
        while len(rows := played.running(rows[valued[rows] < self.depth])):
            output = evaluate(played.states, rows, played.roots[rows])
            counts = (not self.modelled) | ((played.states["player"][rows] - seats[rows]) % game.num_teams == 0)
            totals[rows] += counts * played.for_seats(rows, output.values, seats[rows])
            valued[rows] += counts
            played.move(rows, output, self.temperature)
        totals += (self.depth - valued) * played.returns(seats, self.margin)
        sums: Array = totals.reshape(-1, deals).sum(axis=1) / self.depth
        return sums
