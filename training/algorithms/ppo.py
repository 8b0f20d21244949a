"""PPO (Schulman, Wolski, Dhariwal, Radford and Klimov, 2017), in self-play and against a league."""

from typing import Any

import numpy as np
from torch import Tensor

from petri.compiled.record import Array

from ..agents.network import NetworkAgent
from ..config import Positive, Share, Weight
from ..networks.policy import Policy
from ..rollout.collector import Collector
from ..rollout.gae import gae
from ..rollout.transitions import Transitions
from . import losses
from .base import Context
from .optimisation import (
    ON_POLICY_SPACE,
    Metrics,
    OnPolicySettings,
    annealed,
    descend,
    explained_variance,
    make_optimiser,
    means,
    minibatches,
)
from .state import Resumable


class OnPolicy(Resumable):
    """Play a rollout, estimate its advantages, and descend the loss that `update` gives for each minibatch."""

    saved: tuple[str, ...] = ("policy", "optimiser", "generator", "collector")
    allows_workers = True

    def __init__(self, settings: Any, context: Context) -> None:
        self.settings, self.context = settings, context
        self.policy = self.new_policy()
        self.optimiser = make_optimiser(self.policy, settings.optimiser, settings.lr)
        self.generator = np.random.default_rng(context.seed)
        self.collector = self.new_collector()

    def new_policy(self) -> Policy:
        """A module that a subclass sets on it, such as a head, is trained and saved with it."""
        return self.context.policy()

    def new_collector(self) -> Collector:
        """Called once, when `policy` is there."""
        return self.context.collector(self.agent(), self.settings.num_envs, self.settings.rollout_steps)

    @property
    def steps(self) -> int:
        return self.collector.steps

    def agent(self) -> NetworkAgent:
        return self.context.agent(self.policy)

    def iterate(self) -> dict[str, float]:
        settings, progress = self.settings, self.steps / self.context.total_steps
        lr = self.optimiser.param_groups[0]["lr"] = annealed(settings.lr, settings.final_lr_share, progress)

        rollout = self.collect()
        advantages = gae(rollout, settings.gamma, settings.gae_lambda)
        ready = rollout.ready

        updates = []
        for rows in minibatches(ready, settings.minibatch, settings.epochs, self.generator, rollout.sequences):
            updates.append(self.update(rollout.take(rows), advantages[rows], progress))
            descend(self.optimiser, updates[-1]["loss"], settings.max_grad_norm)
        if not updates:
            return {}
        explained = explained_variance(advantages[ready], (rollout.values + advantages)[ready])
        return {"samples": len(ready), "lr": lr, **means(updates), "explained_variance": explained}

    def collect(self) -> Transitions:
        """The rollout that the next updates learn from."""
        return self.collector.collect()

    def update(self, batch: Transitions, advantages: Array, progress: float) -> Metrics:
        """The `loss` of a minibatch, and metrics to log. `progress` runs from 0 to 1 over the run."""
        raise NotImplementedError


class PPOSettings(OnPolicySettings):
    clip: Positive = 0.2
    entropy: Weight = 0.02
    final_entropy_share: Share = 0.1


class PPO(OnPolicy):
    """`algorithm: ppo`, to subclass. It has `settings`, `context`, `policy`, `optimiser` and `collector`."""

    Settings = PPOSettings
    settings: PPOSettings
    search_space = ON_POLICY_SPACE | {
        "entropy": {"low": 0.02, "high": 0.6, "log": True},
        "final_entropy_share": [0.0, 0.1, 0.3, 1.0],
        "clip": [0.1, 0.2, 0.3],
    }
    saved: tuple[str, ...] = ("policy", "optimiser", "generator", "collector")
    allows_workers = True

    def update(self, batch: Transitions, advantages: Array, progress: float) -> Metrics:
        log_policy, values = self.policy(batch.inputs)
        return self.loss(log_policy, values, batch, advantages, progress)

    def loss(
        self, log_policy: Tensor, values: Tensor, batch: Transitions, advantages: Array, progress: float
    ) -> Metrics:
        """What `update` returns, from the network's outputs on the minibatch. Only the `loss` has a gradient."""
        terms = self._terms(log_policy, values, batch, advantages, progress)
        return terms | {"loss": terms["loss"].tensor()}

    def _terms(
        self, log_policy: Tensor, values: Tensor, batch: Transitions, advantages: Array, progress: float
    ) -> Metrics:
        settings = self.settings
        objective, (kl, clip_fraction) = losses.clipped_surrogate(log_policy, batch, advantages, settings.clip)
        value_loss = losses.squared_error(values, batch.values + advantages)
        entropy = losses.entropy(log_policy, batch)
        entropy_weight = annealed(settings.entropy, settings.final_entropy_share, progress)

        loss = settings.value_weight * value_loss - objective - entropy_weight * entropy
        parts = {"policy_loss": -objective.value, "value_loss": value_loss.value, "entropy": entropy.value}
        return {"loss": loss, **parts, "kl": kl, "clip_fraction": clip_fraction}
