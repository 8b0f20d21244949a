"""Every way that Fungal Feud's cards can fall. Exact exploitability takes a draw whole, and OpenSpiel card by card."""

import json
import math
import random
import re
from collections.abc import Mapping, Sequence

import numpy as np

from fungal_env import deck
from petri.compiled.record import Array
from petri.core import chance
from petri.core.game import Game
from petri.core.rules import RUNNING
from petri.core.view import Channel
from petri.exact.enumerator import Outcomes, check_positions, fan_out

_HAND = re.compile(r" holds (\[.*?\])")
_MOVE = re.compile(r" (\d+)(?: discards (\[.*?\]))?")
_BOARD = re.compile(r"board=(\d+);")
"""These three read what `Chance.fall` and `Chance.move` tell a seat."""
_BEFORE_THE_BOARD = -1
"""As a state's `steps`."""


class Deals:
    """A `petri.exact.enumerator.Enumerator`. A seat sees each action, the cards that it discards, and its own hand."""

    def __init__(self, game: Game) -> None:
        self._game, self._board = game, game.boards[0]
        self._kinds = int(self._board["kinds"])

    def openings(self) -> Outcomes:
        boards = np.arange(len(self._game.boards))
        states, chances = deck.undealt(self._game).repeat(len(boards)), np.full(len(boards), 1 / len(boards))
        if deck.draws_boards(self._game):
            states["board_index"] = boards
        for seat in range(2):
            seats, cards = np.full(len(states), seat), np.full(len(states), self._board["hand_size"])
            rows, states, odds = self._deal(states, seats, cards)
            chances, boards = chances[rows] * odds, boards[rows]
        seen = np.concatenate([boards[:, None, None].repeat(2, axis=1), states["hands"][..., : self._kinds]], axis=2)
        return Outcomes(np.zeros(len(states), np.int64), states, chances, seen)

    def outcomes(self, states: Array, actions: Array) -> Outcomes:
        movers, spent = states["player"].copy(), deck.take_turns(self._game, states, actions)
        wanted = spent.sum(axis=1) * (states["status"] == RUNNING)
        # A pile that runs out is drawn whole, and chance decides only what comes from the reshuffled discards.
        certain = states["pile"] * (states["pile_size"] < wanted)[:, None]
        deck.deal(self._game, states, movers, certain)
        rows, states, chances = self._deal(states, movers, wanted - certain.sum(axis=1))

        public = np.column_stack([actions, spent[:, : self._kinds]])[rows, None].repeat(2, axis=1)
        return Outcomes(rows, states, chances, np.concatenate([public, states["hands"][..., : self._kinds]], axis=2))

    def careful(self, masks: Array) -> Array:
        weights = masks.astype(np.float64)
        weights[:, -1] = ~masks[:, :-1].any(axis=1)
        probabilities: Array = weights / weights.sum(axis=1, keepdims=True)
        return probabilities

    def _deal(self, states: Array, seats: Array, cards: Array) -> tuple[Array, Array, Array]:
        """Give a seat of each game some cards, in every way."""
        rows, drawn, chances = _draws(deck.next_pile(states)[:, : self._kinds].astype(np.int64), cards)
        dealt = states[rows]
        deck.deal(self._game, dealt, seats[rows], drawn)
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


