"""When a run has taken its steps. With `overrun: false` it ends before an iteration that might pass them. No torch."""

import itertools
from collections.abc import Iterable
from typing import Self

from petri.files.schema import Model, Natural

from ..config import Config

STATED = "budget/next_steps"
"""The column of a run's metrics that has `Strides.stated`, for readers without torch."""


class Strides(Model):
    """How many steps a run's iterations take."""

    shortest: Natural = 0
    longest: Natural = 0
    stated: Natural | None = None
    """The most that the next one takes, if the algorithm says so."""

    @classmethod
    def of(cls, logged: Iterable[int], stated: float | None = None) -> Self:
        """From the steps so far after each iteration, and the last row's `STATED`."""
        taken = [after - before for before, after in itertools.pairwise([0, *logged])]
        most = None if stated is None else max(0, int(stated))
        return cls(shortest=min(taken, default=0), longest=max(taken, default=0), stated=most)

    def after(self, taken: int, stated: int | None) -> Self:
        return type(self)(shortest=min(self.shortest or taken, taken), longest=max(self.longest, taken), stated=stated)

    def last_start(self, config: Config) -> int:
        """The last step at which an iteration may begin. It leaves room for the longest, and their range again."""
        room = 2 * self.longest - self.shortest if self.stated is None else self.stated
        return config.steps - (1 if config.overrun else max(1, room))
