"""Frame stacking, for networks that see more than the present."""

import dataclasses

import numpy as np

from petri.compiled.record import Array
from petri.core.game import Game

from .inputs import Inputs


class FrameStack:
    """Stacks, for each seat of each game, the frames that it saw at its last few moves."""

    def __init__(self, stack: int) -> None:
        self.stack = stack
        self.arrays: dict[str, Array] = {}

    def remember(self, inputs: Inputs, game: Game, states: Array, which: Array) -> Inputs:
        """Stack a frame of `states[which]` on the earlier ones, and keep it. A new game starts from blank frames."""
        if self.stack == 1:
            return inputs
        *grid, width = inputs.summary.shape[1:]
        shape = (len(states), game.players, *grid, width * self.stack)
        if "frames" not in self.arrays or self.arrays["frames"].shape != shape:
            self.arrays = {"frames": np.zeros(shape, inputs.summary.dtype), "moment": np.full((*shape[:2], 2), -1)}
        frames, moment, at = self.arrays["frames"], self.arrays["moment"], (which, inputs.seats)
        seeds, steps = states["seed"][which], states["steps"][which]
        same_game = moment[at][:, 0] == seeds
        new_game, asked_again = ~same_game | (moment[at][:, 1] > steps), same_game & (moment[at][:, 1] == steps)
        frames[which[new_game], inputs.seats[new_game]] = 0
        stacked = self.recall(inputs, which)
        stacked.summary[asked_again, ..., width:] = frames[at][asked_again, ..., width:]
        frames[at], moment[at] = stacked.summary, np.stack([seeds, steps], 1)
        return stacked

    def recall(self, inputs: Inputs, which: Array, seats: Array | None = None) -> Inputs:
        """Stack a frame on a seat's earlier ones and keep nothing.

        A search passes its roots' `seats`: any other mover gets blank frames, since its memory is private.
        """
        if self.stack == 1:
            return inputs
        earlier = self.arrays["frames"][which, inputs.seats][..., : -inputs.summary.shape[-1]]
        if seats is not None:
            earlier[seats != inputs.seats] = 0
        return dataclasses.replace(inputs, summary=np.concatenate([inputs.summary, earlier], -1))