class Chance(chance.Chance):
    """The cards fall one at a time: an outcome is a kind, and goes to the first seat whose hand is short.

    A seat sees each action, the cards that a redraw discards, and its own hand once that is full. If there are several
    boards, the first outcome draws one, and those are numbered after the kinds.
    """

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        board = game.boards[0]
        self._cells, self._hand_size = int(board["cells"]), int(board["hand_size"])
        self._kinds, self._boards = int(board["kinds"]), len(game.boards) * deck.draws_boards(game)
        self.outcomes, self.most_moves = self._kinds + self._boards, int(board["max_turns"])
        self.most_events = (2 + self.most_moves) * self._hand_size + bool(self._boards)
        self._names: list[str] = [card["name"] for card in game.parameters()["cards"]]

    def start(self) -> Array:
        states = deck.undealt(self.game)
        states["steps"] = _BEFORE_THE_BOARD if self._boards else 0
        return states

    def odds(self, states: Array) -> dict[int, float]:
        if states["steps"][0] == _BEFORE_THE_BOARD:
            return dict.fromkeys(range(self._kinds, self.outcomes), 1 / self._boards)
        if self._drawer(states) is None:
            return {}
        cards = deck.next_pile(states)[0, : self._kinds].tolist()
        size = sum(cards)
        return {kind: copies / size for kind, copies in enumerate(cards) if copies}

    def fall(self, states: Array, outcome: int) -> Sequence[str]:
        if (board := outcome - self._kinds) >= 0:
            states["steps"], states["board_index"] = 0, board
            return [f"board={board};"] * 2
        seat = self._drawer(states)
        deck.deal(self.game, states, np.array([seat]), np.arange(self._kinds)[None] == outcome)
        hand = _listed(states["hands"][0, seat])
        return [f" holds {hand}" if other == seat and len(hand) == self._hand_size else "" for other in range(2)]

    def outcome_name(self, outcome: int) -> str:
        return f"draw {self._names[outcome]}" if outcome < self._kinds else f"board {outcome - self._kinds}"

    def move(self, states: Array, action: int) -> Sequence[str]:
        (spent,) = deck.take_turns(self.game, states, np.array([action]))
        return [f" {action}" if action < self._kinds * self._cells else f" {action} discards {_listed(spent)}"] * 2

    def resample(self, history: Sequence[int], seat: int, generator: random.Random) -> Sequence[int]:
        """Deal the opponent's draws anew. Each card that it showed goes to a draw that it then held, and the draws
        left over come evenly from the cards that the seat has not seen.

        When the pile runs out, those are exactly the opponent's hand, so from then on the seat knows them.
        """
        states, opponent, dealt = self.start(), 1 - seat, list(history)
        known = np.zeros_like(states["pile"][0])
        unnamed: list[int] = []  # The places in the history of the rest of the opponent's hand.

        def name(kinds: list[int]) -> None:
            for kind in kinds:
                dealt[unnamed.pop(generator.randrange(len(unnamed)))] = kind

        def name_the_rest() -> None:
            name(generator.sample(_listed(states["hands"][0, opponent] - known + states["pile"][0]), len(unnamed)))

        for place, action in enumerate(history):
            if (drawer := self._drawer(states)) is None:
                mover, (spent,) = states["player"][0], deck.take_turns(self.game, states, np.array([action]))
                if mover == opponent:
                    name(_listed(np.maximum(spent - known, 0)))
                    known = np.maximum(known - spent, 0)
                continue
            if not states["pile_size"][0]:
                name_the_rest()
                known = states["hands"][0, opponent].copy()
            if drawer == opponent and action < self._kinds:
                unnamed.append(place)
            self.fall(states, action)
        name_the_rest()
        return dealt

    def is_private(self, channel: Channel) -> bool:
        return channel.name.startswith("hand_")

    def recall_shapes(self) -> dict[str, tuple[int, ...]]:
        """`hands` has the copies of each kind in each hand that the seat has held, the latest first.

        For each turn, `cards` has the copies played or discarded, and `cells` marks the action's cell, if it has one.
        """
        turns, kinds = self.most_moves, self._kinds
        board = {"board": (self._boards,)} if self._boards else {}
        return {"hands": (1 + turns // 2, kinds), "cards": (turns, kinds), "cells": (turns, self._cells), **board}

    def write_recall(self, node: chance.Node, seat: int, pieces: Mapping[str, Array]) -> None:
        known = node.known[seat]
        for board in _BOARD.findall(known):
            pieces["board"][int(board)] = 1
        for age, hand in enumerate(reversed(_HAND.findall(known))):
            for kind in json.loads(hand):
                pieces["hands"][age, kind] += 1
        for turn, (action, discards) in enumerate(_MOVE.findall(_HAND.sub("", known))):
            if discards:
                for kind in json.loads(discards):
                    pieces["cards"][turn, kind] += 1
            else:
                kind, cell = divmod(int(action), self._cells)
                pieces["cards"][turn, kind] = pieces["cells"][turn, cell] = 1

    def _drawer(self, states: Array) -> int | None:
        first, second = states["hands"][0].sum(axis=1).tolist()
        return 0 if first < self._hand_size else 1 if second < self._hand_size else None


def _listed(copies: Array) -> list[int]:
    """A kind for each card."""
    kinds: list[int] = np.arange(len(copies)).repeat(copies).tolist()
    return kinds
