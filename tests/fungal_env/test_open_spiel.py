"""NashConv against OpenSpiel's, on a game with explicit chance nodes that is built on the reference."""

import copy

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import exploitability as open_spiel

from fungal_env.game import Fungal
from fungal_env.reference import Reference
from petri.agents import Agent
from petri.exact.exploitability import exploitability


class Table(Reference):
    """Leaves each draw owed until chance picks its card. A table never changes, so OpenSpiel's clones can share it."""

    def __init__(self, parameters):
        self.owed, self.seen, self.first_hands, self.next = [], ["", ""], [None, None], {}
        super().__init__(parameters, {})

    def __deepcopy__(self, memo):
        return self

    def draw(self, player, count, outcome):
        self.owed += [player] * count

    def source(self):
        return self.pile or self.discards

    def after(self, action):
        if action not in self.next:
            table = self.next[action] = copy.copy(self)
            table.next, table.events = {}, self.events.copy()
            for name in ("owed", "seen", "first_hands", "pile", "discards"):
                setattr(table, name, list(getattr(self, name)))
            table.hands, table.colours = [list(hand) for hand in self.hands], [set(cells) for cells in self.colours]
            (table.deal if self.owed else table.move)(action)
        return self.next[action]

    def deal(self, kind):
        if not self.pile:
            self.pile, self.discards = self.discards, []
        player, name = self.owed.pop(0), list(self.patterns)[kind]
        self.pile.remove(name)
        self.hands[player].append(name)
        if player not in self.owed:
            self.seen[player] += f" holds {sorted(self.hands[player])}"
            self.first_hands[player] = self.first_hands[player] or list(self.hands[player])

    def move(self, action):
        self.step(action, {})
        self.seen = [f"{seen} | {action} leaves {sorted(self.discards)}" for seen in self.seen]


class SpielState(pyspiel.State):
    def __init__(self, game):
        super().__init__(game)
        self.table = game.table

    def is_terminal(self):
        return self.table.terminated or self.table.truncated

    def current_player(self):
        if self.is_terminal():
            return pyspiel.PlayerId.TERMINAL
        return pyspiel.PlayerId.CHANCE if self.table.owed else self.table.mover

    def chance_outcomes(self):
        cards = self.table.source()
        return [
            (kind, cards.count(name) / len(cards)) for kind, name in enumerate(self.table.patterns) if name in cards
        ]

    def _legal_actions(self, player):
        return sorted(self.table.legal_actions())

    def _apply_action(self, action):
        self.table = self.table.after(action)

    def returns(self):
        return self.table.rewards()

    def information_state_string(self, player=None):
        player = self.current_player() if player is None else player
        return f"{player}{self.table.seen[player]}"


class SpielGame(pyspiel.Game):
    def __init__(self, parameters):
        self.table, kinds, Type = Table(parameters), len(parameters["cards"]), pyspiel.GameType
        kind = Type(
            short_name="fungal",
            long_name="Fungal Feud",
            dynamics=Type.Dynamics.SEQUENTIAL,
            chance_mode=Type.ChanceMode.EXPLICIT_STOCHASTIC,
            information=Type.Information.IMPERFECT_INFORMATION,
            utility=Type.Utility.ZERO_SUM,
            reward_model=Type.RewardModel.TERMINAL,
            max_num_players=2,
            min_num_players=2,
            provides_information_state_string=True,
            provides_information_state_tensor=False,
            provides_observation_string=False,
            provides_observation_tensor=False,
        )
        info = pyspiel.GameInfo(
            num_distinct_actions=kinds * len(parameters["cells"]) + 1,
            max_chance_outcomes=kinds,
            num_players=2,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=parameters["max_turns"],
        )
        super().__init__(kind, info, {})

    def new_initial_state(self):
        return SpielState(self)


def whims(legal, turn, first_hand):
    """An uneven policy, which depends on a hand that its player may no longer hold."""
    weights = [1 + (7 * action + 3 * turn + sum(map(ord, "".join(first_hand)))) % 5 for action in legal]
    return {
        action: weight**2 / sum(other**2 for other in weights) for action, weight in zip(legal, weights, strict=True)
    }


class SpielWhims(policy.Policy):
    def __init__(self, game):
        super().__init__(game, [0, 1])
        self.asked = set()

    def action_probabilities(self, state, player_id=None):
        self.asked.add(state.information_state_string())
        return whims(state.legal_actions(), state.table.turn, state.table.first_hands[state.table.mover])


class Whims(Agent):
    remembers = True

    def __init__(self):
        super().__init__("whims")
        self.first_hands = {}

    def probabilities(self, game, states, which):
        table = np.zeros((len(which), game.num_actions))
        for row, index in enumerate(which):
            position = game.position(states[index : index + 1])
            if position["turn"] < 2:
                self.first_hands[index] = position["hands"][position["to_move"]]
            odds = whims(game.legal_actions(states, index).tolist(), position["turn"], self.first_hands[index])
            table[row, list(odds)] = list(odds.values())
        return table

    def choose(self, game, states, which, rngs):
        return self.probabilities(game, states, which).argmax(axis=1)


TWO_IN_HAND = {  # A redraw takes the pile's last card, and then one of the reshuffled discards.
    "hand_size": 2,
    "max_turns": 3,
    "cards": [
        {"name": "spore", "cells": [[0, 0]], "count": 2},
        {"name": "pair_e", "cells": [[0, 0], [1, 0]], "count": 1},
        {"name": "pair_se", "cells": [[0, 0], [0, 1]], "count": 2},
    ],
}


@pytest.mark.parametrize("parameters", [{"max_turns": 4}, TWO_IN_HAND], ids=["four turns", "two in hand"])
def test_nash_conv_agrees_with_open_spiel(parameters):
    game = Fungal("tiny", **parameters)
    ours = exploitability(game, Whims())
    spiel_game = SpielGame(game.parameters())
    spiel_policy = SpielWhims(spiel_game)
    theirs = open_spiel.nash_conv(spiel_game, spiel_policy, return_only_nash_conv=False)
    assert theirs.nash_conv > 0.05
    assert ours.nash_conv == pytest.approx(theirs.nash_conv, abs=1e-12)
    assert np.subtract(ours.best_responses, ours.values) == pytest.approx(theirs.player_improvements, abs=1e-12)
    assert ours.information_states == len(spiel_policy.asked)
