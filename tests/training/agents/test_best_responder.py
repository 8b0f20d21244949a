"""The attacker that searches with its victim's policy as the model of the opponent."""

import numpy as np
import pytest

import petri
from petri.agents.mixture import Mixture
from petri.exact.exploitability import exploitability
from petri_training import BestResponder
from tests.training.runs import PENICILLIN, SHEET, train

TINY = petri.make_game("fungal", variant="tiny")


class Lowest:
    """Always takes its first legal action."""

    def probabilities(self, observation, action_mask):
        return np.eye(action_mask.shape[1])[action_mask.argmax(axis=1)]


class Highest:
    def probabilities(self, observation, action_mask):
        return Lowest().probabilities(observation, action_mask[:, ::-1])[:, ::-1]


def test_the_true_model_gains_over_a_false_one_and_sees_no_hidden_card(tmp_path):
    network, victim = str(train(tmp_path)), f"{__name__}:Lowest"
    true, false = (
        petri.play_match(TINY, [BestResponder(network, model, 64, seed=0), victim], 1000)
        for model in (victim, f"{__name__}:Highest")
    )
    most = (np.mean(exploitability(TINY, victim).best_responses) + 1) / 2
    assert false.interval()[1] < true.interval()[0] < most


def test_the_model_of_a_mixture_does_not_know_which_member_plays(tmp_path):
    victim = Mixture("either", [petri.load_agent(Lowest()), petri.load_agent(Highest())], [1, 1])
    states, games = TINY.start(list(range(200))), np.arange(200)
    later = states.copy()
    TINY.play(later, games, victim.probabilities(TINY, states, games).argmax(axis=1))
    model = BestResponder(str(train(tmp_path)), victim)._evaluator(TINY, states, games)(later, games, games)
    agrees = model.actions[model.log_policy == 0] == victim.probabilities(TINY, later, games).argmax(axis=1)
    assert 0.35 < agrees.mean() < 0.8


def test_with_long_turns_it_beats_the_network_that_it_searches_with(tmp_path):
    network = train(tmp_path, **PENICILLIN)
    name = f"petri_training:BestResponder(agent={network}, victim={network}+search:4, simulations=8)"
    assert petri.play_match("penicillin", [name, network], 100, variant="small", **SHEET).interval()[0] > 0.5


@pytest.mark.parametrize(("victim", "changes"), [("mcts:4", {}), (None, {"network": {"memory": "gru"}})])
def test_a_victim_without_a_policy_to_ask_is_refused(victim, changes, tmp_path):
    network = str(train(tmp_path, **changes))
    with pytest.raises(petri.InvalidInputError, match="so it is no model"):
        BestResponder(network, victim or network).check(TINY)
