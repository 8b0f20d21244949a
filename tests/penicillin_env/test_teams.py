"""Teams change the payment, and nothing else in the rules."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import petri
from petri.testing.playing import MOSTLY_CAREFUL, advance, legal, moves, rewards, scores, started
from petri.testing.soak import soak
from tests.penicillin_env.sheets import B, C, link, open_triangle, spot, spot_on
from tests.playing import quick

TEAMS = {"players": 4, "teams": 2}
INSIDE = (4, 4)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"teams": 1}, "one team has nobody to play against"),
        ({"players": 3, "teams": 2}, "3 players make no 2 equal teams"),
        ({"players": 2, "teams": 4}, "teams must divide players"),
        ({"teams": -2}, "teams"),
    ],
    ids=str,
)
def test_uneven_teams_are_refused(parameters, cause):
    with pytest.raises(petri.InvalidInputError, match=cause):
        petri.make("penicillin", **parameters)


@quick
@given(st.sampled_from([(4, 2), (6, 2), (6, 3), (8, 4), (4, 4)]), st.integers(0, 2**32))
def test_the_play_is_the_same_and_each_member_is_paid_by_the_teams_rank(sizes, seed):
    players, teams = sizes
    alone, together = (started("penicillin", seed=seed, variant="four", players=players, teams=it) for it in (0, teams))
    for action in moves(alone, ("careful",)):
        assert legal(together) == legal(alone)
        together.step(action)
    assert scores(together) == scores(alone)
    totals = np.reshape(scores(alone), (-1, teams)).sum(0)
    ranks = np.sign(totals[:, None] - totals).sum(1) / (teams - 1)
    assert rewards(together) == pytest.approx(np.tile(ranks, players // teams))


@pytest.mark.parametrize("parameters", [{}, {"players": 6, "teams": 3}], ids=str)
def test_the_reference_agrees(parameters):
    tally = soak("penicillin", agents=MOSTLY_CAREFUL, seed=0, steps=1500, variant="teams", **parameters)
    assert tally.events["partner hit"]


def test_a_triangle_hits_a_partner():
    env = open_triangle(spot(INSIDE, 2), **TEAMS)
    env.step(link(B))
    env.step(link(C))
    assert spot_on(env, INSIDE)["damage"] == 1


@pytest.mark.parametrize(
    ("agent", "owner", "closes"),
    [("heuristic", 1, True), ("heuristic", 2, False), ("heuristic", 3, True), ("mcts:50", 2, False)],
)
def test_the_built_in_agents_kill_opponents_and_spare_partners(agent, owner, closes):
    doomed = [(4, 4), (4, 7), (7, 4)]
    env = open_triangle(*(spot(at, owner, damage=1) for at in doomed), **TEAMS)
    player = petri.load_agent(agent, seed=0)
    while env.agent_selection == "player_0":
        env.step(player.act(env))
    assert (spot_on(env, doomed[0])["damage"] == 2) == closes


def test_a_forfeit_is_the_whole_teams():
    env = advance(started("penicillin", variant="teams", illegal_action="lose"), 3)
    env.step(env.game.num_actions - 1)
    assert rewards(env) == [1, -1, 1, -1]


def test_the_dense_reward_pays_for_a_partners_spot():
    env, batch = started("penicillin", variant="teams", dense_reward=0.5), petri.make_batch
    env.step(0)
    assert rewards(env) == [0.5, -0.5, 0.5, -0.5]
    many = batch("penicillin", 1, variant="teams", dense_reward=0.5)
    many.reset()
    assert many.step([0]).rewards.tolist() == [[0.5, -0.5, 0.5, -0.5]]


def test_the_features_tell_a_partner_from_an_opponent():
    env = open_triangle(spot(INSIDE, 2), spot((20, 2), 3), **TEAMS)
    features, columns = env.features(), env.game.features.names
    summary = dict(zip(columns.summary, features.summary[0].tolist(), strict=True))
    assert [round(10 * summary[f"{side}.spots"]) for side in ("own", "partners", "theirs")] == [3, 1, 2]
    assert summary["margin"] == (4 - 2) / 4
    assert features.pieces[:, columns.pieces.index("partner")].tolist() == [0, 0, 0, 0, 1, 0]
    assert "partner" not in petri.make_game("penicillin", variant="four").features.names.pieces
