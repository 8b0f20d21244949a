"""How much hidden cards matter on a board of Fungal Feud: the least exploitable deterministic policy that we can find.

    python benchmarks/mixing.py mini

For each seat it *dives*: it solves the game by CFR+, fixes that seat's likeliest action in its earliest open
information states, and solves again, until none is open. The surest states of a level are fixed first. Merely rounding
an equilibrium would overstate the need to mix.
"""

import dataclasses
import sys

import numba
import numpy as np

import petri
from petri.compiled.record import Array
from petri.exact.tree import NO_CHOICE, Tree, distinct_rows, game_tree


@numba.njit
def _iterate(
    states: Array,
    starts: Array,
    previous: Array,
    leaves: Array,
    payoffs: Array,
    allowed: Array,
    regrets: Array,
    count: int,
) -> Array:
    """CFR+ among the allowed choices. Returns each choice's weight in the average. `states` lists seat 0's first."""
    policy, reach, average = np.zeros(len(regrets)), np.ones(len(regrets) + 1), np.zeros(len(regrets))
    worth = np.zeros(len(reach))
    for iteration in range(count + 1):
        for seat in range(2):
            if iteration:
                worth[:] = 0
                for leaf in range(len(payoffs)):
                    worth[leaves[seat, leaf]] += (1 - 2 * seat) * payoffs[leaf] * reach[leaves[1 - seat, leaf]]
                for state in states[seat][::-1]:
                    value = 0.0
                    for choice in range(starts[state], starts[state + 1]):
                        value += policy[choice] * worth[choice]
                    for choice in range(starts[state], starts[state + 1]):
                        regrets[choice] = max(0.0, regrets[choice] + worth[choice] - value)
                    worth[previous[state]] += value
            for state in states[seat]:
                total = 0.0
                for choice in range(starts[state], starts[state + 1]):
                    policy[choice] = allowed[choice] * (regrets[choice] + 1e-20)
                    total += policy[choice]
                for choice in range(starts[state], starts[state + 1]):
                    policy[choice] /= total
                    reach[choice] = reach[previous[state]] * policy[choice]
                    average[choice] += iteration * reach[choice]
    return average


class Solver:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.starts = tree, np.searchsorted(tree.owners, np.arange(len(tree.examples) + 1))

    def solve(self, allowed: Array, regrets: Array, iterations: int) -> Array:
        """It leaves out whatever the allowed choices do not lead to."""
        tree = self.tree
        reached = tree.reach(allowed.astype(float)) > 0
        states = tuple(np.flatnonzero((tree.seats == seat) & reached[tree.previous]) for seat in (0, 1))
        live = reached[tree.last_choices].all(axis=0)
        leaves, payoffs = np.ascontiguousarray(tree.last_choices[:, live]), tree.payoffs[0, live]
        average = _iterate(states, self.starts, tree.previous, leaves, payoffs, allowed, regrets, iterations)
        return tree.normalised(average + 1e-30 * allowed)

    def dive(self, seat: int, policy: Array, regrets: Array, iterations: int, rounds: int) -> Array:
        tree, allowed, regrets = self.tree, np.ones(len(policy), np.bool_), regrets.copy()
        for states, _ in tree.levels:
            is_open = np.zeros(len(tree.examples), np.bool_)
            is_open[states] = tree.seats[states] == seat
            for left in range(rounds, 0, -1):
                sureness = np.maximum.reduceat(policy, self.starts[:-1])
                mixed = is_open & (sureness < 0.99) & (tree.reach(allowed.astype(float))[tree.previous] > 0)
                bar = np.quantile(sureness[mixed], 1 - 1 / left) if mixed.any() else 0
                fixed = is_open & ((sureness >= bar) | ~mixed)
                likeliest = np.flatnonzero(policy == sureness[tree.owners])
                allowed[fixed[tree.owners]] = False
                allowed[likeliest[np.searchsorted(tree.owners[likeliest], np.flatnonzero(fixed))]] = True
                is_open &= ~fixed
                if not mixed.any():
                    break
                policy = self.solve(allowed, regrets, iterations)
        return tree.normalised(allowed.astype(float))


def without_last_turn(tree: Tree) -> Tree:
    """An equal game that is far smaller: in the last turn, the mover wins if it can, and nothing else matters."""
    (states, choices), lasts = tree.levels[-1], tree.last_choices.copy()
    movers = lasts[tree.seats[states.start]]
    late, one_win = movers >= choices.start, np.full(len(tree.examples), NO_CHOICE)
    one_win[tree.owners[movers[late]]] = movers[late]
    kept = ~late | (one_win[tree.owners[movers]] == movers)
    movers[late] = tree.previous[tree.owners[movers[late]]]
    firsts, numbers = distinct_rows(lasts[:, kept].T)
    payoffs = np.array([np.bincount(numbers, seats) for seats in tree.payoffs[:, kept]])
    by_state = {name: getattr(tree, name)[: states.start] for name in ("examples", "previous")}
    by_choice = {name: getattr(tree, name)[: choices.start] for name in ("owners", "actions")}
    leaves = {"last_choices": lasts[:, kept][:, firsts], "payoffs": payoffs}
    return dataclasses.replace(tree, levels=tree.levels[:-1], **by_state, **by_choice, **leaves)


def measure(tree: Tree, iterations: int = 300, rounds: int = 4) -> tuple[float, float, float]:
    """Seat 0's reward at the equilibrium found, that policy's NashConv, and the deterministic one's."""

    def against(seat: int, policy: Array) -> float:
        return float(tree.expected_returns(1 - seat, policy, best=True)[-1])

    solver, regrets = Solver(tree), np.zeros(len(tree.owners))
    mixed = solver.solve(np.ones(len(regrets), np.bool_), regrets, iterations)
    pure = sum(against(seat, solver.dive(seat, mixed, regrets, iterations // 3, rounds)) for seat in (0, 1))
    return float(tree.expected_returns(0, mixed)[-1]), against(0, mixed) + against(1, mixed), pure


def main(variant: str, iterations: int = 1000) -> None:
    tree = game_tree(petri.make_game("fungal", variant=variant))
    value, mixed, pure = measure(without_last_turn(tree), iterations, rounds=8)
    print(f"{len(tree.examples):,} information states; the first seat's reward is {value:.3f}")
    print(f"NashConv: {mixed:.4f} by CFR+, and {pure:.4f} for the deterministic policy")


if __name__ == "__main__":
    main(sys.argv[1])
