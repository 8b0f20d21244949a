"""A masked, double and dueling DQN in self-play, as an algorithm of one's own. From the top of a clone:

    petri train examples/dqn.yaml
    petri sweep examples/dqn-beside-ppo.yaml --out runs/dqn-beside-ppo
    petri report runs/dqn-beside-ppo --out curves.png

It follows Mnih et al. (2015), van Hasselt, Guez and Silver (2016) and Wang et al. (2016), with the n-step returns of
Hessel et al. (2018). A transition leads from a seat's move to a later one of that seat's, so no sign changes.
"""

import copy

import torch

from petri_training import (
    Context,
    NetworkAgent,
    Policy,
    ReplayBuffer,
    Resumable,
    Settings,
    annealed,
    best_moves,
    descend,
    make_optimiser,
    update_target,
)


class DQNSettings(Settings):
    num_envs: int = 256
    rollout_steps: int = 8
    capacity: int = 100_000
    minibatch: int = 256
    updates: int = 8  # After each rollout.
    gamma: float = 0.97
    n_step: int = 1  # How many of a seat's own moves a return looks ahead.
    optimiser: str = "adam"
    lr: float = 2e-3
    final_lr_share: float = 0.05
    epsilon: float = 0.3
    final_epsilon_share: float = 0.1
    target_rate: float = 0.3  # How far the target network moves toward the online one after each rollout.


class DQN(Resumable):
    Settings = DQNSettings
    search_space = {  # What `petri tune` tries: a list of choices, or a range.
        "optimiser": ["adam", "muon"], "lr": {"low": 1e-3, "high": 4e-2, "log": True}, "num_envs": [64, 128, 256],
        "rollout_steps": [16, 32], "minibatch": [128, 256], "updates": {"low": 3, "high": 12, "log": True},
        "gamma": [0.9, 0.97, 0.99, 0.997, 1.0], "n_step": [1, 2, 3, 5, 8], "capacity": [20_000, 100_000, 1_000_000],
        "epsilon": {"low": 0.02, "high": 0.5, "log": True}, "target_rate": {"low": 0.05, "high": 1.0, "log": True},
        "network.width": [32, 48, 64], "value.margin_weight": {"low": 0.0, "high": 0.8},
    }  # fmt: skip
    saved = ("online", "target", "optimiser", "collector", "buffer")

    def __init__(self, settings: DQNSettings, context: Context) -> None:
        self.settings, self.context = settings, context
        self.online = context.policy()
        self.target = copy.deepcopy(self.online).requires_grad_(False).eval()
        self.optimiser = make_optimiser(self.online, settings.optimiser, settings.lr)
        self.collector = context.collector(self.agent(), settings.num_envs, settings.rollout_steps)
        self.buffer = ReplayBuffer(
            self.agent(), settings.capacity, context.seed, n_step=settings.n_step, gamma=settings.gamma
        )

    @property
    def steps(self) -> int:
        return self.collector.steps

    def agent(self) -> NetworkAgent:
        return self.context.agent(self.online, greedy=True)

    def iterate(self) -> dict[str, float]:
        settings, progress = self.settings, self.steps / self.context.total_steps
        self.optimiser.param_groups[0]["lr"] = annealed(settings.lr, settings.final_lr_share, progress)
        epsilon = self.collector.behaviour.epsilon = annealed(settings.epsilon, settings.final_epsilon_share, progress)
        self.buffer.add(self.collector.collect())
        if len(self.buffer) < settings.minibatch:
            return {"epsilon": epsilon}

        samples, losses = [self.buffer.sample(settings.minibatch) for _ in range(settings.updates)], []
        for sample, targets in zip(samples, self.td_targets(samples), strict=True):
            losses.append((self.q_values(self.online, sample.inputs, sample.chosen) - targets).square().mean())
            descend(self.optimiser, losses[-1], max_grad_norm=1.0)
        update_target(self.target, self.online, settings.target_rate)
        return {"epsilon": epsilon, "td_loss": torch.stack(losses).mean().item()}

    @torch.no_grad()
    def td_targets(self, samples) -> list[torch.Tensor]:
        """The online network picks the next move, and the target network values it."""
        targets, online = [], self.online.eval()
        for sample in samples:
            best = best_moves(online(sample.next_inputs)[0], sample.next_inputs)
            later = self.q_values(self.target, sample.next_inputs, best)
            rewards, discounts = (torch.as_tensor(array).to(later) for array in (sample.rewards, sample.discounts))
            targets.append(rewards + discounts * later)
        online.train()
        return targets

    def q_values(self, network: Policy, inputs, moves) -> torch.Tensor:
        """Of one move in each position. The value is the best Q, and the logits say how far the others fall short."""
        logits, values = network(inputs)
        return values + logits[moves] - logits[best_moves(logits, inputs)]
