"""Gumbel search (Danihelka, Guez, Schrittwieser and Silver, 2022), compiled, for many games at once.

A simulation is split where the network is needed: `descend` finds a leaf in every game, the caller evaluates
them in one batch, and `expand` backs the values up. Where things are hidden, each simulation deals them anew,
and an edge has one child for each set of legal actions that it has led to.
"""

import math
from typing import Annotated, Any

import numpy as np

from petri.compiled import rng
from petri.compiled.jit import inline, jit
from petri.compiled.memory import clear, overwrite, stack_array
from petri.compiled.record import Array, Float, Int
from petri.core.boards import board_of
from petri.core.kernels import AnyRules, payoff
from petri.core.rewards import shaped_return
from petri.core.rules import MAX_PLAYERS, RUNNING, TERMINATED
from petri.core.teams import num_teams
from petri.networks.vectors import rank

MAX_EDGES = 16
"""In one position only the likeliest actions are searched."""
ROOT, NO_NODE = 0, -1

_per_team = stack_array(np.float64, MAX_PLAYERS)
_per_edge = stack_array(np.float64, MAX_EDGES)


class Node:
    team: Int
    """The mover's."""
    value: Float
    """The network's, for `team`."""
    key: Annotated[np.uint64, np.uint64]
    parent: Int
    parent_edge: Int
    sibling: Int
    """The next child of the same edge."""
    edges: Int
    move: Annotated[Array, np.int32, MAX_EDGES]
    """An edge's place among the node's legal actions."""
    action: Annotated[Array, np.int32, MAX_EDGES]
    logit: Annotated[Array, np.float32, MAX_EDGES]
    noise: Annotated[Array, np.float32, MAX_EDGES]
    visits: Annotated[Array, np.int32, MAX_EDGES]
    total: Annotated[Array, np.float32, MAX_EDGES]
    """Of the values for `team`."""
    child: Annotated[Array, np.int32, MAX_EDGES]


@jit
def _fill(node: Node, actions: Array, logits: Array, noise: float, generator: Array, scratch: Array) -> None:
    """Give a node edges for the actions whose logits, plus Gumbel noise, are highest, in descending order.

    Counting the moves ahead of each takes whole vectors at a time, and no branch that could be guessed wrong.
    """
    count = len(actions)
    gumbels, scores = scratch[0, :count], scratch[1, :count]
    for move in range(count):
        gumbels[move] = noise * rng.gumbel(generator) if noise else 0.0
        score = logits[move] + gumbels[move]
        scores[move] = score if score == score else -np.inf  # Every move needs a rank, even if the network has failed.
    node.edges = min(count, MAX_EDGES)
    for move in range(count):
        edge = rank(scores, count, move)
        if edge < MAX_EDGES:
            node.move[edge], node.logit[edge], node.noise[edge] = move, logits[move], gumbels[move]
            node.action[edge], node.child[edge] = actions[move], NO_NODE


@jit
def _improve(node: Node, scale: float, completed_q: Array) -> float:
    """Write each edge's completed Q, as the amount that it adds to the logit. Return the node's value."""
    visits = most = 0
    mass = expected = 0.0
    for edge in range(node.edges):
        if node.visits[edge]:
            prior = math.exp(node.logit[edge]) + 1e-30
            visits, most = visits + node.visits[edge], max(most, node.visits[edge])
            mass, expected = mass + prior, expected + prior * node.total[edge] / node.visits[edge]
    value = (node.value + visits * expected / mass) / (1 + visits) if visits else node.value
    for edge in range(node.edges):
        completed_q[edge] = (
            scale * (50 + most) * (node.total[edge] / node.visits[edge] - value) if node.visits[edge] else 0.0
        )
    return value


@jit
def _root_edge(root: Node, scale: float, visits: int) -> int:
    """Sequential halving: the best edge among those with just this many visits."""
    completed_q: Any = _per_edge()
    _improve(root, scale, completed_q)
    best, best_score = 0, -math.inf
    for edge in range(root.edges):
        score = root.noise[edge] + root.logit[edge] + completed_q[edge]
        if root.visits[edge] == visits and score > best_score:
            best, best_score = edge, score
    return best


@jit
def _inner_edge(node: Node, scale: float) -> int:
    """The edge whose share of the visits lags the improved policy most."""
    weights: Any = _per_edge()
    _improve(node, scale, weights)
    top, mass, visits = -math.inf, 0.0, 1
    for edge in range(node.edges):
        top = max(top, weights[edge] + node.logit[edge])
    for edge in range(node.edges):
        weights[edge] = math.exp(weights[edge] + node.logit[edge] - top)
        mass, visits = mass + weights[edge], visits + node.visits[edge]
    best, best_lag = 0, -math.inf
    for edge in range(node.edges):
        lag = weights[edge] / mass - node.visits[edge] / visits
        if lag > best_lag:
            best, best_lag = edge, lag
    return best


