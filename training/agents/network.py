"""A network as an agent, alone or with search."""

import dataclasses
from typing import Any

import numpy as np

from petri.agents.base import Agent
from petri.compiled.record import Array
from petri.core import determinization
from petri.core.game import Game
from petri.errors import InvalidInputError
from petri.search.gumbel import Evaluation, Gumbel

from ..networks.encoder import Encoder, History
from ..networks.inputs import Inputs
from ..networks.policy import Policy, sample
from ..networks.ragged import owners


class Mind:
    """A policy at one table of games: how it reads them, and what it remembers of them."""

    def __init__(self, policy: Policy, game: Game, history: History | None = None) -> None:
        self.policy, self.game = policy, game
        self.encode = Encoder(game, policy.config)
        self.history = history or History(policy.config.stack)

    def look(self, states: Array, which: Array) -> tuple[Inputs, Evaluation]:
        inputs = self.history.remember(self.encode(states, which), self.game, states, which)
        return inputs, self.policy.evaluate(inputs)

    def without_peeking(
        self, inputs: Inputs, judged: Evaluation, states: Array, which: Array, rngs: Array
    ) -> Evaluation:
        """What `look` judged, under a new deal if there is a critic: it sees everything, which no player may."""
        if self.policy.critic is None:
            return judged
        dealt = states[which]
        self.game.kernel(determinization.resample)(self.game.boards, dealt, which, rngs)
        return self.policy.evaluate(dataclasses.replace(inputs, state=self.encode(dealt, np.arange(len(which))).state))

    def decide(
        self, states: Array, which: Array, rngs: Array, search: Gumbel | None, temperature: float = 1.0
    ) -> tuple[Inputs, Evaluation, Array]:
        """What it saw, what it made of that, and its choice among each position's moves."""
        inputs, judged = self.look(states, which)
        if search is None:
            return inputs, judged, sample(judged, which, rngs, temperature)
        judged = self.without_peeking(inputs, judged, states, which, rngs)

        def evaluate(leaves: Array, rows: Array) -> Evaluation:
            return self.policy.evaluate(self.history.recall(self.encode(leaves, rows), which[rows], inputs.seats[rows]))

        choices, judged = search.search(self.game, states, which, rngs, judged, evaluate)
        return inputs, judged, choices


class NetworkAgent(Agent):
    """Samples its moves from a policy, or from a search that the policy guides.

    `trained_for` lists the parameters of the setups that it has learnt, of the game `game_name`.
    """

    def __init__(
        self,
        name: str,
        policy: Policy,
        game_name: str,
        trained_for: list[dict[str, Any]],
        *,
        search: Gumbel | None = None,
        temperature: float = 1.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(name, seed)
        self.policy, self.game_name, self.trained_for = policy, game_name, trained_for
        self.search, self.temperature = search, temperature
        self.remembers = policy.config.stack > 1
        self._minds: dict[Game, Mind] = {}

    def check(self, game: Game) -> None:
        if game in self._minds:
            return
        if game.name != self.game_name:
            raise InvalidInputError(f"{self.name} was trained for {self.game_name}, so it cannot play {game.name}")
        given = game.parameters()
        if given not in self.trained_for:
            nearest = min(self.trained_for, key=lambda known: sum(known.get(key) != given[key] for key in given))
            raise InvalidInputError(
                f"{self.name} was trained for another variant of {game.name}: {differences(nearest, given)}"
            )

    def mind(self, game: Game) -> Mind:
        if game not in self._minds:
            self.check(game)
            self._minds = dict(list(self._minds.items())[-7:]) | {game: Mind(self.policy, game)}
        return self._minds[game]

    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        _, judged, choices = self.mind(game).decide(states, which, rngs, self.search, self.temperature)
        moves: Array = judged.actions[judged.starts[:-1] + choices]
        return moves

    def probabilities(self, game: Game, states: Array, which: Array) -> Array | None:
        if self.search is not None:
            return None
        judged = self.mind(game).look(states, which)[1]
        rows = owners(np.diff(judged.starts))
        below_best = judged.log_policy - np.maximum.reduceat(judged.log_policy, judged.starts[:-1])[rows]
        weights = np.zeros((len(which), game.num_actions))
        if self.temperature:
            weights[rows, judged.actions] = np.exp(below_best / self.temperature)
        else:  # Of equally likely moves, `sample` takes the first.
            tops = np.flatnonzero(below_best == 0)
            weights[np.arange(len(which)), judged.actions[tops[np.searchsorted(tops, judged.starts[:-1])]]] = 1
        probabilities: Array = weights / weights.sum(axis=1, keepdims=True)
        return probabilities

    def values(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        """The network's own, without search."""
        mind = self.mind(game)
        return mind.without_peeking(*mind.look(states, which), states, which, rngs).values


def differences(known: dict[str, Any], given: dict[str, Any]) -> str:
    def describe(key: str) -> str:
        there, here = str(known.get(key)), str(given[key])
        return f"{key} differ" if len(there + here) > 60 else f"{key} is {there} there and {here} here"

    return "; ".join(describe(key) for key in given if known.get(key) != given[key])
