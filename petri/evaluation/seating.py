"""Who sits where. A table of seatings has a row for each game, which gives each agent's seat, and is played in a loop.

Its rows come in rounds: the rotations of one order round the table, which share a seed.
An agent that holds a whole team is seated by the team's first seat, as in a game with a seat for each team.
"""

import itertools

import numpy as np

from petri.compiled.record import Array
from petri.compiled.rng import spawn
from petri.core.game import Game

_ORDERS, _PLACES, _OPENINGS = 100, 101, 102
"""Streams of the seed, clear of those of the games and the agents."""


def round_seeds(game: Game, seed: int, rounds: int) -> Array:
    """A seed for each round. They go through a book in an order drawn by lot, and repeat no opening before its end."""
    seeds = spawn(seed, rounds)
    if not game.openings:
        return seeds
    return game.seeds_on(np.resize(np.argsort(spawn(seed, game.openings, _OPENINGS)), rounds), seeds)


def rotations(players: int) -> Array:
    """One round, in which each agent moves just after the one listed before it."""
    return _rotated(np.arange(players)[None])


def all_seatings(players: int, seed: int) -> Array:
    """Every seating once. With three or more seats they come by lot, so that stopping early favours nobody."""
    if players <= 2:
        return rotations(players)
    orders = np.array([(0, *rest) for rest in itertools.permutations(range(1, players))])
    shuffled = orders[np.argsort(spawn(seed, len(orders), _ORDERS))]
    return _rotated(shuffled[:, np.argsort(spawn(seed, players, _PLACES))])


def keeping_partners(seatings: Array, teams: int) -> Array:
    """The rounds in which agents `i` and `i + teams` are partners, as seats `s` and `s + teams` are."""
    kept: Array = seatings[((seatings[:, teams:] - seatings[:, :-teams]) % teams == 0).all(axis=1)]
    return kept


def usual_seatings(game: Game, agents: int, seed: int) -> Array:
    """Those of a match."""
    return keeping_partners(all_seatings(agents, seed), game.num_teams)


def mirrored(seatings: Array) -> Array:
    """The same rounds, the other way round the table."""
    seats: Array = seatings.shape[1] - 1 - seatings
    return seats


def _rotated(orders: Array) -> Array:
    players = orders.shape[1]
    seats: Array = (orders[:, None] + np.arange(players)[:, None]) % players
    return seats.reshape(-1, players).astype(np.int8)
