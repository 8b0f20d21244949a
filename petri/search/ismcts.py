"""Monte Carlo tree search with priors, compiled. Every node keeps a value for each seat.

Where things are hidden, each simulation deals them anew, and a node stands for all positions that its actions
lead to: single-observer information-set MCTS (Cowling, Powley and Whitehouse, 2012).
"""

import math
from typing import Annotated, Any

import numpy as np

from petri.compiled.jit import inline, jit
from petri.compiled.memory import clear, overwrite, stack_array
from petri.compiled.record import Array
from petri.core.boards import board_of
from petri.core.kernels import AnyPlayers, AnyRules, payoff
from petri.core.rules import MAX_PLAYERS, RUNNING, BaseBoard, BaseState

MAX_CHILDREN = 24
"""In one position only the likeliest actions are searched."""
EXPLORATION = 2.0
"""In standard deviations of the leaf values so far, so that it suits any game and any stage of it."""
FLAT_SHARE = 0.15
"""How much of the prior is spread evenly, so that the search can overrule the game's ratings."""

ROOT, NO_NODE = 0, -1
_new_values = stack_array(np.float64, MAX_PLAYERS)


class Node:
    action: Annotated[int, np.int32]
    parent: Annotated[int, np.int32]
    first_child: Annotated[int, np.int32]
    sibling: Annotated[int, np.int32]
    visits: Annotated[int, np.int32]
    availability: Annotated[int, np.int32]
    """How often it could have been chosen."""
    prior: Annotated[float, np.float32]
    """0 while its action is not legal in the position at hand."""
    totals: Annotated[Array, np.float32, MAX_PLAYERS]


@inline
def _new_node(nodes: Array, index: int, parent: int, action: int) -> None:
    node = nodes[index]
    clear(node)
    node.action, node.parent, node.first_child, node.sibling = action, parent, NO_NODE, NO_NODE
    if parent != NO_NODE:
        node.sibling, nodes[parent].first_child = nodes[parent].first_child, index


@jit
def _keep_likeliest(actions: Array, priors: Array) -> int:
    """Move the best-rated actions to the front, turn their ratings into priors, and return their number."""
    kept = min(len(actions), MAX_CHILDREN)
    for front in range(kept if kept < len(actions) else 0):
        best = front
        for index in range(front + 1, len(actions)):
            if priors[index] > priors[best]:
                best = index
        actions[front], actions[best] = actions[best], actions[front]
        priors[front], priors[best] = priors[best], priors[front]
    top, total = -math.inf, 0.0
    for index in range(kept):
        top = max(top, priors[index])
    for index in range(kept):
        priors[index] = math.exp(priors[index] - top)
        total += priors[index]
    for index in range(kept):
        priors[index] = (1 - FLAT_SHARE) * priors[index] / total + FLAT_SHARE / kept
    return kept


@jit
def _expand(nodes: Array, used: int, parent: int, actions: Array, priors: Array) -> int:
    """Give a node the priors of the position at hand, with a new child for each new action. Return the nodes used."""
    child = nodes[parent].first_child
    while child != NO_NODE:
        nodes[child].prior = 0.0
        for index in range(len(actions)):
            if actions[index] == nodes[child].action:
                nodes[child].prior, priors[index] = priors[index], 0.0
        child = nodes[child].sibling
    for index in range(len(actions)):
        if priors[index] > 0 and used < len(nodes):
            _new_node(nodes, used, parent, actions[index])
            nodes[used].prior = priors[index]
            used += 1
    return used


@jit
def _select(nodes: Array, parent: int, seat: int, exploration: float) -> int:
    """The child with the best upper bound for the seat to move. One never tried counts as good as its parent."""
    untried = nodes[parent].totals[seat] / max(1, nodes[parent].visits)
    best, best_bound, child = NO_NODE, -math.inf, nodes[parent].first_child + 0
    while child != NO_NODE:
        node = nodes[child]
        if node.prior > 0:
            node.availability += 1
            mean = node.totals[seat] / node.visits if node.visits else untried
            bound = mean + exploration * node.prior * math.sqrt(node.availability) / (1 + node.visits)
            if bound > best_bound:
                best, best_bound = child, bound
        child = node.sibling
    return best


@inline
def _back_up(nodes: Array, leaf: int, values: Array) -> None:
    while leaf != NO_NODE:
        nodes[leaf].visits += 1
        for seat in range(len(values)):
            nodes[leaf].totals[seat] += values[seat]
        leaf = nodes[leaf].parent


@inline
def _most_visited(nodes: Array, seat: int) -> int:
    best = child = nodes[ROOT].first_child
    while child != NO_NODE:
        if (nodes[child].visits, nodes[child].totals[seat]) > (nodes[best].visits, nodes[best].totals[seat]):
            best = child
        child = nodes[child].sibling
    return int(nodes[best].action)


@jit
def search(
    rules: AnyRules,
    players: AnyPlayers,
    boards: Array,
    states: Array,
    which: Array,
    rngs: Array,
    moves: Array,
    simulations: int,
    hidden: bool,
    nodes: Array,
    spare: Array,
    actions: Array,
    ratings: Array,
) -> None:
    """Write a move for each of the games `which`. The last four arguments are scratch; `spare` is one state."""
    state: BaseState = spare[0]
    values: Any = _new_values()[: boards[0].players]
    for row in range(len(which)):
        root, rng = states[which[row]], rngs[which[row]]
        board: BaseBoard = board_of(boards, root)
        if rules.legal_actions(board, root, actions) == 1:
            moves[row] = actions[0]
            continue
        _new_node(nodes, ROOT, NO_NODE, 0)
        used, squares = 1, 0.0
        for done in range(simulations):
            mean = nodes[ROOT].totals[root.player] / max(1, done)
            exploration = EXPLORATION * math.sqrt(max(squares / max(1, done) - mean**2, 0.0) + 0.01 / (1 + done))
            overwrite(state, root)
            rules.resample(board, state, rng)
            at = ROOT
            while state.status == RUNNING and (at == ROOT or nodes[at].visits > 0):
                if nodes[at].first_child == NO_NODE or (hidden and at != ROOT):
                    legal = actions[: rules.legal_actions(board, state, actions)]
                    players.rate(board, state, rng, legal, ratings)
                    used = _expand(nodes, used, at, legal[: _keep_likeliest(legal, ratings)], ratings)
                child = _select(nodes, at, state.player, exploration)
                if child == NO_NODE:  # The tree is full.
                    break
                at = child
                rules.step(board, state, nodes[at].action + 0)
            if state.status == RUNNING:
                players.evaluate(board, state, rng, actions, values)
            else:
                for seat in range(board.players):
                    values[seat] = payoff(rules, board, state, seat)
            _back_up(nodes, at, values)
            squares += values[root.player] ** 2
        moves[row] = _most_visited(nodes, root.player)
