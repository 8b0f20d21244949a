"""Magnetic mirror descent (Sokota et al., 2023): PPO's loss, with KL pulls toward a magnet and the gathering policy."""

from typing import Annotated, Literal

import numpy as np
from torch import Tensor

from petri.compiled.record import Array
from petri.files.schema import AnyCase, Count

from ..agents.network import frozen
from ..config import Share, Weight
from ..rollout.transitions import Transitions
from . import losses
from .base import Context
from .optimisation import ON_POLICY_SPACE, Metrics, annealed, update_target
from .ppo import PPO, PPOSettings


class MMDSettings(PPOSettings):
    entropy: Weight = 0.0
    magnet: Annotated[Literal["uniform", "refreshed", "average"], AnyCase] = "uniform"
    magnet_weight: Weight = 0.1
    final_magnet_share: Share = 1.0
    magnet_every: Count = 250_000
    """In steps: how often a refreshed magnet becomes the policy, and the time constant of an average."""
    proximal_weight: Weight = 0.05


class MMD(PPO):
    Settings = MMDSettings
    settings: MMDSettings
    search_space = ON_POLICY_SPACE | {
        "magnet": ["uniform", "refreshed", "average"],
        "magnet_weight": {"low": 0.02, "high": 0.8, "log": True},
        "final_magnet_share": [0.0, 0.1, 0.3, 1.0],
        "magnet_every": {"low": 20_000, "high": 1_000_000, "log": True},
        "proximal_weight": {"low": 0.01, "high": 1.0, "log": True},
    }

    def __init__(self, settings: MMDSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.magnet = None if settings.magnet == "uniform" else frozen(self.policy)
        self.saved = (*PPO.saved, "magnet")

    def iterate(self) -> dict[str, float]:
        before, every = self.steps, self.settings.magnet_every
        metrics = super().iterate()
        if self.magnet is not None:
            is_average = self.settings.magnet == "average"
            pull = -np.expm1((before - self.steps) / every) if is_average else self.steps // every > before // every
            update_target(self.magnet, self.policy, float(pull))
        return metrics

    def _terms(
        self, log_policy: Tensor, values: Tensor, batch: Transitions, advantages: Array, progress: float
    ) -> Metrics:
        settings, counts = self.settings, batch.inputs.move_counts
        if self.magnet is None:
            log_magnet = (-np.log(counts, dtype=np.float32)).repeat(counts)
        else:
            log_magnet = self.magnet.evaluate(batch.inputs)[0].log_policy
        magnet_kl = losses.divergence(log_policy, batch, log_magnet)
        proximal_kl = losses.divergence(log_policy, batch, batch.log_policy)

        terms = super()._terms(log_policy, values, batch, advantages, progress)
        pull = annealed(settings.magnet_weight, settings.final_magnet_share, progress) * magnet_kl
        loss = terms["loss"] + pull + settings.proximal_weight * proximal_kl
        return terms | {"loss": loss, "magnet_kl": magnet_kl.value}
