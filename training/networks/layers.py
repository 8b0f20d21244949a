"""The layers that the networks share."""

import math

import torch
from torch import Tensor, nn

from petri.compiled.record import Array


def linear(inputs: int, outputs: int, gain: float = 1.0, *, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=gain / math.sqrt(max(1, inputs)))
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def perceptron(inputs: int, width: int, depth: int) -> nn.Sequential:
    sizes = [inputs] + [width] * (depth - 1)
    return nn.Sequential(*(layer for size in sizes for layer in (linear(size, width, math.sqrt(2)), nn.ReLU(True))))


def tensor(array: Array, module: nn.Module) -> Tensor:
    """On a module's device. On a CPU this copies nothing."""
    return torch.as_tensor(array, device=next(module.parameters()).device)
