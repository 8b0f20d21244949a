"""The layers that the networks share."""

import torch
from torch import Tensor, nn

from petri.adapters.networks import linear, perceptron
from petri.compiled.record import Array

__all__ = ["linear", "perceptron", "tensor"]


def tensor(array: Array, module: nn.Module) -> Tensor:
    """On a module's device. On a CPU this copies nothing."""
    return torch.as_tensor(array, device=next(module.parameters()).device)
