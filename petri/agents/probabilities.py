"""Check the probabilities that a user's agent states, and sample moves from them."""

from typing import Any

import numpy as np

from petri.compiled import rng
from petri.compiled.jit import bind, jit
from petri.compiled.record import Array
from petri.errors import InvalidInputError

_TOLERANCE = 1e-2
"""Of a row's sum. A softmax in half precision is off by a few thousandths."""


def as_array(answer: Any) -> Any:
    """A torch tensor, wherever it is and with any gradient, as NumPy can read it. Anything else stays as it is."""
    if not hasattr(answer, "detach"):
        return answer
    tensor = answer.detach().cpu()
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()


def checked_probabilities(stated: Any, masks: Array, name: str) -> Array:
    """As floats of the masks' shape. Raises InvalidInputError unless each row shares 1 among its legal actions."""
    wanted = f"{name}: probabilities must be numbers of shape {masks.shape}"
    try:
        given = np.asarray(as_array(stated))
    except (ValueError, TypeError, RuntimeError) as error:
        raise InvalidInputError(f"{wanted}: {error}") from None
    if given.dtype.kind not in "biuf" or given.shape != masks.shape:
        raise InvalidInputError(f"{wanted}, not {given.dtype} of shape {given.shape}")
    shares: Array = np.require(given, np.float32 if given.dtype == np.float32 else np.float64, ["C", "W"])
    if (row := bind(_first_refused)(shares, masks)) >= 0:
        cause = _cause(shares[row], masks[row])
        raise InvalidInputError(f"{name} does not share a probability of 1 among the legal actions: {cause}")
    return shares


@jit
def _first_refused(shares: Array, masks: Array) -> int:
    for row in range(len(shares)):
        legal = stray = 0.0
        for action in range(shares.shape[1]):
            share = shares[row, action]
            if share != 0:
                if not share > 0:
                    return row
                legal += share * masks[row, action]
                stray += share * (1 - masks[row, action])
        if not (abs(legal - 1) <= _TOLERANCE and stray <= 1e-6):
            return row
    return -1


def _cause(shares: Array, mask: Array) -> str:
    for action in np.flatnonzero(~np.isfinite(shares) | (shares < 0)):
        return f"it gives {shares[action]:.3g} to action {action}"
    if (stray := shares[mask == 0].sum()) > 1e-6:
        return f"it gives {stray:.3g} to illegal ones, such as action {(shares * (mask == 0)).argmax()}"
    return f"its probabilities sum to {shares.sum():.4g}"


def sample(shares: Array, masks: Array, which: Array, rngs: Array) -> Array:
    """A legal move for each row of checked probabilities, which are of the games `which`."""
    moves = np.empty(len(which), np.int64)
    bind(_sample)(shares, masks, which, rngs, moves)
    return moves


@jit
def _sample(shares: Array, masks: Array, which: Array, rngs: Array, moves: Array) -> None:
    for row in range(len(which)):
        total = 0.0
        for action in range(shares.shape[1]):
            if masks[row, action]:
                total += shares[row, action]
        left = total * rng.uniform(rngs[which[row]])
        for action in range(shares.shape[1]):
            if masks[row, action] and shares[row, action] > 0:
                moves[row] = action
                left -= shares[row, action]
                if left <= 0:
                    break
