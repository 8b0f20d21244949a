"""Statistics across training seeds and tasks, after Agarwal et al. (2021), with 95% intervals. Tasks weigh alike.

An interval joins two margins as a root sum of squares: that of the seeds, and that of the games they were scored on.
`docs/evaluation.md` has each interval's coverage.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from petri.compiled.record import Array
from petri.evaluation.benchmark import NASH_CONV_RANGE
from petri.evaluation.intervals import TAIL

Estimate = dict[str, Any]
"""A `value`, and its `interval` or None. One seed gives none."""
_NORMAL = float(ndtri(1 - TAIL))
_STUDENT = 0.99
"""The quantile of Student's t. At 0.975, the intervals of a few skewed seeds hold the truth only 88% of the time."""
_NEAR = 0.05
"""The share of a step by which a figure may miss it."""


class Scores(NamedTuple):
    """A method's on one task, from 0 to 1."""

    seeds: Array
    """A figure for each training seed, along the first axis."""
    rounds: float
    """How many independent rounds of games lie behind them all. A round is the games of one seed of a match."""
    shared: Array | float = 0.0
    """The variance of their mean that comes from the games, and that the spread of the seeds may not show."""
    anchors: tuple[float, float] = 0.0, 1.0
    """The figures that count as 0 and as 1 in every estimate."""

    @classmethod
    def of_matches(cls, matches: Sequence[Array], agents: int) -> Self:
        """From the points (seeds, games) of matches that weigh alike, and whose nth rounds share a seed."""
        count, longest = len(matches[0]), max(math.ceil(points.shape[1] / agents) for points in matches)
        luck, weights = np.zeros((count, longest)), np.zeros(longest)
        for points in matches:
            starts, total = np.arange(0, points.shape[1], agents), points.shape[1] * len(matches)
            luck[:, : len(starts)] += np.add.reduceat(points - points.mean(axis=1, keepdims=True), starts, 1) / total
            weights[: len(starts)] += np.diff(starts, append=points.shape[1]) / total
        covariance = ((luck.sum(axis=0) ** 2).sum() - (luck**2).sum()) / max(1, count * (count - 1))
        seeds = np.mean([points.mean(axis=1) for points in matches], axis=0)
        return cls(seeds, 1 / (weights @ weights), max(0.0, covariance))

    @classmethod
    def of_means(cls, seeds: Array, games: int, agents: int, *, same_games: bool) -> Self:
        """From each seed's mean in `games` games. If they were the same ones, all their luck is taken as shared."""
        sets, mean = 1 if same_games else len(seeds), seeds.mean(axis=0)
        return cls(seeds, sets * math.ceil(games / agents), mean * (1 - mean) / (sets * games))

    @classmethod
    def of_nash_conv(cls, seeds: Array, random: float, best: float) -> Self:
        """On a log scale. No games lie behind them."""
        logs = np.log(np.maximum([random, best, *seeds], 1e-99))
        zero, one, *places = 1 - np.interp(logs, np.log(NASH_CONV_RANGE), [0, 1])
        return cls(np.array(places), math.inf, anchors=(zero, one))

    def normalised(self, figures: Array | list[float]) -> Array:
        return np.asarray((np.asarray(figures) - self.anchors[0]) / (self.anchors[1] - self.anchors[0]))

    def luck(self) -> Array:
        """How much lower and higher the mean may be in other games."""
        return _share_margins(self.seeds.mean(axis=0), self.shared, self.rounds)

    def moved(self, amount: float) -> Self:
        return self._replace(seeds=(self.seeds + amount).clip(0, 1))


def mean_score(scores: Scores) -> Estimate:
    mean, count = scores.seeds.mean(axis=0), len(scores.seeds)
    if count < 2:
        return _estimate(scores.normalised(mean), None)
    half = stdtrit(count - 1, _STUDENT) * np.sqrt(_variance_of_mean(scores.seeds))
    found = _estimate(mean, np.hypot(_skewed(half, mean, 1 - mean), scores.luck()))
    return {key: scores.normalised(figures).tolist() for key, figures in found.items()}


def mean_figure(seeds: Array, least: float = -math.inf) -> Estimate:
    """Of figures with no known scale. Where all the seeds agree nothing tells their spread, and the ends are NaN."""
    mean = seeds.mean(axis=0)
    if len(seeds) < 2:
        return _estimate(mean, None)
    half = np.where(
        np.ptp(seeds, axis=0), stdtrit(len(seeds) - 1, _STUDENT) * np.sqrt(_variance_of_mean(seeds)), np.nan
    )
    # Figures that all have one sign are taken to have a bound at 0.
    below, above = (np.where((sign * seeds >= 0).all(axis=0), abs(mean), math.inf) for sign in (1, -1))
    return _estimate(mean, _skewed(half, below, above), least, math.inf)


def interquartile_mean(tasks: Sequence[Scores]) -> Estimate:
    """The mean of the middle half of the runs. The seeds' margin is a jackknife's, with Welch's degrees of freedom."""
    value = _middle_mean(tasks)
    if min(len(task.seeds) for task in tasks) < 2:
        return _estimate(value, None)
    variances, freedom = np.zeros(len(tasks)), np.array([len(task.seeds) - 1 for task in tasks])
    for index, task in enumerate(tasks):
        others = [*tasks[:index], *tasks[index + 1 :]]
        without = (task._replace(seeds=np.delete(task.seeds, seed)) for seed in range(len(task.seeds)))
        variances[index] = freedom[index] * np.var([_middle_mean([rest, *others]) for rest in without])
    welch = variances.sum() ** 2 / (variances**2 / freedom).sum() if variances.max() > 1e-24 else 1
    half = stdtrit(welch, _STUDENT) * math.sqrt(variances.sum())
    # All tasks move at once: among equal tasks, one that moved alone would soon be cut off.
    luck = [
        abs(_middle_mean([it.moved(sign * it.luck()[side]) for it in tasks]) - value)
        for side, sign in enumerate((-1, 1))
    ]
    least, most = (_middle_mean([it.moved(amount) for it in tasks]).item() for amount in (-1, 1))
    return _estimate(value, np.hypot(_skewed(half, value - least, most - value), luck), least, most)


