"""What the learner saw and did, and what that turned out to be worth."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from petri.compiled.record import Array

from ..networks.inputs import Inputs


@dataclass(frozen=True)
class Experience:
    """N moves, in positions with M legal moves in all."""

    inputs: Inputs
    log_policy: Array
    """(M,): what the move was drawn from: the network's policy, or the search's."""
    choices: Array
    """(N,): the move's place among its position's."""
    values: Array
    advantages: Array

    def __len__(self) -> int:
        return len(self.choices)

    @property
    def chosen(self) -> Array:
        """(N,): the moves made, as indices into the M."""
        chosen: Array = self.inputs.move_starts[:-1] + self.choices
        return chosen

    @property
    def returns(self) -> Array:
        returns: Array = self.values + self.advantages
        return returns

    def take(self, rows: Array) -> Self:
        log_policy = self.log_policy[self.inputs.moves_of(rows)]
        return type(self)(
            self.inputs.take(rows), log_policy, self.choices[rows], self.values[rows], self.advantages[rows]
        )

    def arrays(self) -> dict[str, Array]:
        return self.inputs.arrays() | {field.name: getattr(self, field.name) for field in dataclasses.fields(self)[1:]}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        inputs = Inputs(*(arrays[field.name] for field in dataclasses.fields(Inputs)))
        return cls(inputs, *(arrays[field.name] for field in dataclasses.fields(cls)[1:]))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        each = [part.arrays() for part in parts]
        return cls.from_arrays({name: np.concatenate([arrays[name] for arrays in each]) for name in each[0]})
