"""Networks from an observation and a mask to logits and a value. `Game.network` makes the one that suits a game."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable

import torch
from torch import Tensor, nn

from petri.compiled.record import Array
from petri.core.checks import check_count
from petri.core.view import View
from petri.errors import InvalidInputError

ILLEGAL = -1e9
"""The logit of an illegal action. Its probability is exactly 0, and `0 * ILLEGAL` is no NaN."""


class MaskedNetwork(nn.Module, ABC):
    """A policy and a value that compute only on legal actions. A subclass writes `legal_logits`.

    Neither a value nor an action's logit depends on which other actions are legal. So the logits can be Q-values, and
    a value needs no mask.
    """

    geometry: Hashable = None
    """What it assumes beyond its shapes, such as the cards' patterns. Games must agree on it to share a network."""

    def __init__(self, view: View, num_actions: int, width: int, depth: int) -> None:
        super().__init__()
        self.observation_shape, self.num_actions = view.shape, num_actions
        self.width, self.depth = check_count("width", width, 1, 4096), check_count("depth", depth, 1, 16)

    @abstractmethod
    def legal_logits(self, observation: Tensor, rows: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The logits (M,) of M moves, and the values (N,) of N observations of any dtype.

        Move `i` is the action `actions[i]` in the position `observation[rows[i]]`. Both are int64.
        """

    def forward(self, observation: Tensor | Array, action_mask: Tensor | Array) -> tuple[Tensor, Tensor]:
        """Logits (N, actions), which are `ILLEGAL` where the mask is 0, and values (N,) for the observers.

        Tensors or arrays of any dtype are moved to the network's device. Raises InvalidInputError for a wrong shape.
        """
        device = next(self.parameters()).device
        seen, mask = torch.as_tensor(observation, device=device), torch.as_tensor(action_mask, device=device)
        if seen.shape[1:] != self.observation_shape or mask.shape != (len(seen), self.num_actions):
            raise InvalidInputError(
                f"the network takes a batch: observations of shape (N, {', '.join(map(str, self.observation_shape))}) "
                f"and masks of shape (N, {self.num_actions}), not {tuple(seen.shape)} and {tuple(mask.shape)}"
            )
        rows, actions = mask.nonzero(as_tuple=True)
        logits, values = self.legal_logits(seen, rows, actions)
        illegal = max(ILLEGAL, torch.finfo(logits.dtype).min / 2)  # Half precision ends at -65,504.
        return logits.new_full(mask.shape, illegal).index_put_((rows, actions), logits), values


class MaskedMlp(MaskedNetwork):
    """A plain network on the flattened observation, for a game that has none of its own."""

    scale: Tensor

    def __init__(self, view: View, num_actions: int, width: int = 64, depth: int = 2) -> None:
        super().__init__(view, num_actions, width, depth)
        self.register_buffer("scale", channel_scales(view), persistent=False)
        self.trunk = perceptron(math.prod(view.shape), width, depth)
        self.logits = linear(width, num_actions, 0.01)
        self.value = linear(width, 1, 0.1)

    def legal_logits(self, observation: Tensor, rows: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.trunk((observation.to(self.scale.dtype) * self.scale).flatten(1))
        products = hidden.index_select(0, rows) * self.logits.weight.index_select(0, actions)
        return products.sum(1) + self.logits.bias.index_select(0, actions), self.value(hidden).squeeze(1)


def channel_scales(view: View) -> Tensor:
    """The factors that bring each channel within -1 to 1."""
    return torch.tensor([1 / max(1, channel.high, -channel.low) for channel in view.channels])


def linear(inputs: int, outputs: int, gain: float = 1.0, *, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=gain / math.sqrt(max(1, inputs)))
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def perceptron(inputs: int, width: int, depth: int) -> nn.Sequential:
    sizes = [inputs] + [width] * (depth - 1)
    return nn.Sequential(*(layer for size in sizes for layer in (linear(size, width, math.sqrt(2)), nn.ReLU(True))))
