"""Search for long turns: the network and the planner propose whole turns, and the network's value judges them."""

from dataclasses import dataclass

import numpy as np

from petri.compiled.record import Array, dtype_of
from petri.core.game import Game
from petri.core.rules import MAX_TURN_STEPS
from petri.search.network import Evaluator, Imagined, NetworkOutput
from petri.search.planning import Turn, begin_turns, efforts, planned_turns, position_keys

_AT_ONCE = 1024
"""Proposals. More would only take memory."""
_PLANNERS_SAMPLES = 8
"""For each turn that the planner is to propose."""


@dataclass(frozen=True)
class WholeTurns:
    simulations: int
    """The network proposes so many turns, and the planner half as many."""
    noise: float = 1.0
    """The temperature of the network's first proposal, which stands where nothing is at stake."""
    margin: tuple[float, float] = (0.0, 1.0)
    depth: int = 2
    """The most turns to look ahead. The best quarter of the proposals are answered, by half as many."""

    def search(self, game: Game, states: Array, which: Array, rngs: Array, evaluate: Evaluator) -> Array:
        """The best `Turn` in each of `states[which]`, with its value. Row `i` of `rngs` serves `which[i]`."""
        games = Imagined(game, states[which], rngs, np.arange(len(which)))
        return self._best(games, self.simulations, self.depth if game.num_teams == 2 else 0, evaluate)

    def _best(self, games: Imagined, samples: int, depth: int, evaluate: Evaluator) -> Array:
        count = len(games.states)
        if count > 1 and count * samples > _AT_ONCE:
            halves = (games.copies(half, alike=True) for half in np.array_split(np.arange(count), 2))
            return np.concatenate([self._best(half, samples, depth, evaluate) for half in halves])
        shares, depths = efforts(games.game, games.states)
        owners, turns, after = self._propose(games, np.where(shares > 0, samples, 1), evaluate)
        seats = games.states["player"][owners]
        turns["value"] = self._values(after, seats, evaluate)
        order = np.lexsort((-turns["value"], owners))
        if depth and depths.any():
            ranks = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
            order = order[ranks < max(2, samples // 4)]
            has_a_choice = (depths > 0) & (np.bincount(owners, minlength=count) > 1)
            if len(rows := after.running(order[has_a_choice[owners[order]]])):
                replies = self._best(after.copies(rows), max(2, samples // 2), depth - 1, evaluate)
                turns["value"][rows] = (
                    turns["value"][rows] + 2 * after.for_seats(rows, replies["value"], seats[rows])
                ) / 3
            order = order[np.lexsort((-turns["value"][order], owners[order]))]
        best: Array = turns[order[np.searchsorted(owners[order], np.arange(count))]]
        return best

    def _propose(self, games: Imagined, samples: Array, evaluate: Evaluator) -> tuple[Array, Array, Imagined]:
        """Turns that end in different positions: the row of `games` that each is for, the turn, and its result."""
        game, owners = games.game, np.repeat(np.arange(len(samples)), samples)
        turns, after = np.zeros(len(owners), dtype_of(Turn)), games.copies(owners)
        rows, first = np.arange(len(owners)), np.diff(owners, prepend=-1) > 0
        for step in range(MAX_TURN_STEPS):
            output = _evaluate_once(after, rows, evaluate)
            if self.noise != 1:
                sharpness = np.where(first[rows], 1 / max(self.noise, 1e-6), 1).astype(np.float32)
                output = output._replace(log_policy=output.log_policy * np.repeat(sharpness, np.diff(output.starts)))
            turns["actions"][rows, step], turns["length"][rows] = after.move(rows, output), step + 1
            if not len(rows := rows[~begin_turns(game, after.states, rows)]):
                break

        if most := int(samples.max()) // 2:
            asked = np.flatnonzero(samples > 1)
            rngs, tries = games.copies(asked).rngs, _PLANNERS_SAMPLES * most
            found, counts = planned_turns(game, games.states, asked, rngs, tries, most, look_ahead=False)
            planned, theirs = found[np.arange(most) < counts[:, None]], np.repeat(asked, counts)
            owners, turns = np.concatenate([owners, theirs]), np.concatenate([turns, planned])
        after, lengths = games.copies(owners), turns["length"]
        actions = turns["actions"][np.arange(MAX_TURN_STEPS) < lengths[:, None]].astype(np.int64)
        game.play(after.states, np.repeat(np.arange(len(turns)), lengths), actions)
        keys = position_keys(game, after.states, np.arange(len(turns)))
        kept = np.sort(np.unique(keys + owners.astype(np.uint64), return_index=True)[1])
        return owners[kept], turns[kept], after.copies(kept, alike=True)

    def _values(self, after: Imagined, seats: Array, evaluate: Evaluator) -> Array:
        """With three sides or more, one's value says little of another's, so the network first plays round to ours."""
        values, teams, rows = np.zeros(len(seats)), after.game.num_teams, np.arange(len(seats))
        steps_left = teams * MAX_TURN_STEPS // 8  # A side that can no longer act never gets its turn.
        while len(rows := after.running(rows)):
            output = evaluate(after.states, rows, after.roots[rows])
            judged = (teams == 2) | ((after.states["player"][rows] - seats[rows]) % teams == 0)
            judged |= (steps_left := steps_left - 1) == 0
            values[rows[judged]] = after.for_seats(rows, output.values, seats[rows])[judged]
            rows = rows[~judged]
            after.move(rows, output.take(np.flatnonzero(~judged)))
        return values + after.returns(seats, self.margin)


def _evaluate_once(games: Imagined, rows: Array, evaluate: Evaluator) -> NetworkOutput:
    """Most proposals begin alike, and the network is asked about each position only once."""
    keys = position_keys(games.game, games.states, rows) + games.roots[rows].astype(np.uint64)
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return evaluate(games.states, rows[firsts], games.roots[rows[firsts]]).take(places)
