"""Tabular CFR+ (Tammelin, 2014): alternating updates, regrets floored at 0, and a linearly weighted average."""

from collections.abc import Callable

import numpy as np

from petri.compiled.record import Array
from petri.exact.tree import Tree


def cfr(tree: Tree, iterations: int, progress: Callable[[int, int], None] | None = None) -> Array:
    """The average policy after some iterations. With two players it nears an equilibrium."""
    regrets, average = np.zeros(len(tree.owners)), np.zeros(len(tree.owners))
    movers = tree.seats[tree.owners]
    for iteration in range(1, iterations + 1):
        for seat in range(tree.game.players):
            policy, own = tree.normalised(regrets), movers == seat
            worth = tree.expected_returns(seat, policy)[:-1]
            gains = worth - np.bincount(tree.owners, worth * policy)[tree.owners]
            regrets = np.maximum(regrets + own * gains, 0)
            average += iteration * own * tree.reach(policy)[:-1]
        if progress:
            progress(iteration, iterations)
    return tree.normalised(average)
