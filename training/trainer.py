"""The loop that PPO and AlphaZero share: play the league, then learn from what came of it."""

import dataclasses
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from petri.errors import InvalidInputError, PetriError
from petri.loading import load_agent
from petri.record import Array
from petri.rng import spawn
from petri.search.gumbel import Gumbel

from . import alphazero, checkpoint, ppo
from .checkpoint import Card, load_weights, section, weights
from .config import Config
from .experience import Experience
from .league import League
from .policy import Policy
from .table import Table


class DivergedError(PetriError, ArithmeticError):
    """The loss is no longer a number."""


def _device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InvalidInputError("device is cuda, but torch finds no CUDA device; use cpu or auto")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class Trainer:
    def __init__(self, config: Config, *, trust: bool = False) -> None:
        self.config, self.games, self.steps = config, config.games(), 0
        torch.manual_seed(config.seed)
        self.policy = Policy(config.network, self.games[0]).to(_device(config.device))
        self.optimiser = torch.optim.Adam(self.policy.parameters(), config.lr, (0.9, 0.99), 1e-5, fused=True)
        self.generator = np.random.default_rng(config.seed)
        self.loss, self.search = ppo.loss, None
        if config.algorithm == "alphazero":
            self.loss = alphazero.loss
            self.search = Gumbel(**config.search.model_dump(), margin=config.value.margin)

        fixed = [load_agent(name, config.seed, trust=trust) for name in config.league.opponents]
        self.league = League(config.league, fixed, self.policy)
        shares = np.array_split(np.arange(config.num_envs), len(self.games))
        seeds = spawn(config.seed, len(self.games)).tolist()
        self.tables = [
            Table(config, game, len(share), seed, self.policy, self.league)
            for game, share, seed in zip(self.games, shares, seeds, strict=True)
        ]
        for game in self.games:
            for agent in fixed:
                agent.check(game)
        if len({(table.learner.encode.frame_shape, table.learner.encode.action_layout) for table in self.tables}) > 1:
            raise InvalidInputError("the league's setups differ in their observations or actions")
        if config.network.is_imported:  # Try it now, so that wrong shapes leave no folder behind.
            table = self.tables[0]
            inputs = table.learner.encode(table.batch.states, np.zeros(1, np.int64))
            stacked = np.tile(inputs.summary, config.network.stack)
            self.policy.eval().evaluate(dataclasses.replace(inputs, summary=stacked))

    def start_from(self, path: Path, *, trust: bool) -> None:
        """Begin with a checkpoint's weights."""
        card, policy = checkpoint.read_policy(path, trust=trust)
        try:
            self.policy.load_state_dict(policy.state_dict())
        except RuntimeError:
            raise InvalidInputError(f"start_from: {path} has another network ({card.game}, {card.network})") from None

    def iterate(self) -> dict[str, float]:
        """One rollout and the updates on it. Raises DivergedError before an update would spoil the weights."""
        config, progress = self.config, self.steps / self.config.steps
        self.policy.eval()
        played = [rollout for table in self.tables if (rollout := table.play(self.search))]
        before, self.steps = self.steps, self.steps + config.num_envs * config.rollout_steps
        figures = self._learn(played, progress) if any(len(rows) for _, rows in played) else {}
        if self.steps // config.league.snapshot_every > before // config.league.snapshot_every:
            self.league.snapshot(self.policy)
        return figures

    def _learn(self, played: list[tuple[Experience, Array]], progress: float) -> dict[str, float]:
        config = self.config
        experience, rows = played[0]
        if len(played) > 1:
            experience = Experience.join([rollout for rollout, _ in played])
            firsts = np.cumsum([0] + [len(rollout) for rollout, _ in played])
            rows = np.concatenate([first + ready for first, (_, ready) in zip(firsts, played, strict=False)])
        lr = self.optimiser.param_groups[0]["lr"] = config.lr * (1 - progress * (1 - config.final_lr_share))
        logged = defaultdict(list)
        self.policy.train()
        for _ in range(config.epochs):
            for part in np.array_split(self.generator.permutation(rows), math.ceil(len(rows) / config.minibatch)):
                figures = self.loss(self.policy, experience.take(part), config, progress)
                self.optimiser.zero_grad()
                figures["loss"].backward()
                norm = torch.nn.utils.clip_grad_norm_(self.policy.parameters(), config.max_grad_norm, foreach=True)
                if not math.isfinite(figures["loss"].item() + norm.item()):
                    raise DivergedError(f"the loss turned NaN or infinite at step {self.steps:,}")
                self.optimiser.step()
                for name, figure in figures.items():
                    logged[name].append(figure.item())
        self.policy.eval()
        explained = 1 - experience.advantages[rows].var() / (experience.returns[rows].var() + 1e-8)
        means = {name: float(np.mean(values)) for name, values in logged.items()}
        return means | {"explained_variance": float(explained), "lr": lr, "samples": len(rows)}

    def card(self) -> Card:
        config, setups = self.config, [game.parameters() for game in self.games]
        return Card(
            game=config.game,
            setups=setups,
            network=config.network,
            value=config.value,
            search=config.search,
            steps=self.steps,
        )

    def save(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Everything that decides the rest of the run, as JSON and arrays."""
        arrays = weights(self.policy, "policy") | {"league": self.league.scores, "torch": torch.get_rng_state().numpy()}
        for index, past in enumerate(self.league.past):
            arrays |= weights(past, f"past{index}")
        for index, moments in self.optimiser.state_dict()["state"].items():
            arrays |= {f"adam{index}.{name}": moment.cpu().numpy() for name, moment in moments.items()}
        for index, table in enumerate(self.tables):
            arrays |= {f"table{index}.{name}": array for name, array in table.save().items()}
        generators = [generator.bit_generator.state for generator in self._generators()]
        return {"snapshots": self.league.snapshots, "generators": generators}, arrays

    def load(self, card: Card, arrays: dict[str, Array]) -> None:
        self.steps, self.league.snapshots = card.steps, int(card.training["snapshots"])
        self.league.scores[:] = arrays["league"]
        load_weights(self.policy, arrays, "policy")
        for index, past in enumerate(self.league.past):
            load_weights(past, arrays, f"past{index}")
        state = self.optimiser.state_dict()
        for index, weight in enumerate(self.policy.parameters()):
            if moments := section(arrays, f"adam{index}"):
                shapes = {
                    "step": (),
                    "exp_avg": weight.shape,
                    "exp_avg_sq": weight.shape,
                }  # The fused step trusts them.
                state["state"][index] = {name: torch.tensor(moments[name]).view(shapes[name]) for name in shapes}
        self.optimiser.load_state_dict(state)
        for index, table in enumerate(self.tables):
            table.load(section(arrays, f"table{index}"))
        for generator, saved in zip(self._generators(), card.training["generators"], strict=True):
            generator.bit_generator.state = saved
        torch.set_rng_state(torch.as_tensor(arrays["torch"]))

    def _generators(self) -> list[np.random.Generator]:
        return [self.generator, *(table.generator for table in self.tables)]
