"""From a population's payoffs to a mixture of it. `payoffs[i, j]` is what `i` gets when `j` holds all other seats."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linprog

from petri.compiled.record import Array

_REPLICATOR_STEPS = 20_000


def uniform(payoffs: Array) -> Array:
    """As in fictitious play."""
    return np.full(len(payoffs), 1 / len(payoffs))


def nash(payoffs: Array) -> Array:
    """For two players: the mixture whose worst payoff against any member is the highest, by linear programming."""
    count = len(payoffs)
    shortfalls = np.column_stack([-payoffs.T, np.ones(count)])  # The last variable is that worst payoff.
    total, bounds = [[1] * count + [0]], [(0, None)] * count + [(None, None)]
    return _tidied(linprog([0] * count + [-1], shortfalls, np.zeros(count), total, [1], bounds).x[:count])


def replicator(payoffs: Array) -> Array:
    """For any number of players: the time average of the replicator dynamics, over the later half of its steps."""
    logits, total = np.zeros(len(payoffs)), np.zeros(len(payoffs))
    for step in range(_REPLICATOR_STEPS):
        shares = np.exp(logits - logits.max())
        shares /= shares.sum()
        logits += 0.02 * payoffs @ shares
        total += shares * (2 * step >= _REPLICATOR_STEPS)
    return _tidied(total / total.sum())


def _tidied(shares: Array) -> Array:
    """A member with next to no weight would cost a network call at many a step, for nothing."""
    kept: Array = np.where(shares > 1e-3, shares, 0)
    kept /= kept.sum()
    return kept


SOLVERS: dict[str, Callable[[Array], Array]] = {"nash": nash, "uniform": uniform, "replicator": replicator}
