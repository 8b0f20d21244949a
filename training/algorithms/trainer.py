"""The loop that PPO and AlphaZero share: play the league, then learn from what came of it."""

import math
from collections import defaultdict

import numpy as np
import torch

from petri.compiled.record import Array
from petri.compiled.rng import spawn
from petri.search.gumbel import Gumbel

from ..checkpoint import section
from ..config import Config
from ..rollout.experience import Experience
from ..rollout.table import Table
from . import alphazero, ppo
from .learner import ADAM, Learner


class Trainer(Learner):
    def __init__(self, config: Config, *, trust: bool = False) -> None:
        super().__init__(config, trust)
        self.optimiser = torch.optim.Adam(self.policy.parameters(), config.lr, **ADAM)
        self.loss, self.search = ppo.loss, None
        if config.algorithm == "alphazero":
            self.loss = alphazero.loss
            self.search = Gumbel(**config.search.model_dump(), margin=config.value.margin)

        shares = np.array_split(np.arange(config.num_envs), len(self.games))
        seeds = spawn(config.seed, len(self.games)).tolist()
        self.tables = [
            Table(config, game, len(share), seed, self.policy, self.league)
            for game, share, seed in zip(self.games, shares, seeds, strict=True)
        ]
        if config.network.is_imported:  # Try it now, so that wrong shapes leave no folder behind.
            self.policy.eval().evaluate(self.tables[0].example().inputs)

    def _iterate(self, progress: float) -> dict[str, float]:
        self.policy.eval()
        played = [rollout for table in self.tables if (rollout := table.play(self.search))]
        self.steps += self.config.num_envs * self.config.rollout_steps
        return self._learn(played, progress) if any(len(rows) for _, rows in played) else {}

    def _learn(self, played: list[tuple[Experience, Array]], progress: float) -> dict[str, float]:
        config = self.config
        experience, rows = played[0]
        if len(played) > 1:
            experience = Experience.join([rollout for rollout, _ in played])
            firsts = np.cumsum([0] + [len(rollout) for rollout, _ in played])
            rows = np.concatenate([first + ready for first, (_, ready) in zip(firsts, played, strict=False)])
        lr = self.optimiser.param_groups[0]["lr"] = config.lr_at(progress)
        logged = defaultdict(list)
        self.policy.train()
        for _ in range(config.epochs):
            for part in np.array_split(self.generator.permutation(rows), math.ceil(len(rows) / config.minibatch)):
                figures = self.loss(self.policy, experience.take(part), config, progress)
                self.optimiser.zero_grad()
                figures["loss"].backward()
                norm = torch.nn.utils.clip_grad_norm_(self.policy.parameters(), config.max_grad_norm, foreach=True)
                self._check_finite(figures["loss"].item(), norm.item())
                self.optimiser.step()
                for name, figure in figures.items():
                    logged[name].append(figure.item())
        self.policy.eval()
        self._check_play(experience.inputs.take(rows[:64]))
        explained = 1 - experience.advantages[rows].var() / (experience.returns[rows].var() + 1e-8)
        means = {name: float(np.mean(values)) for name, values in logged.items()}
        return means | {"explained_variance": float(explained), "lr": lr, "samples": len(rows)}

    def _save_games(self) -> dict[str, Array]:
        saved = [table.save() for table in self.tables]
        return {f"table{index}.{name}": array for index, arrays in enumerate(saved) for name, array in arrays.items()}

    def _load_games(self, arrays: dict[str, Array]) -> None:
        for index, table in enumerate(self.tables):
            table.load(section(arrays, f"table{index}"))

    def _generators(self) -> list[np.random.Generator]:
        return [self.generator, *(table.seating.generator for table in self.tables)]
