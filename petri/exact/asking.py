"""Ask an agent what it would do in every information state of a tree."""

import itertools
from collections.abc import Callable

import numpy as np

from petri.agents.base import Agent
from petri.compiled.record import Array
from petri.compiled.rng import generators
from petri.core.checks import checked_moves
from petri.errors import InvalidInputError
from petri.exact.tree import NO_CHOICE, Tree, distinct_rows

_AT_ONCE = 4096
_ROUNDS = itertools.count()
"""Numbers the rounds of questions, so that an agent that remembers takes none for the sequel of another."""


def policy_of(
    agent: Agent, tree: Tree, samples: int, seed: int, threads: int, progress: Callable[[int, int], None] | None
) -> tuple[Array, bool]:
    """The agent's policy, and whether it is exact. If not, it has the shares of `samples` moves in each state."""
    if members := agent.mixture():  # A member counts in an information state as often as its own moves lead there.
        policies, exact = zip(
            *(policy_of(it, tree, samples, seed, threads, progress) for _, it in members), strict=True
        )
        reach = np.array([weight for weight, _ in members]) @ [tree.reach(policy)[:-1] for policy in policies]
        return tree.normalised(reach), all(exact)
    game = tree.game
    if agent.remembers:
        asked = answer = np.arange(len(tree.examples))
    else:  # It answers alike wherever the table looks alike, so one question serves all those information states.
        views = game.observe(game.view(), tree.positions, np.arange(len(tree.positions)))[0]
        looks = distinct_rows(views)[1] * game.players + tree.positions["player"]
        _, asked, answer = np.unique(looks[tree.examples], return_index=True, return_inverse=True)

    table = np.zeros((len(asked), game.num_actions))
    for first in range(0, len(asked), _AT_ONCE):
        states = _lead_up(agent, tree, asked[first : first + _AT_ONCE], first // _AT_ONCE, threads)
        stated = agent.probabilities(game, states, np.arange(len(states)))
        if stated is None:
            table = _sample(agent, tree, asked, samples, seed, threads, progress)
            break
        table[first : first + _AT_ONCE] = stated

    policy = table[answer[tree.owners], tree.actions]
    if not ((policy >= 0).all() and np.allclose(np.bincount(tree.owners, policy), 1, rtol=0, atol=1e-4)):
        raise InvalidInputError(f"{agent.name} does not share a probability of 1 among the legal actions")
    return tree.normalised(policy), stated is not None


def _sample(
    agent: Agent,
    tree: Tree,
    asked: Array,
    samples: int,
    seed: int,
    threads: int,
    progress: Callable[[int, int], None] | None,
) -> Array:
    game = tree.game
    counts, total = np.zeros((len(asked), game.num_actions)), len(asked) * samples
    for part, first in enumerate(range(0, total, _AT_ONCE)):
        rows = np.arange(first, min(first + _AT_ONCE, total)) // samples
        states, rngs = _lead_up(agent, tree, asked[rows], part, threads), generators(seed, len(rows), stream=part)
        games = np.arange(len(rows))
        moves = agent.choose_on_threads(game, states, games, rngs, threads)
        np.add.at(counts, (rows, checked_moves(game, states, games, moves, agent.name)), 1)
        if progress:
            progress(first + len(rows), total)
    return counts / samples


def _lead_up(agent: Agent, tree: Tree, asked: Array, part: int, threads: int) -> Array:
    """A game in each of some information states. An agent that remembers is first led through its earlier moves."""
    trail, seed = [asked], next(_ROUNDS)
    while agent.remembers:
        previous = np.where(trail[-1] == NO_CHOICE, NO_CHOICE, tree.previous[trail[-1]])
        if (previous == NO_CHOICE).all():
            break
        trail.append(np.where(previous == NO_CHOICE, NO_CHOICE, tree.owners[previous]))
    for moment in reversed(trail):
        states = tree.positions[tree.examples[moment]]
        states["seed"] = seed
        if moment is not asked:
            which = np.flatnonzero(moment != NO_CHOICE)
            agent.choose_on_threads(tree.game, states, which, generators(0, len(states), part), threads)
    return states
