"""Gradient descent on rollouts: the settings and the steps that the on-policy algorithms share."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from petri.compiled.record import Array
from petri.errors import PetriError, choose
from petri.files.schema import AnyCase, Count, Model, fault

from ..config import Positive, Share, Weight
from . import adam, distributed
from .muon import Muon

ADAM: dict[str, Any] = {"betas": (0.9, 0.99), "eps": 1e-5, "fused": True}
Metrics = dict[str, Any]
"""Of one update: its `loss`, which is a tensor, and any other numbers to log."""
Optimiser = Annotated[Literal["adam", "muon"], AnyCase]


class DivergedError(PetriError, ArithmeticError):
    """The loss or a weight is no longer a number."""


class RolloutSettings(Model):
    num_envs: Annotated[Count, Field(le=65_536)] = 256
    rollout_steps: Annotated[Count, Field(le=4096)] = 32

    @model_validator(mode="after")
    def _a_rollout_fits(self) -> Self:
        if self.num_envs * self.rollout_steps > 2**20:
            raise fault("rollout_steps", "num_envs times rollout_steps is past the limit of 1,048,576 steps a rollout")
        return self


class OnPolicySettings(RolloutSettings):
    gamma: Share = 0.997
    gae_lambda: Share = 0.9
    epochs: Annotated[Count, Field(le=100)] = 1
    minibatch: Count = 512
    optimiser: Optimiser = "adam"
    lr: Positive = 2e-3
    final_lr_share: Share = 0.05
    max_grad_norm: Positive = 1.0
    value_weight: Weight = 1.0


SHARED_SPACE: dict[str, Any] = {
    "optimiser": ["adam", "muon"],
    "lr": {"low": 1e-3, "high": 4e-2, "log": True},
    "num_envs": [64, 128, 256],
    "rollout_steps": [8, 16, 32],
    "minibatch": [128, 256, 512],
    "gamma": [0.9, 0.97, 0.99, 0.997, 1.0],
    "network.width": [32, 48, 64, 96],
    "value.margin_weight": {"low": 0.0, "high": 0.8},
}
"""What `petri tune` tries for every algorithm. The spaces keep a million steps of Penicillin to about two minutes."""
ON_POLICY_SPACE: dict[str, Any] = SHARED_SPACE | {
    "epochs": {"low": 1, "high": 3},
    "gae_lambda": {"low": 0.2, "high": 0.95},
    "value_weight": {"low": 1.0, "high": 40.0, "log": True},
}


def make_optimiser(network: torch.nn.Module, name: str, lr: float) -> torch.optim.Optimizer:
    """`adam` or `muon`, as the built-in algorithms use them. On a CPU, `descend` steps either in compiled code."""
    kinds = {"adam": adam.Adam, "muon": Muon}
    return kinds[choose("optimiser", name, kinds)](network.parameters(), lr, **ADAM)


def annealed(first: float, final_share: float, progress: float) -> float:
    """A rate that falls in a straight line as `progress` runs from 0 to 1."""
    return first * (1 - progress * (1 - final_share))


def minibatches(
    rows: Array, size: int, epochs: int, generator: np.random.Generator, sequences: Array | None = None
) -> Iterator[Array]:
    """Each epoch has every row once, in parts of nearly equal sizes. All the workers of a run get as many parts.

    With a rollout's `sequences`, the rows of each stay together and in order, but for one that a part's end cuts.
    """
    fewest, most = distributed.meet("minibatches", len(rows))
    for _ in range(epochs if fewest else 0):
        parts = min(fewest, math.ceil(most / size))
        if sequences is None:
            yield from np.array_split(generator.permutation(rows), parts)
        else:
            ranks = generator.permutation(len(sequences))[sequences[rows]]
            yield from map(np.sort, np.array_split(rows[np.argsort(ranks, kind="stable")], parts))


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, max_grad_norm: float = math.inf) -> None:
    """One step down a loss, with the gradient averaged over the run's workers, and clipped.

    Raises DivergedError rather than take a step that is NaN.
    """
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]
    for weight in weights:
        weight.grad = None
    loss.backward()
    if distributed.are_present():
        for weight in weights:
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
        distributed.average([loss := loss.detach().clone(), *(weight.grad for weight in weights)])
    check_finite(loss.item(), adam.clip(weights, max_grad_norm))
    adam.step(optimiser)


@torch.no_grad()
def update_target(target: torch.nn.Module, network: torch.nn.Module, rate: float = 1.0) -> None:
    """Move a copy of a network this share of the way to it, and keep the copy in evaluation mode.

    Buffers, such as batch norm's statistics, move with the weights. Whole numbers are copied at any rate above 0.
    """
    theirs, ours = ([*each.parameters(), *each.buffers()] for each in (network, target.eval()))
    for own, other in zip(ours, theirs, strict=True):
        if own.is_floating_point() and own.isfinite().all():  # A mask may hold infinities, whose difference is NaN.
            own.lerp_(other, rate)
        elif rate:
            own.copy_(other)


def check_finite(*numbers: float) -> None:
    if not math.isfinite(sum(numbers)):
        raise DivergedError("the loss turned NaN or infinite")


def means(updates: Sequence[Metrics]) -> dict[str, float]:
    """Each metric's mean over some updates."""
    with torch.no_grad():
        return {name: sum(float(each[name]) for each in updates) / len(updates) for name in updates[0]}


def explained_variance(advantages: Array, returns: Array) -> float:
    return float(1 - advantages.var() / (returns.var() + 1e-8))
