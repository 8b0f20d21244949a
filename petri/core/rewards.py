"""The optional dense reward: at every step, a weight times the change in each seat's score margin."""

import math
import numbers
from typing import Any

from petri.compiled.record import Array
from petri.errors import InvalidInputError


def check_weight(weight: Any) -> float:
    if isinstance(weight, bool) or not isinstance(weight, numbers.Real) or not 0 <= float(weight) < math.inf:
        raise InvalidInputError(f"dense_reward is the reward for a point of margin: a number from 0 up, not {weight!r}")
    return float(weight)


def margins(scores: Array) -> Array:
    """Along the last axis, each score less the mean of the others. They sum to zero."""
    players = scores.shape[-1]
    lead: Array = (players * scores - scores.sum(-1, keepdims=True)) / (players - 1)
    return lead
