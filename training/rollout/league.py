"""The league: whom the learner plays besides itself."""

import copy

import numpy as np

from petri.agents.base import Agent
from petri.compiled.record import Array

from .. import config
from ..networks.policy import Policy

SELF = -1
_MEMORY = 0.01
"""How much one game moves the learner's running score against an opponent."""


class League:
    """Opponents are numbered: the fixed agents, then the past checkpoints that it keeps."""

    def __init__(self, settings: config.League, fixed: list[Agent], policy: Policy) -> None:
        self.settings, self.fixed = settings, fixed
        self.past = [copy.deepcopy(policy).requires_grad_(False).eval() for _ in range(settings.past)]
        self.scores = np.full(len(fixed) + settings.past, 0.5)
        self.snapshots = 0

    def draw(self, count: int, generator: np.random.Generator) -> Array:
        """An opponent, or SELF, for each of some new games. The worse the learner does against one, the likelier."""
        present = len(self.fixed) + min(self.snapshots, len(self.past))
        if not present:
            return np.full(count, SELF)
        weights = (1.05 - self.scores[:present]) ** self.settings.focus
        opponents = generator.choice(present, count, p=weights / weights.sum())
        return np.where(generator.random(count) < self.settings.self_play, SELF, opponents)

    def record(self, opponents: Array, rewards: Array) -> None:
        """Note the learner's rewards in finished games."""
        for opponent, reward in zip(opponents.tolist(), rewards.tolist(), strict=True):
            if opponent != SELF:
                self.scores[opponent] += _MEMORY * ((reward + 1) / 2 - self.scores[opponent])

    def snapshot(self, policy: Policy) -> None:
        """Keep the learner's present weights, in place of the past checkpoint that it beats most surely."""
        if self.past:
            scores = self.scores[len(self.fixed) :]
            slot = self.snapshots if self.snapshots < len(self.past) else int(scores.argmax())
            self.past[slot].load_state_dict(policy.state_dict())
            scores[slot] = 0.5
            self.snapshots += 1
