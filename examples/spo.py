"""Simple Policy Optimization (Xie, Zhang, Yang, Hutter and Xu, 2025) in self-play, as an algorithm of one's own.

It is PPO with a quadratic penalty in place of the clip, so that a ratio which has strayed is pulled back. From the top
of a clone, this puts it on the benchmark's scoreboard:

    petri study examples/spo.yaml --seeds 3
"""

import numpy as np
import torch

import petri_training as pt


class SPOSettings(pt.Settings):
    num_envs: int = 64
    rollout_steps: int = 16
    minibatch: int = 256
    epochs: int = 1
    gamma: float = 0.99
    gae_lambda: float = 0.5
    lr: float = 0.015
    epsilon: float = 0.2  # How far a ratio is meant to move from 1.
    entropy: float = 0.15
    value_weight: float = 5.0


class SPO(pt.Resumable):
    Settings = SPOSettings
    saved = ("policy", "optimiser", "generator", "collector")

    def __init__(self, settings: SPOSettings, context: pt.Context) -> None:
        self.settings, self.context = settings, context
        self.policy = context.policy()
        self.optimiser = pt.make_optimiser(self.policy, "muon", settings.lr)
        self.generator = np.random.default_rng(context.seed)
        self.collector = context.collector(self.agent(), settings.num_envs, settings.rollout_steps)

    @property
    def steps(self) -> int:
        return self.collector.steps

    def agent(self) -> pt.NetworkAgent:
        return self.context.agent(self.policy)

    def iterate(self) -> dict[str, float]:
        settings, progress = self.settings, self.steps / self.context.total_steps
        self.optimiser.param_groups[0]["lr"] = pt.annealed(settings.lr, 0.05, progress)
        entropy_weight, losses = pt.annealed(settings.entropy, 0.05, progress), []

        rollout = self.collector.collect()
        advantages = pt.gae(rollout, settings.gamma, settings.gae_lambda)
        for rows in pt.minibatches(rollout.ready, settings.minibatch, settings.epochs, self.generator):
            losses.append(self.loss(rollout.take(rows), advantages[rows], entropy_weight))
            pt.descend(self.optimiser, losses[-1], max_grad_norm=1.0)
        return {"loss": torch.stack(losses).mean().item()} if losses else {}

    def loss(self, batch: pt.Transitions, advantages: np.ndarray, entropy_weight: float) -> torch.Tensor:
        """The policy has a log-probability for each legal move of each position, end to end."""
        log_policy, values = self.policy(batch.inputs)
        normalised = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
        gains, returns, log_old = (
            torch.as_tensor(array, device=values.device)
            for array in (normalised, batch.values + advantages, batch.log_policy[batch.chosen])
        )
        ratios = (log_policy[batch.chosen] - log_old).exp()
        objective = ratios * gains - gains.abs() / (2 * self.settings.epsilon) * (ratios - 1).square()
        entropy = -(log_policy.exp() * log_policy).sum() / len(batch)
        value_loss = (values - returns).square().mean()
        return self.settings.value_weight * value_loss - objective.mean() - entropy_weight * entropy
