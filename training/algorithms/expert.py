"""Expert iteration (Anthony, Tian and Barber, 2017) on top of PPO.

A search plays some of the turns. The policy imitates those, then and later from a replay buffer, and learns from the
others by PPO. Games begin from an archive of openings. Now and then an attacker trains against the network, and joins
the league.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from petri.compiled.record import Array
from petri.compiled.rng import spawn
from petri.errors import InvalidInputError
from petri.files.schema import Count, Natural

from ..agents.expert import ExpertAgent
from ..agents.network import frozen
from ..agents.searching import TurnAgent
from ..config import Share, Weight
from ..networks.inputs import Inputs
from ..networks.layers import tensor
from ..rollout.buffers import MAX_CAPACITY, ReplayBuffer
from ..rollout.collector import Collector
from ..rollout.openings import Openings
from ..rollout.transitions import Transitions
from .base import Context
from .optimisation import Metrics
from .ppo import PPO, PPOSettings

_SEEDS = 10
"""The stream of the run's seed that gives each attacker its own."""


class ExpertSettings(PPOSettings):
    search_share: Share = 0.1
    search_from: Natural = 0
    """The step before which nothing is searched, since a search is only as good as the values that guide it."""
    simulations: Annotated[Count, Field(le=1024)] = 8
    """Of a search in training, which looks no turns ahead. The section `search` has the method, and serves for play."""
    imitation_weight: Weight = 0.3
    capacity: Annotated[Count, Field(le=MAX_CAPACITY)] = 200_000
    replayed: Count = 64
    """Moves from the buffer in each update."""
    negligible: Annotated[Share, Field(le=0.01)] = 0.0
    """Updates leave out the moves that were less likely than this. They are most moves, with next to no gradient."""
    weight_decay: Weight = 0.0
    """Decoupled, as in AdamW. Without it, Muon's weights grow throughout a run of hours."""
    openings: Openings = Field(default_factory=Openings)
    attack_every: Natural = 0
    """The learner's steps between attackers. 0 is no attackers."""
    attack_steps: Count = 1_000_000


class Expert(PPO):
    Settings = ExpertSettings
    settings: ExpertSettings
    saved = (*PPO.saved, "teacher", "buffer", "attacks", "attackers_steps")
    untracked = ("attacker",)  # `state_dict` has it.

    def __init__(self, settings: ExpertSettings, context: Context) -> None:
        super().__init__(settings, context)
        if settings.attack_every and not self.collector.opponents.has_past:
            raise InvalidInputError("attackers take the places of past checkpoints, so league.past must be at least 1")
        self.optimiser.param_groups[0] |= {"weight_decay": settings.weight_decay, "decoupled_weight_decay": True}
        self.buffer = ReplayBuffer(self.agent(), settings.capacity, context.seed)
        self.attacks = self.attackers_steps = 0
        self.attacker: _Attacker | None = None

    def new_collector(self) -> Collector:
        settings, searching = self.settings, self.context.agent(self.policy, search=True)
        if isinstance(searching, TurnAgent):
            expert: Any = dataclasses.replace(searching.turns, depth=0)
        elif (expert := searching.search) is None:
            raise InvalidInputError("expert needs search.simulations of at least 1")
        expert = dataclasses.replace(expert, simulations=settings.simulations)
        self.teacher = ExpertAgent(self.agent(), expert)
        return self.context.collector(self.teacher, settings.num_envs, settings.rollout_steps, settings.openings)

    @property
    def steps(self) -> int:
        return self.collector.steps + self.attackers_steps + (self.attacker.steps if self.attacker else 0)

    def iterate(self) -> dict[str, float]:
        settings = self.settings
        if self.attacker is None and 0 < settings.attack_every * (self.attacks + 1) <= self.collector.steps:
            self.attacker = self._new_attacker()
        if self.attacker is None:
            return super().iterate() | {"buffered": len(self.buffer)}
        self.attacker.iterate()
        score = float(self.attacker.collector.opponents.scores[0])
        if self.attacker.steps >= settings.attack_steps:
            self.collector.opponents.snapshot(self.attacker.policy)
            self.attacks, self.attackers_steps = self.attacks + 1, self.attackers_steps + self.attacker.steps
            self.attacker = None
        return {"attackers_score": score}

    def _new_attacker(self) -> "_Attacker":
        """It begins as the learner, so that it has games to learn from."""
        seed = int(spawn(self.context.seed, self.attacks + 1, _SEEDS)[-1])
        victim = self.context.agent(frozen(self.policy))
        attacker = _Attacker(self.settings, self.context.against(victim, seed, self.settings.attack_steps))
        attacker.policy.load_state_dict(self.policy.state_dict())
        return attacker

    def collect(self) -> Transitions:
        self.teacher.share = self.settings.search_share if self.steps >= self.settings.search_from else 0.0
        rollout = self.collector.collect()
        self.buffer.add(rollout, np.flatnonzero(_taught(rollout)))
        return _without_negligible(rollout, self.settings.negligible)

    def update(self, batch: Transitions, advantages: Array, progress: float) -> Metrics:
        taught = _taught(batch)
        taught[0] &= not taught.all()  # PPO needs a move, and the advantage of one alone is normalised to 0.
        own, shown = batch.take(np.flatnonzero(~taught)), batch.take(np.flatnonzero(taught))
        metrics = super().update(own, advantages[~taught], progress)
        if not len(self.buffer):
            return metrics | {"imitation_loss": 0.0}
        old = self.buffer.sample(self.settings.replayed, successors=False)
        inputs, actions = Inputs.join([shown.inputs, old.inputs]), np.concatenate([shown.actions, old.actions])
        log_policy, values = self.policy(inputs)
        imitation = -log_policy[tensor(inputs.find(actions), self.policy)].mean()
        errors = values[: len(shown)] - tensor(shown.values + advantages[taught], self.policy)
        value_loss = self.settings.value_weight * errors.square().sum() / len(batch)
        loss = metrics["loss"] + self.settings.imitation_weight * imitation + value_loss
        return metrics | {"loss": loss, "imitation_loss": imitation}

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"attacker": self.attacker and self.attacker.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        if state["attacker"] is not None:
            self.attacker = self._new_attacker()
            self.attacker.load_state_dict(state["attacker"])


class _Attacker(PPO):
    settings: ExpertSettings

    def new_collector(self) -> Collector:
        """Its games begin at the start, since it looks for a way to win from there."""
        openings = self.settings.openings.model_copy(update={"archived": 0.0, "perturbed": 0.0})
        return self.context.collector(self.agent(), self.settings.num_envs, self.settings.rollout_steps, openings)

    def collect(self) -> Transitions:
        return _without_negligible(self.collector.collect(), self.settings.negligible)


def _without_negligible(rollout: Transitions, least: float) -> Transitions:
    """A searched move keeps all its rivals, since the network's own odds for them are not known."""
    if not least:
        return rollout
    return rollout.with_moves((rollout.log_policy >= math.log(least)) | np.isinf(rollout.log_policy))


def _taught(moves: Transitions) -> Array:
    """Which were the search's. A forced move is nobody's."""
    taught: Array = np.isinf(np.minimum.reduceat(moves.log_policy, moves.inputs.move_starts[:-1]))
    return taught
