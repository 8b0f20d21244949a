"""What every algorithm has: a policy, its league, and the saving and loading of both."""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import torch

from petri.agents.loading import load_agent
from petri.compiled.record import Array
from petri.core.game import MAX_BATCH_BYTES, Game
from petri.errors import InvalidInputError, PetriError

from .. import checkpoint
from ..checkpoint import Metadata, checked, load_weights, section, weights
from ..config import Config
from ..networks.encoder import Encoder
from ..networks.inputs import Inputs
from ..networks.policy import Policy, count_weights, layout
from ..rollout.league import League

ADAM: dict[str, Any] = {"betas": (0.9, 0.99), "eps": 1e-5, "fused": True}


class DivergedError(PetriError, ArithmeticError):
    """The loss is no longer a number."""


def _device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InvalidInputError("device is cuda, but torch finds no CUDA device; use cpu or auto")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _check_memory(config: Config, game: Game) -> None:
    """Refuse a run whose weights or rollouts could not fit, before either is allocated."""
    network, encoder = config.network, Encoder(game, config.network)
    frame = 4 * encoder.features.summary if encoder.has_features else encoder.view.nbytes
    move = frame * network.stack + (encoder.full_view.nbytes if encoder.full_view else 0)
    move += 4 * game.num_actions * (config.algorithm == "sb3")  # It keeps whole masks, as floats.
    copies = 4 + config.league.past  # With the gradients and Adam's two moments.
    needs = {
        "the weights, with Adam's moments and the league's past, need": 4 * copies * count_weights(network, game),
        "a rollout needs": 2 * move * config.num_envs * config.rollout_steps,
    }
    for what, needed in needs.items():
        if needed > MAX_BATCH_BYTES:
            raise InvalidInputError(f"{what} {needed / 2**30:,.1f} GB; the limit is {MAX_BATCH_BYTES // 2**30} GB")


class Learner(ABC):
    optimiser: torch.optim.Optimizer

    def __init__(self, config: Config, trust: bool) -> None:
        self.config, self.games, self.steps = config, config.games(), 0
        self.device = _device(config.device)
        if len({layout(config.network, game) for game in self.games}) > 1:
            raise InvalidInputError("the league's setups differ in their observations or actions")
        _check_memory(config, self.games[0])
        torch.manual_seed(config.seed)
        self.policy = Policy(config.network, self.games[0]).to(self.device)
        self.generator = np.random.default_rng(config.seed)
        fixed = [load_agent(name, config.seed, trust=trust) for name in config.league.opponents]
        for game in self.games:
            for agent in fixed:
                agent.check(game)
        self.league = League(config.league, fixed, self.policy)

    def start_from(self, path: Path, *, trust: bool) -> None:
        """Begin with a checkpoint's weights."""
        metadata, policy = checkpoint.read_policy(path, trust=trust)
        try:
            self.policy.load_state_dict(policy.state_dict())
        except RuntimeError:
            raise InvalidInputError(
                f"start_from: {path} has another network ({metadata.game}, {metadata.network})"
            ) from None

    def iterate(self) -> dict[str, float]:
        """One rollout and the updates on it. After DivergedError, the weights are not to be saved."""
        before, every = self.steps, self.config.league.snapshot_every
        figures = self._iterate(self.steps / self.config.steps)
        self._check_finite(*(weight.abs().max().item() for weight in self.policy.parameters() if weight.numel()))
        if self.steps // every > before // every:
            self.league.snapshot(self.policy)
        return figures

    @abstractmethod
    def _iterate(self, progress: float) -> dict[str, float]:
        """Add to `steps`, and return the figures to log. `progress` runs from 0 to 1 over the run."""

    def _check_finite(self, *numbers: float) -> None:
        if not math.isfinite(sum(numbers)):
            raise DivergedError(f"the loss turned NaN or infinite at step {self.steps:,}")

    def _check_play(self, inputs: Inputs) -> None:
        """No loss follows a rollout's last update, and weights that overflow must not replace a checkpoint's."""
        output = self.policy.evaluate(inputs)
        self._check_finite(*(float(np.abs(numbers).max()) for numbers in (output.log_policy, output.values)))

    def metadata(self) -> Metadata:
        config, setups = self.config, [game.parameters() for game in self.games]
        return Metadata(
            game=config.game,
            game_version=config.game_version,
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
        generators = [generator.bit_generator.state for generator in self._generators()]
        return {"snapshots": self.league.snapshots, "generators": generators}, arrays | self._save_games()

    def load(self, steps: int, notes: checkpoint.TrainerState, arrays: dict[str, Array]) -> None:
        """Raises ValueError, KeyError or RuntimeError if these are not what `save` gave."""
        self.steps, self.league.snapshots = steps, notes.snapshots
        self.league.scores[:] = checked(arrays, "league", np.float64, self.league.scores.shape, 0, 1)
        load_weights(self.policy, arrays, "policy")
        for index, past in enumerate(self.league.past):
            load_weights(past, arrays, f"past{index}")
        state = self.optimiser.state_dict()
        for index, weight in enumerate(self.optimiser.param_groups[0]["params"]):
            if moments := section(arrays, f"adam{index}"):  # The fused step trusts their shapes.
                like = checkpoint.dtype_of(weight), tuple(weight.shape)
                state["state"][index] = {
                    "step": torch.tensor(checked(moments, "step", np.float32, (), 0)),
                    "exp_avg": torch.tensor(checked(moments, "exp_avg", *like)),
                    "exp_avg_sq": torch.tensor(checked(moments, "exp_avg_sq", *like, 0)),
                }
        self.optimiser.load_state_dict(state)
        self._load_games(arrays)
        for generator, saved in zip(self._generators(), notes.generators, strict=True):
            if not saved["state"]["inc"] % 2:  # Such a generator may give zeros, and drawing would never end.
                raise ValueError("a random generator's state is impossible")
            generator.bit_generator.state = saved
        torch.set_rng_state(torch.as_tensor(arrays["torch"]))

    @abstractmethod
    def _save_games(self) -> dict[str, Array]: ...

    @abstractmethod
    def _load_games(self, arrays: dict[str, Array]) -> None: ...

    @abstractmethod
    def _generators(self) -> list[np.random.Generator]: ...
