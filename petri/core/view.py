"""The layout of an observation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces


@dataclass(frozen=True)
class Channel:
    """One entry along an observation's last axis, with its bounds."""

    name: str
    high: int
    low: int = 0
    uniform: bool = False
    """It has one value all over the grid, which saves a network some work."""


@dataclass(frozen=True)
class View:
    """One way to observe a game.

    `write(board, state, seat, out, follows)` is compiled, and leaves a seat's whole observation in `out`. If
    `follows`, then `out` holds some seat's observation of the same game one step ago, and only changes need writing.
    """

    write: Callable[..., None]
    grid: tuple[int, ...]
    channels: tuple[Channel, ...]
    dtype: type[np.integer[Any]] = np.int8

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.grid, len(self.channels))

    @property
    def nbytes(self) -> int:
        return int(np.prod(self.shape)) * np.dtype(self.dtype).itemsize

    def space(self) -> spaces.Box:
        low = np.broadcast_to([channel.low for channel in self.channels], self.shape)
        high = np.broadcast_to([channel.high for channel in self.channels], self.shape)
        return spaces.Box(low.astype(self.dtype), high.astype(self.dtype), dtype=self.dtype)
