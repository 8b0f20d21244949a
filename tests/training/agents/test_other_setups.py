"""An agent plays any setup that fits its network, and a run is evaluated on setups that it never trains on."""

import warnings

import pytest
import torch

import petri
from petri.errors import NewSetupWarning
from petri_training.networks.policy import fitted
from tests.commands import command
from tests.training.runs import PENICILLIN, algorithm, metrics, train, weights


def test_an_agent_says_once_that_a_board_is_new_to_it(tmp_path):
    ran = command("match", "fungal", train(tmp_path), "careful", "--variant", "tiny", "--set", "tiles=5")
    assert (ran.status, ran.err.count("is new to"), ran.err.count("tiles is 4 there and 5 here")) == (0, 1, 1)


@pytest.mark.parametrize("network", ["pointer", "observation"])
def test_penicillins_networks_play_another_sheet(network, tmp_path):
    folder = train(tmp_path, **PENICILLIN, network={"name": network})
    with pytest.warns(NewSetupWarning, match="paper_mm is"):
        match = petri.play_match("penicillin", [folder, "careful"], 2, variant="small", max_feelers=3)
    assert len(match.games) == 2


def test_a_fitted_policy_follows_the_weights_as_they_learn():
    ppo = algorithm(**PENICILLIN, network={"name": "observation"})
    other = fitted(ppo.policy, petri.make_game("penicillin", variant="small", max_feelers=3))
    ppo.iterate()
    assert all(map(torch.equal, other.parameters(), ppo.policy.parameters()))


def test_held_out_setups_are_scored_in_silence_and_change_no_weight(tmp_path):
    with warnings.catch_warnings(action="error", category=NewSetupWarning):
        folder = train(tmp_path / "with", evaluation={"setups": [{"tiles": 5}, {"tiles": 3}]})
    assert all(metrics(folder)[-1][f"score/careful{ending}"] for ending in ("", "/test", "/test1"))
    assert weights(folder) == weights(train(tmp_path / "without"))


def test_a_held_out_setup_that_cannot_fit_is_refused_before_the_run_begins(tmp_path):
    with pytest.raises(petri.InvalidInputError, match="does not fit"):
        train(tmp_path / "run", evaluation={"setups": [{"variant": "small"}]})
    assert not (tmp_path / "run").exists()