@inline
def _key(player: int, actions: Array) -> np.uint64:
    key = np.uint64(player)
    for action in actions:
        key = rng.mix(key + np.uint64(action) + np.uint64(0x9E3779B97F4A7C15))
    return key


@inline
def _back_up(tree: Array, at: int, edge: int, values: Array) -> None:
    """A team whose value is NaN gets the network's for the last position in which it was to move."""
    while at != NO_NODE:
        if math.isnan(values[tree[at].team]):
            values[tree[at].team] = tree[at].value
        tree[at].visits[edge] += 1
        tree[at].total[edge] += values[tree[at].team]
        at, edge = tree[at].parent, tree[at].parent_edge


@jit
def expand(
    trees: Array,
    rows: Array,
    index: int,
    teams: int,
    starts: Array,
    actions: Array,
    logits: Array,
    values: Array,
    noise: float,
    rngs: Array,
    scratch: Array,
) -> None:
    """Finish node `index` of the trees `rows` with the network's log-probabilities and value, and back it up."""
    shares: Any = _per_team()
    for leaf, row in enumerate(rows):
        node, moves = trees[row, index], slice(starts[leaf], starts[leaf + 1])
        node.value = values[leaf]
        _fill(node, actions[moves], logits[moves], noise, rngs[row], scratch)
        # The network values only the mover's team. Among more than two, a share of the opposite would be no value of
        # another's: a lead would vanish whenever a turn ends, and the search would pay any price to go on.
        for team in range(teams):
            shares[team] = node.value if team == node.team else -node.value if teams == 2 else math.nan
        _back_up(trees[row], node.parent, node.parent_edge, shares)


@jit
def descend(
    rules: AnyRules,
    boards: Array,
    states: Array,
    which: Array,
    rngs: Array,
    trees: Array,
    index: int,
    schedule: Array,
    scale: float,
    margin: tuple[float, float],
    leaves: Array,
    rows: Array,
    actions: Array,
) -> int:
    """Walk each tree to a new position, begin node `index` for it, and leave it in `leaves`.

    A walk that ends the game is backed up at once. `rows` gets the others, and their number is returned.
    `schedule[edges]` is the visit count that sequential halving serves next, at a root with so many edges.
    """
    teams, count = num_teams(boards[0]), 0
    rewards, scores, values = _per_team()[:teams], _per_team(), _per_team()
    for row in range(len(which)):
        tree, state = trees[row], leaves[row]
        if tree[ROOT].edges == 1:
            continue
        overwrite(state, states[which[row]])
        board = board_of(boards, state)
        rules.resample(board, state, rngs[row])
        at, edge = ROOT, _root_edge(tree[ROOT], scale, schedule[tree[ROOT].edges])
        while True:
            rules.step(board, state, tree[at].action[edge] + 0)
            if state.status != RUNNING:
                for team in range(teams):
                    rewards[team], scores[team] = payoff(rules, board, state, team), 0
                for seat in range(board.players):
                    scores[seat % teams] += rules.score(board, state, seat)
                shaped_return(rewards, scores, state.status == TERMINATED, margin, values)
                _back_up(tree, at, edge, values)
                break
            key = _key(state.player, actions[: rules.legal_actions(board, state, actions)])
            child = tree[at].child[edge] + 0
            while child != NO_NODE and tree[child].key != key:
                child = tree[child].sibling
            if child == NO_NODE:
                node = tree[index]
                clear(node)
                node.team, node.key, node.parent, node.parent_edge = state.player % teams, key, at, edge
                node.sibling, tree[at].child[edge] = tree[at].child[edge], index
                rows[count] = row
                count += 1
                break
            at, edge = child, _inner_edge(tree[child], scale)
    return count


@jit
def conclude(trees: Array, scale: float, starts: Array, logits: Array, choices: Array, values: Array) -> None:
    """Write each root's chosen move and value, and add the completed Q to the roots' `logits`."""
    completed_q: Any = _per_edge()
    for row in range(len(trees)):
        root, most = trees[row, ROOT], 0
        values[row] = _improve(root, scale, completed_q)
        for edge in range(root.edges):
            logits[starts[row] + root.move[edge]] += completed_q[edge]
            most = max(most, root.visits[edge])
        choices[row] = root.move[_root_edge(root, scale, most)]
