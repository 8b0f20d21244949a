"""Feature extractors for Stable-Baselines3, one for each kind of observation.

Pass one as `policy_kwargs={"features_extractor_class": ...}`. Each gives `width` features from `depth` layers.
"""

import math

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from petri.core.checks import check_count
from petri.errors import InvalidInputError

_INNER = 32
"""Features of one cell or one spot."""
_LARGEST_SIDE = 8
_OWN, _OPPONENT, _ROW, _COL, _FIRST_LINE = 0, 1, 10, 11, 12
"""Columns of `spots`."""


def _sizes(width: int, depth: int) -> tuple[int, int]:
    return check_count("width", width, 1, 4096), check_count("depth", depth, 1, 16)


def _layers(inputs: int, width: int, depth: int) -> nn.Sequential:
    sizes = [inputs] + [width] * (depth - 1)
    return nn.Sequential(*(layer for size in sizes for layer in (nn.Linear(size, width), nn.ReLU(True))))


class PlanesExtractor(BaseFeaturesExtractor):
    """Convolutions over planes whose channels come last. A large grid is halved until no side is over 8."""

    scale: Tensor

    def __init__(self, observation_space: spaces.Box, width: int = 128, depth: int = 2) -> None:
        width, depth = _sizes(width, depth)
        super().__init__(observation_space, width)
        if not isinstance(observation_space, spaces.Box):
            raise InvalidInputError(f"PlanesExtractor reads a Box of planes, not {type(observation_space).__name__}")
        *rest, cols, channels = (1, *observation_space.shape)
        rows = math.prod(rest)
        self._shape = rows, cols, channels
        reach = np.maximum(observation_space.high.astype(np.float32), -observation_space.low.astype(np.float32))
        self.register_buffer("scale", torch.as_tensor(1 / np.maximum(1, reach)), persistent=False)
        self.convolutions = nn.Sequential()
        while not self.convolutions or max(rows, cols) > _LARGEST_SIDE:
            stride = 2 if max(rows, cols) > _LARGEST_SIDE else 1
            self.convolutions.extend([nn.Conv2d(channels, _INNER, 3, stride, padding=1), nn.ReLU(True)])
            rows, cols, channels = math.ceil(rows / stride), math.ceil(cols / stride), _INNER
        self.layers = _layers(rows * cols * _INNER, width, depth)

    def forward(self, observations: Tensor) -> Tensor:
        planes = (observations * self.scale).reshape(-1, *self._shape).permute(0, 3, 1, 2)
        features: Tensor = self.layers(self.convolutions(planes).permute(0, 2, 3, 1).flatten(1))
        return features


class SpotsExtractor(BaseFeaturesExtractor):
    """Reads `observation="spots"`. Each spot hears from those that it is joined to, and each side's are summed.

    It computes only on the rows that hold a spot, and their order does not matter.
    """

    scale: Tensor
    firsts: Tensor

    def __init__(self, observation_space: spaces.Box, width: int = 128, depth: int = 2) -> None:
        width, depth = _sizes(width, depth)
        super().__init__(observation_space, width)
        if not _is_spots(observation_space):
            raise InvalidInputError("SpotsExtractor reads observation='spots'; for planes, use PlanesExtractor")
        highs = observation_space.high[0, :_FIRST_LINE].astype(np.int64)
        self._cols, self._flags = int(highs[_COL]) + 1, int((highs + 1).sum())
        self.register_buffer("scale", torch.as_tensor(2 / np.maximum(1, highs), dtype=torch.float32), persistent=False)
        self.register_buffer("firsts", torch.as_tensor(np.cumsum(highs + 1) - (highs + 1)), persistent=False)
        self.spot = nn.Linear(self._flags + _FIRST_LINE + 1, _INNER)
        self.joined = nn.Linear(2 * _INNER, _INNER)
        self.places = nn.Embedding((int(highs[_ROW]) + 1) * self._cols, 2 * _INNER)
        self.layers = _layers(2 * 3 * _INNER, width, depth)

    def forward(self, observations: Tensor) -> Tensor:
        count, rows = observations.shape[:2]
        present = observations[..., _OWN] + observations[..., _OPPONENT] > 0
        present[:, 0] = True  # It tells the phase, with or without a spot.
        kept = present.flatten().nonzero().squeeze(1)
        table, position = observations.flatten(0, 1).index_select(0, kept), kept // rows
        facts, lines = table[:, :_FIRST_LINE], table[:, _FIRST_LINE:].long()
        codes = facts.long()
        flags = table.new_zeros(len(table), self._flags).scatter_(1, codes + self.firsts, 1)
        line_count = (lines > 0).sum(1, keepdim=True)
        spots = self.spot(torch.cat([flags, facts * self.scale - 1, line_count / 2], 1)).relu_()

        listeners, slots = lines.nonzero(as_tuple=True)
        speakers = torch.searchsorted(kept, position[listeners] * rows + lines[listeners, slots] - 1)
        heard = torch.zeros_like(spots).index_add_(0, listeners, spots.index_select(0, speakers))
        spots = self.joined(torch.cat([spots, heard / 2], 1)).relu_()

        # Actions are numbered by cell, so the sums must keep what stands where: a cell's own code multiplies its spot.
        placed = spots.repeat(1, 2) * self.places(codes[:, _ROW] * self._cols + codes[:, _COL])
        sides = spots.new_zeros(2 * count, 3 * _INNER)
        sides.index_add_(0, 2 * position + codes[:, _OWN], torch.cat([spots, placed], 1))
        features: Tensor = self.layers(sides.view(count, -1) / 8)
        return features


def _is_spots(space: spaces.Box) -> bool:
    """Whether it is a table whose last columns, and only those, can name its rows."""
    if not isinstance(space, spaces.Box) or space.dtype != np.int16 or len(space.shape) != 2:
        return False
    rows, columns = space.shape
    return columns > _FIRST_LINE and not space.low.any() and bool((space.high[:, _FIRST_LINE:] == rows).all())


def extractor_for(observation_space: spaces.Box) -> type[PlanesExtractor] | type[SpotsExtractor]:
    """The extractor that reads this kind of observation."""
    return SpotsExtractor if _is_spots(observation_space) else PlanesExtractor
