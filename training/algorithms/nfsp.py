"""Neural fictitious self-play (Heinrich and Silver, 2016).

In each game, each seat plays either the average policy or, now and then, a best response. A DQN learns the best
response from all moves. The average policy learns to imitate all the best responses there have been, and is the agent.
"""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from petri.agents.mixture import fixed_draws
from petri.compiled.record import Array
from petri.core.game import Game
from petri.files.schema import Count
from petri.search.network import NetworkOutput

from ..agents.network import NetworkAgent, frozen
from ..config import Positive, Share
from ..networks.inputs import Inputs
from ..networks.layers import tensor
from ..networks.ragged import best_moves
from ..rollout.buffers import MAX_CAPACITY, MAX_N_STEP, ReplayBuffer, Reservoir, Sample
from .base import Context
from .optimisation import (
    SHARED_SPACE,
    Optimiser,
    RolloutSettings,
    annealed,
    descend,
    make_optimiser,
    means,
    update_target,
)
from .state import Resumable


class NFSPSettings(RolloutSettings):
    anticipatory: Annotated[Share, Field(gt=0)] = 0.1
    """The share of seats that play the best response."""
    epsilon: Share = 0.06
    final_epsilon_share: Share = 0.0
    replay_capacity: Annotated[Count, Field(le=MAX_CAPACITY)] = 100_000
    reservoir_capacity: Annotated[Count, Field(le=MAX_CAPACITY)] = 2_000_000
    minibatch: Annotated[Count, Field(le=65_536)] = 256
    updates: Annotated[Count, Field(le=10_000)] = 8
    """Of each network, after each rollout."""
    gamma: Share = 1.0
    n_step: Annotated[Count, Field(le=MAX_N_STEP)] = 1
    """How many of a seat's own moves a return of the best response looks ahead."""
    optimiser: Optimiser = "adam"
    lr: Positive = 2e-3
    final_lr_share: Share = 0.1
    target_rate: Share = 0.5
    """How far the target network moves toward the best response after each rollout."""
    max_grad_norm: Positive = 1.0


class NFSP(Resumable):
    Settings = NFSPSettings
    search_space = SHARED_SPACE | {
        "rollout_steps": [16, 32],
        "minibatch": [128, 256],
        "network.width": [32, 48, 64],
        "updates": {"low": 3, "high": 10, "log": True},
        "n_step": [1, 2, 3, 5, 8],
        "anticipatory": {"low": 0.1, "high": 1.0, "log": True},
        "epsilon": {"low": 0.01, "high": 0.3, "log": True},
        "target_rate": {"low": 0.05, "high": 1.0, "log": True},
        "reservoir_capacity": [20_000, 100_000, 1_000_000],
    }
    saved = ("average", "response", "target", "imitation", "q_learning", "collector", "replay", "reservoir")

    def __init__(self, settings: NFSPSettings, context: Context) -> None:
        self.settings, self.context = settings, context
        self.average, self.response = context.policy(), context.policy()
        self.target = frozen(self.response)
        self.imitation = make_optimiser(self.average, settings.optimiser, settings.lr)
        self.q_learning = make_optimiser(self.response, settings.optimiser, settings.lr)
        self.replay = ReplayBuffer(
            self.agent(), settings.replay_capacity, context.seed, n_step=settings.n_step, gamma=settings.gamma
        )
        self.reservoir = Reservoir(self.agent(), settings.reservoir_capacity, context.seed + 1)
        self.behaviour = _Anticipating(self.agent(), context.agent(self.response, greedy=True), settings.anticipatory)
        self.collector = context.collector(self.behaviour, settings.num_envs, settings.rollout_steps)

    @property
    def steps(self) -> int:
        return self.collector.steps

    def agent(self) -> NetworkAgent:
        return self.context.agent(self.average)

    def iterate(self) -> dict[str, float]:
        settings, progress = self.settings, self.steps / self.context.total_steps
        lr = annealed(settings.lr, settings.final_lr_share, progress)
        self.imitation.param_groups[0]["lr"] = self.q_learning.param_groups[0]["lr"] = lr
        self.behaviour.response.epsilon = annealed(settings.epsilon, settings.final_epsilon_share, progress)

        rollout = self.collector.collect()
        seeds = np.array([episode.seed for episode in rollout.episodes], np.int64)
        self.replay.add(rollout)
        self.reservoir.add(rollout, np.flatnonzero(self.behaviour.responds(seeds, rollout.inputs.seats)))
        if not len(self.reservoir):
            return {}

        updates = []
        for _ in range(settings.updates):
            td_loss = self.td_loss(self.replay.sample(settings.minibatch))
            descend(self.q_learning, td_loss, settings.max_grad_norm)
            imitation_loss = self.imitation_loss(self.reservoir.sample(settings.minibatch, successors=False))
            descend(self.imitation, imitation_loss, settings.max_grad_norm)
            updates.append({"td_loss": td_loss, "imitation_loss": imitation_loss})
        update_target(self.target, self.response, settings.target_rate)
        return {"lr": lr, "reservoir": len(self.reservoir), **means(updates)}

    def td_loss(self, sample: Sample) -> Tensor:
        """The network is dueling: its value is the best Q, and its logits say how far each move falls short of that."""
        with torch.no_grad():
            later = self.target(sample.next_inputs)[1] * tensor(sample.discounts, self.target)
            targets = tensor(sample.rewards, self.target) + later
        logits, values = self.response(sample.inputs)
        return torch.nn.functional.mse_loss(
            values + logits[sample.chosen] - logits[best_moves(logits, sample.inputs)], targets
        )

    def imitation_loss(self, sample: Sample) -> Tensor:
        log_policy: Tensor = self.average(sample.inputs)[0]
        return -log_policy[sample.chosen].mean()


class _Anticipating(NetworkAgent):
    """The average policy, except in the games and seats that are drawn to play the best response."""

    def __init__(self, average: NetworkAgent, response: NetworkAgent, share: float) -> None:
        super().__init__(average.name, average.policy, average.trained_for, seed=0)
        self.response, self._share = response, share

    def responds(self, seeds: Array, seats: Array) -> Array:
        return fixed_draws(seeds, seats, 0) < self._share

    def decide(self, game: Game, states: Array, which: Array, rngs: Array) -> tuple[Inputs, NetworkOutput, Array]:
        inputs, output, choices = super().decide(game, states, which, rngs)
        if len(rows := np.flatnonzero(self.responds(states["seed"][which], inputs.seats))):
            choices[rows] = self.response.decide(game, states, which[rows], rngs)[2]
        return inputs, output, choices
