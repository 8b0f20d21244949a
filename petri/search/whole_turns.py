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
_MOST_ANSWERED = 8
_PLAYOUT_TURNS = 4
_WORTH_PLAYOUTS = 0.5
"""The least share of the game's `effort`."""


@dataclass(frozen=True)
class WholeTurns:
    simulations: int
    """The network proposes so many turns, and the planner half as many."""
    noise: float = 1.0
    """The temperature of the network's first proposal, which stands where nothing is at stake."""
    margin: tuple[float, float] = (0.0, 1.0)
    depth: int = 2
    """The most turns to look ahead. The best quarter of the proposals are answered by half as many, up to a limit."""
    modelled: bool = False
    """Whether the evaluator's policy for the other side is that side's own. Its turns are then sampled in playouts, and
    not searched, and only the searcher's own positions are valued."""

    def search(self, game: Game, states: Array, which: Array, rngs: Array, evaluate: Evaluator) -> Array:
        """The best `Turn` in each of `states[which]`, with its value. Row `i` of `rngs` serves `which[i]`."""
        games = Imagined(game, states[which], rngs, np.arange(len(which)))
        answers = game.num_teams == 2 and not self.modelled
        return self._best(games, self.simulations, self.depth if answers else 0, evaluate)

    def _best(self, games: Imagined, samples: int, depth: int, evaluate: Evaluator) -> Array:
        count = len(games.states)
        if count > 1 and count * samples > _AT_ONCE:
            halves = (games.copies(half, alike=True) for half in np.array_split(np.arange(count), 2))
            return np.concatenate([self._best(half, samples, depth, evaluate) for half in halves])
        shares, depths = efforts(games.game, games.states)
        owners, turns, after = self._propose(games, np.where(shares > 0, samples, 1), evaluate)
        seats = games.states["player"][owners]
        turns["value"] = self._values(after, seats, evaluate)
        values, kept, trust = turns["value"], max(2, samples // 4), 1
        order = _leaders(np.arange(len(turns)), owners, values, kept)
        has_a_choice = np.bincount(owners, minlength=count) > 1
        if self.modelled or (depth and kept > _MOST_ANSWERED):
            # More answers only make the search gloomier, so playouts thin the field first.
            played = (has_a_choice & (shares >= _WORTH_PLAYOUTS))[owners]
            order, trust = self._halve(after, order, kept, owners, seats, values, played, evaluate), 2
        if depth and len(rows := after.running(order[(has_a_choice & (depths > 0))[owners[order]]])):
            answers = min(max(2, samples // 2), 2 * _MOST_ANSWERED)
            replies = self._best(after.copies(rows), answers, depth - 1, evaluate)
            answered = after.for_seats(rows, replies["value"], seats[rows])
            values[rows] = (trust * values[rows] + 2 * answered) / (trust + 2)
        best: Array = turns[_leaders(order, owners, values, 1)]
        return best

    def _halve(
        self,
        after: Imagined,
        order: Array,
        kept: int,
        owners: Array,
        seats: Array,
        values: Array,
        played: Array,
        evaluate: Evaluator,
    ) -> Array:
        """Sequential halving of the `kept` leaders in `order`. Playouts are averaged into `values` where `played`."""
        plays, weight = 4, 2
        while kept > (1 if self.modelled else _MOST_ANSWERED // 2):
            rows = after.running(order[played[order]])
            found = self._play_on(after, np.repeat(rows, plays), np.repeat(seats[rows], plays), evaluate)
            values[rows] = (weight * values[rows] + found.reshape(-1, plays).sum(1)) / (weight + plays)
            kept, plays, weight = kept // 2, 2 * plays, weight + plays
            order = _leaders(order, owners, values, kept)
        return order

    def _play_on(self, after: Imagined, rows: Array, seats: Array, evaluate: Evaluator) -> Array:
        """For each of the rows, its value to a seat when the network has played a few more turns on both sides."""
        values = np.empty(len(rows))
        for start in range(0, len(rows), _AT_ONCE):
            games = after.copies(rows[part := slice(start, start + _AT_ONCE)])
            going, turns_left = np.arange(len(games.states)), np.full(len(games.states), _PLAYOUT_TURNS)
            while len(going):
                games.move(going, _evaluate_once(games, going, evaluate))
                going = games.running(going)
                turns_left[going] -= begin_turns(games.game, games.states, going)
                going = going[turns_left[going] > 0]
            values[part] = self._values(games, seats[part], evaluate)
        return values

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
            judged = (teams == 2 and not self.modelled) | ((after.states["player"][rows] - seats[rows]) % teams == 0)
            judged |= (steps_left := steps_left - 1) == 0
            values[rows[judged]] = after.for_seats(rows, output.values, seats[rows])[judged]
            rows = rows[~judged]
            after.move(rows, output.take(np.flatnonzero(~judged)))
        return values + after.returns(seats, self.margin)


def _leaders(rows: Array, owners: Array, values: Array, most: int) -> Array:
    """Of some rows, each owner's best, by owner and then by value."""
    order = rows[np.lexsort((-values[rows], owners[rows]))]
    leaders: Array = order[np.arange(len(order)) - np.searchsorted(owners[order], owners[order]) < most]
    return leaders


def _evaluate_once(games: Imagined, rows: Array, evaluate: Evaluator) -> NetworkOutput:
    """Most proposals begin alike, and the network is asked about each position only once."""
    keys = position_keys(games.game, games.states, rows) + games.roots[rows].astype(np.uint64)
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return evaluate(games.states, rows[firsts], games.roots[rows[firsts]]).take(places)
