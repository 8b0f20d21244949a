"""The pool of opponents: whom the learner plays besides itself."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from petri.agents.base import Agent
from petri.compiled.record import Array
from petri.errors import InvalidInputError

from ..agents.network import NetworkAgent, frozen
from ..checkpoint import checked
from ..config import League
from ..networks.policy import Policy

SELF = -1
"""As an opponent's number: the learner."""
_MEMORY = 0.01
"""How much one game moves the learner's running score against an opponent."""


class OpponentPool:
    """Fixed agents and snapshots of the learner, drawn by prioritised fictitious self-play.

    Each has a number for good. A snapshot that loses its place plays its games to their end before it is dropped.
    """

    def __init__(self, league: League, fixed: list[Agent], learner: NetworkAgent) -> None:
        self._league, self._learner = league, learner
        self.agents = dict(enumerate(fixed))
        self.places = list(self.agents)
        """The numbers of those that new games are drawn from: the fixed agents, then the snapshots."""
        self.scores = np.full(len(fixed) + league.past, 0.5)
        """The learner's, against each place."""
        self._fixed, self._snapshots, self._steps = len(fixed), 0, 0

    @property
    def has_past(self) -> bool:
        return self._league.past > 0

    def draw(self, count: int, generator: np.random.Generator) -> Array:
        """An opponent, or SELF, for each of some new games. The worse the learner does against one, the likelier."""
        if not self.places:
            return np.full(count, SELF)
        weights = (1.05 - self.scores[: len(self.places)]) ** self._league.focus
        opponents = np.array(self.places)[generator.choice(len(self.places), count, p=weights / weights.sum())]
        return np.where(generator.random(count) < self._league.self_play, SELF, opponents)

    def record(self, opponents: Array, rewards: Array) -> None:
        """Note the learner's rewards in finished games."""
        for opponent, reward in zip(opponents.tolist(), rewards.tolist(), strict=True):
            if opponent in self.places:
                place = self.places.index(opponent)
                self.scores[place] += _MEMORY * ((reward + 1) / 2 - self.scores[place])

    def refresh(self, steps: int, playing: Array) -> None:
        """Between rollouts: take a snapshot if one is due, and drop those that have no place and are not `playing`."""
        every = self._league.snapshot_every
        if self._league.past and steps // every > self._steps // every:
            self.snapshot()
        self._steps, needed = steps, {*self.places, *playing.tolist()}
        self.agents = {number: agent for number, agent in self.agents.items() if number in needed}

    def snapshot(self, policy: Policy | None = None) -> None:
        """Keep the learner's weights, or another policy's, in place of the snapshot that it beats most surely."""
        number, place = self._fixed + self._snapshots, len(self.places)
        if place == len(self.scores):
            place = self._fixed + int(self.scores[self._fixed :].argmax())
        self.agents[number], self.places[place : place + 1], self.scores[place] = self._frozen(policy), [number], 0.5
        self._snapshots += 1

    def _frozen(self, policy: Policy | None = None) -> NetworkAgent:
        policy = frozen(self._learner.policy if policy is None else policy)
        return NetworkAgent(
            "a snapshot", policy, self._learner.trained_for, temperature=self._learner.temperature, seed=0
        )

    def state_dict(self) -> dict[str, Any]:
        snapshots = {number: agent for number, agent in self.agents.items() if number >= self._fixed}
        return {
            "fixed": list(self._league.opponents),
            "weights": {
                n: agent.policy.state_dict() for n, agent in snapshots.items() if isinstance(agent, NetworkAgent)
            },
            "places": self.places,
            "scores": self.scores,
            "snapshots": self._snapshots,
            "steps": self._steps,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if (begun := state.get("fixed")) not in (None, list(self._league.opponents)):
            raise InvalidInputError(f"the run was begun with league.opponents {begun}; put them back, in that order")
        self.scores = checked(state, "scores", np.float64, self.scores.shape, 0, 1)
        self._snapshots, self._steps, self.places = int(state["snapshots"]), int(state["steps"]), list(state["places"])
        for number, weights in state["weights"].items():
            self.agents[number] = snapshot = self._frozen()
            snapshot.policy.load_state_dict(weights)
        if not self._fixed <= len(self.places) <= len(self.scores) or not self.agents.keys() >= set(self.places):
            raise ValueError("the league lacks an opponent")
