"""Every way that Fungal Feud's cards can fall. The engine makes each move; only the cards that it drew are replaced."""

import math

import numpy as np

from fungal_env import engine
from petri.bitset import add, assign, empty
from petri.exact.enumerator import Outcomes, check_positions, fan_out
from petri.game import Game
from petri.jit import bind, jit
from petri.memory import clear
from petri.record import Array
from petri.rules import RUNNING


class Deals:
    """A `petri.exact.enumerator.Enumerator`. A seat sees each action, the cards that it discards, and its own hand."""

    def __init__(self, game: Game) -> None:
        self._game, self._board = game, game.boards[0]
        self._kinds = int(self._board["kinds"])

    def openings(self) -> Outcomes:
        states, chances = self._game.start([0]), np.ones(1)
        states["pile"] += states["hands"].sum(axis=1, dtype=np.int8)
        states["hands"] = 0
        for seat in range(2):
            seats, cards = np.full(len(states), seat), np.full(len(states), self._board["hand_size"])
            rows, states, odds = self._deal(states, seats, cards)
            chances = chances[rows] * odds
        return Outcomes(np.zeros(len(states), np.int64), states, chances, states["hands"][..., : self._kinds])

    def outcomes(self, states: Array, actions: Array) -> Outcomes:
        games, movers = np.arange(len(states)), states["player"].copy()
        hands, kinds = states["hands"][games, movers], actions // self._board["cells"]
        played = np.arange(hands.shape[1]) == kinds[:, None]
        spent = np.where((kinds == self._kinds)[:, None], hands, played)
        # A pile that runs out is drawn whole, and chance decides only what comes from the reshuffled discards.
        runs_out = states["pile_size"] < spent.sum(axis=1)
        certain = hands - spent + states["pile"] * runs_out[:, None]

        self._game.play(states, games, actions)
        by_chance = (states["hands"][games, movers] - certain) * (states["status"] == RUNNING)[:, None]
        states["hands"][games, movers] -= by_chance
        states["pile"] += by_chance
        rows, states, chances = self._deal(states, movers, by_chance.sum(axis=1))

        public = np.column_stack([actions, spent[:, : self._kinds]])[rows, None].repeat(2, axis=1)
        return Outcomes(rows, states, chances, np.concatenate([public, states["hands"][..., : self._kinds]], axis=2))

    def careful(self, masks: Array) -> Array:
        weights = masks.astype(np.float64)
        weights[:, -1] = ~masks[:, :-1].any(axis=1)
        probabilities: Array = weights / weights.sum(axis=1, keepdims=True)
        return probabilities

    def _deal(self, states: Array, seats: Array, cards: Array) -> tuple[Array, Array, Array]:
        """Give a seat of each game some cards from the pile, in every way. `pile_size` already leaves them out."""
        rows, drawn, chances = _draws(states["pile"][:, : self._kinds].astype(np.int64), cards)
        dealt = states[rows]
        dealt["pile"][:, : self._kinds] -= drawn
        dealt["hands"][np.arange(len(rows)), seats[rows], : self._kinds] += drawn
        dealt["rng"] = 0
        bind(_settle)(self._game.boards, dealt)
        return rows, dealt, chances


def _draws(piles: Array, cards: Array) -> tuple[Array, Array, Array]:
    """Every hand of `cards[i]` cards from `piles[i]`: its `i`, its copies of each kind, and its probability."""
    sizes = piles.sum(axis=1)
    log_factorial = np.array([math.lgamma(number + 1) for number in range(sizes.max() + 1)])

    def log_choose(among: Array, taken: Array) -> Array:
        ways: Array = log_factorial[among] - log_factorial[taken] - log_factorial[among - taken]
        return ways

    rows, drawn = np.arange(len(piles)), np.zeros(piles.shape, np.int8)
    for kind in range(piles.shape[1]):
        wanted, later = cards[rows] - drawn.sum(axis=1), piles[:, kind + 1 :].sum(axis=1)[rows]
        fewest = np.maximum(wanted - later, 0)
        choices = np.minimum(wanted, piles[rows, kind]) - fewest + 1
        check_positions(int(choices.sum()))
        copies, more = fan_out(choices)
        rows, drawn = rows[copies], drawn[copies]
        drawn[:, kind] = fewest[copies] + more
    return rows, drawn, np.exp(log_choose(piles[rows], drawn).sum(axis=1) - log_choose(sizes, cards)[rows])


@jit
def _settle(boards: Array, states: Array) -> None:
    """Work out again all that follows from the hands."""
    board = boards[0]
    for game in range(len(states)):
        state = states[game]
        clear(state.holds[0])
        clear(state.holds[1])
        for kind in range(board.kinds):
            assign(state.playable[kind], empty(state.withered))
            for seat in range(2):
                if state.hands[seat, kind]:
                    add(state.holds[seat], kind)
        engine.offer_cards(board, state)