def profile(tasks: Sequence[Scores], thresholds: Array) -> Estimate:
    """The share of the runs above each threshold."""

    def above(task: Scores, seeds: Array) -> Array:
        return task.normalised(seeds)[:, None] > thresholds

    return _over_tasks([_share(task, functools.partial(above, task), task.luck()) for task in tasks])


def improvement(tasks: Sequence[Scores], others: Sequence[Scores]) -> Estimate:
    """The chance that a run of one method beats a run of another, on a task drawn evenly. A tie counts half."""
    shares = []
    for own, other in zip(tasks, others, strict=True):
        gap = np.hypot(own.luck(), other.luck()[::-1])
        shares.append(_share(own, functools.partial(_beaten, other.seeds), gap, _beaten(own.seeds, other.seeds)))
    return _over_tasks(shares)


def common_steps(curves: Sequence[Sequence[int]]) -> tuple[Array, Array]:
    """The steps of the curve that ends first at which every curve has a figure, and (curves, steps) its place there.

    A figure may be a little off its step: with `sb3` or `psro`, seeds are measured a little apart.
    """
    steps = np.array(min(curves, key=max))
    places = np.array([np.rint(np.interp(steps, curve, np.arange(len(curve)))) for curve in curves], np.int64)
    found = np.array([np.array(curve)[own] for curve, own in zip(curves, places, strict=True)])
    kept = (abs(found - steps) <= _NEAR * steps).all(axis=0)
    return steps[kept], places[:, kept]


def _middle_mean(tasks: Sequence[Scores]) -> Array:
    """A run that straddles a quartile counts for the part of it that lies inside."""
    runs = np.concatenate([task.normalised(task.seeds) for task in tasks])
    weights = np.concatenate([np.full(len(task.seeds), 1 / len(task.seeds) / len(tasks)) for task in tasks])
    order = np.argsort(runs)
    return np.asarray(2 * np.diff(weights[order].cumsum().clip(0.25, 0.75), prepend=0.25) @ runs[order])


def _beaten(others: Array, seeds: Array) -> Array:
    """For each of the seeds, the share of the others that it beats. Rounding keeps equal scores equal."""
    mine, theirs = seeds.round(12), np.sort(others.round(12))
    return np.asarray((theirs.searchsorted(mine, "left") + theirs.searchsorted(mine, "right")) / (2 * len(theirs)))


def _share(
    task: Scores, of_seeds: Callable[[Array], Array], luck: Array, *of_rivals: Array
) -> tuple[Array, Array | None]:
    """The mean of a figure from 0 to 1 for each seed, and its margins. `luck` is how far all the scores may move.

    `of_rivals` has the like figure for each seed of a method that it is compared with, whose seeds are a sample too.
    """
    samples = of_seeds(task.seeds), *of_rivals
    share, fewest = samples[0].mean(axis=0), min(map(len, samples))
    if fewest < 2:
        return share, None
    moved = np.array([of_seeds(task.moved(amount).seeds).mean(axis=0) for amount in luck * [-1, 1]])
    return share, np.hypot(_share_margins(share, sum(map(_variance_of_mean, samples)), fewest), moved - share)


def _over_tasks(shares: Sequence[tuple[Array, Array | None]]) -> Estimate:
    values, margins = zip(*shares, strict=True)
    joined = None if any(it is None for it in margins) else np.linalg.norm(margins, axis=0) / len(shares)
    return _estimate(np.mean(values, axis=0), joined)


def _variance_of_mean(seeds: Array) -> Array:
    return np.asarray(seeds.var(axis=0, ddof=1) / len(seeds))


def _share_margins(share: Array, variance: Array | float, samples: float) -> Array:
    """Down and up, for a mean of samples from 0 to 1. If all are alike, they are the exact binomial ones."""
    unseen = 1 - TAIL ** (1 / samples)
    return np.asarray(np.hypot(_NORMAL * np.sqrt(variance), unseen * np.array([share, 1 - share])))


def _skewed(half: Array, below: Array, above: Array) -> Array:
    """The margins down and up of a mean that has so much room `below` and `above` it.

    Figures near a bound are skewed away from it, so that side grows by the second-order term of a logit interval,
    up to three times its size.
    """
    lean = half**2 * (1 / np.maximum(below, 1e-9) - 1 / np.maximum(above, 1e-9))
    return np.asarray(half + np.clip([-lean, lean], 0, 2 * half))


def _estimate(value: Array, margins: Array | None, least: float = 0, most: float = 1) -> Estimate:
    if margins is None:
        return {"value": value.tolist(), "interval": None}
    return {
        "value": value.tolist(),
        "interval": np.clip([value - margins[0], value + margins[1]], least, most).tolist(),
    }


def ends(interval: Sequence[float] | None) -> list[float] | None:
    """One interval as JSON can hold it."""
    return None if interval is None or math.isnan(interval[0]) else list(interval)
