"""No agent gains from its place among the arguments."""

import itertools
import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import petri
from petri.evaluation.seating import all_seatings, mirrored
from tests.commands import command


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(2, 6), st.integers(0, 2**63 - 1))
def test_every_seating_comes_once_and_every_round_is_balanced(players, seed):
    for table in (all_seatings(players, seed), mirrored(all_seatings(players, seed))):
        assert sorted(map(tuple, table.tolist())) == list(itertools.permutations(range(players)))
        assert (np.sort(table.reshape(-1, players, players), axis=1) == np.arange(players)[:, None]).all()


@pytest.mark.parametrize(("players", "game"), [(3, 0), (3, 4), (4, 0), (4, 9)])
def test_any_one_game_is_as_likely_to_have_any_seating(players, game):
    counts = Counter(tuple(all_seatings(players, seed)[game]) for seed in range(60 * math.factorial(players)))
    assert len(counts) == math.factorial(players)
    assert 30 < min(counts.values()) <= max(counts.values()) < 90


def test_equal_agents_score_alike_beside_a_weak_one():
    match = petri.play_match("penicillin", ["heuristic", "heuristic", "careful"], 600, variant="small")
    assert match.score(0) == pytest.approx(match.score(1), abs=0.08)  # Rotations alone part them by 0.18.


def test_a_match_of_two_keeps_the_games_of_its_seed():
    """As release 0.1 played them."""
    games = petri.play_match("fungal", ["heuristic", "careful"], 3, seed=5, variant="tiny").games
    assert [(game.seed, game.seats, game.actions) for game in games] == [
        (7645935436168217, (0, 1), (14, 22, 5)),
        (7645935436168217, (1, 0), (19, 22, 3, 10, 19, 1)),
        (1684944119713974, (0, 1), (24, 7, 3, 28, 28, 5)),
    ]


@pytest.mark.parametrize(("games", "balanced"), [(3, False), (4, True)])
def test_an_unbalanced_match_says_so(games, balanced):
    ran = command("match", "fungal", "heuristic", "careful", "--variant", "tiny", "--games", games, "--json")
    assert json.loads(ran.out)["balanced"] == balanced
    assert ("unbalanced" in ran.err and "--games 4" in ran.err) != balanced


def test_scores_by_seat():
    match = petri.play_match("fungal", ["heuristic", "random"], 41, variant="tiny")
    summary = match.summary()
    for agent, seat in itertools.product(range(2), repeat=2):
        points = [game.points(agent) for game in match.games if game.seats[agent] == seat]
        assert summary["agents"][agent]["by_seat"][seat] == {
            "seat": seat,
            "games": len(points),
            "score": np.mean(points),
        }
    assert summary["seats"][0]["score"] == pytest.approx(np.mean([(game.rewards[0] + 1) / 2 for game in match.games]))
    one_game = petri.play_match("fungal", ["random"] * 2, 1, variant="tiny").summary()
    assert one_game["agents"][0]["by_seat"][1] == {"seat": 1, "games": 0, "score": None}
