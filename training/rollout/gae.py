"""Generalised advantage estimation (Schulman et al., 2016) along each seat's own moves."""

import numpy as np

from petri.compiled.jit import bind, jit
from petri.compiled.record import Array
from petri.errors import InvalidInputError

from .transitions import ENDED, PENDING, Transitions


def gae(rollout: Transitions, gamma: float, gae_lambda: float) -> Array:
    """(N,) advantages, discounted once for each of a seat's own moves. Adding `rollout.values` gives the λ-returns.

    A pending row gets 0: it only lends its value to the move before.
    """
    successors, count = np.ascontiguousarray(rollout.successors, np.int64), len(rollout.successors)
    rewards, values = (np.ascontiguousarray(each, np.float32) for each in (rollout.rewards, rollout.values))
    if not rewards.shape == values.shape == (count,) or ((successors < PENDING) | (successors >= count)).any():
        raise InvalidInputError("a rollout needs a reward, a value and a successor among its rows for each row")
    advantages = np.zeros(count, np.float32)
    bind(_estimate)(successors, rewards, values, float(gamma), float(gae_lambda), advantages)
    return advantages


@jit
def _estimate(successors: Array, rewards: Array, values: Array, gamma: float, gae_lambda: float, out: Array) -> None:
    for row in range(len(out) - 1, -1, -1):
        later = successors[row]
        if later == ENDED:
            out[row] = rewards[row] - values[row]
        elif later != PENDING:
            out[row] = rewards[row] + gamma * (values[later] + gae_lambda * out[later]) - values[row]
