"""Every algorithm trains a team, and its search knows a partner from an opponent."""

import numpy as np
import pytest

import petri
from petri.search.gumbel import Gumbel
from petri.search.network import NetworkOutput
from tests.training.runs import ROLLOUT, SHEET, algorithm, train

TEAMS = {"game": "penicillin", "variant": "teams", "parameters": SHEET | {"paper_mm": [110, 110]}}


@pytest.mark.parametrize(
    "changes",
    [
        {"network": {"per_seat": True}},
        {"network": {"central_critic": True}},
        {"network": {"name": "observation"}},
        {"algorithm": "alphazero", "search": {"simulations": 2}},
        {"algorithm": "sb3"},
        {"algorithm": "psro", "oracle_steps": ROLLOUT, "payoff_games": 2},
    ],
    ids=str,
)
def test_a_team_trains_and_plays(changes, tmp_path):
    folder = train(tmp_path, **TEAMS, **changes, steps=2 * ROLLOUT)
    match = petri.play_match("penicillin", [folder, "careful"], 2, variant="teams", **TEAMS["parameters"])
    assert match.score(0) + match.score(1) == 1


def test_against_the_league_the_learner_holds_both_seats_of_its_team():
    league = {"self_play": 0, "past": 0}
    seats = algorithm(**TEAMS, league=league, num_envs=1, rollout_steps=12).collector.collect().inputs.seats
    assert sorted(np.bincount(seats, minlength=4).tolist()) == [0, 0, 3, 3]
    assert len(set(seats % 2)) == 1


def test_the_search_counts_a_partners_value_as_its_own():
    """Each mover thinks that team 0 is worth 0.5, so every line must be worth that to seat 0."""
    game = petri.make_game("penicillin", variant="teams")

    def evaluate(states, rows, roots=None):
        actions = np.concatenate([game.legal_actions(states[row : row + 1])[:2] for row in rows])
        values = np.where(states["player"][rows] % 2, -0.5, 0.5).astype(np.float32)
        return NetworkOutput(2 * np.arange(len(rows) + 1), actions, np.full(len(actions), -0.7, np.float32), values)

    states, which = game.start([0]), np.arange(1)
    rngs = np.ones((1, 1), np.uint64)
    _, output = Gumbel(32, 2).search(game, states, which, rngs, evaluate(states, which), evaluate)
    assert output.values == pytest.approx([0.5])
