"""PPO against one victim, which is handicapped for as long as the attacker would otherwise never win."""

import numpy as np

from petri.agents.base import Agent
from petri.agents.loading import load_agent
from petri.agents.mixture import fixed_draws
from petri.compiled.record import Array
from petri.core.game import Game
from petri.errors import InvalidInputError
from petri.files.schema import Natural

from ..config import Share
from ..rollout.collector import Collector
from ..rollout.openings import Openings
from .base import Context
from .ppo import PPO, PPOSettings

_HOPELESS, _HOPEFUL = 0.2, 0.35
"""The running scores below which the handicap grows, and above which it shrinks."""
_GONE_BY = 0.6
"""The share of the run after which the victim plays with no handicap, whatever the score."""


class AttackerSettings(PPOSettings):
    horizon: Natural = 0
    """The step at which most games are cut short, and valued by the network. 0 is never."""
    handicap_rate: Share = 0.04
    """How far the victim's handicap moves in an iteration. 0 is no handicap."""


class Attacker(PPO):
    """Its victim is the league's one opponent."""

    Settings = AttackerSettings
    settings: AttackerSettings
    saved = (*PPO.saved, "handicap")
    untracked = ("pool",)  # The collector saves it.

    def __init__(self, settings: AttackerSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.pool, self.handicap = self.collector.opponents, 0.0
        if len(self.pool.agents) != 1:
            raise InvalidInputError("attacker needs exactly one of league.opponents")
        self.victim = self.pool.agents[0] = _Handicapped(self.pool.agents[0])

    def new_collector(self) -> Collector:
        settings = self.settings
        openings = Openings(archived=0, perturbed=0, horizon=settings.horizon) if settings.horizon else None
        return self.context.collector(self.agent(), settings.num_envs, settings.rollout_steps, openings)

    def iterate(self) -> dict[str, float]:
        self.victim.share = self.handicap
        metrics, score = super().iterate(), float(self.pool.scores[0])
        most = 1 - self.steps / self.context.total_steps / _GONE_BY
        change = self.settings.handicap_rate * ((score < _HOPELESS) - (score > _HOPEFUL))
        self.handicap = max(0.0, min(most, self.handicap + change))
        return metrics | {"handicap": self.victim.share, "running_score": score}


class _Handicapped(Agent):
    """`careful` makes a share of its moves."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.name, 0)
        self._agent, self._careful, self.share = agent, load_agent("careful", 0), 0.0

    def check(self, game: Game) -> None:
        self._agent.check(game)

    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        moves = self._agent.choose(game, states, which, rngs)
        if not self.share:
            return moves
        slips = fixed_draws(states["seed"][which], states["steps"][which], 1) < self.share
        return np.where(slips, self._careful.choose(game, states, which, rngs), moves)
