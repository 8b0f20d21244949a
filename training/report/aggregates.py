"""Statistics across tasks and seeds, as Agarwal et al. (2021) advise for few runs.

A method's `Scores` have an array for each task, with a figure for each seed. A statistic takes such arrays with any
axes in front, so that it serves all the resamples of a bootstrap at once.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit
from scipy.stats import trim_mean

from petri.compiled.record import Array

Scores = Sequence[Array]
RESAMPLES = 5000


def interquartile_mean(scores: Scores) -> Array:
    """Of all the runs together."""
    return np.asarray(trim_mean(np.concatenate(scores, axis=-1), 0.25, axis=-1))


def improvement(scores: Scores, others: Scores) -> Array:
    """The chance that a run of one method beats a run of another, on a task drawn evenly. A tie counts half."""
    pairs = (np.sign(own[..., :, None] - other[..., None, :]) for own, other in zip(scores, others, strict=True))
    return np.asarray(np.mean([(signs.mean(axis=(-2, -1)) + 1) / 2 for signs in pairs], axis=0))


def profile(scores: Scores, thresholds: Array) -> Array:
    """The share of the runs above each threshold."""
    return np.asarray((np.concatenate(scores, axis=-1)[..., None] > thresholds).mean(axis=-2))


def bootstrapped(statistic: Callable[..., Array], *methods: Scores) -> dict[str, Any]:
    """Its `value`, and its 95% percentile `interval` when each task's seeds are drawn anew. One seed gives none."""
    value, generator = statistic(*methods).tolist(), np.random.default_rng(0)
    if min(len(seeds) for scores in methods for seeds in scores) < 2:
        return {"value": value, "interval": None}
    drawn = ([generator.choice(seeds, (RESAMPLES, len(seeds))) for seeds in scores] for scores in methods)
    return {"value": value, "interval": np.percentile(statistic(*drawn), [2.5, 97.5], axis=0).tolist()}


def half_width(values: Array) -> Array:
    """Of Student's 95% interval for the mean along the first axis, which has at least two seeds."""
    return np.asarray(stdtrit(len(values) - 1, 0.975) * values.std(axis=0, ddof=1) / math.sqrt(len(values)))
