"""Expert iteration, with its teacher, its openings and its attackers."""

import numpy as np
import pytest
import torch

import petri
from petri import InvalidInputError
from petri.compiled.rng import generators
from petri_training import resume, train
from petri_training.algorithms.optimisation import descend
from petri_training.rollout import episodes
from petri_training.rollout.openings import Openings, StartStates
from petri_training.rollout.transitions import ENDED
from tests.training.runs import PENICILLIN, ROLLOUT, algorithm, metrics, settings, weights

OWN = {"search_share": 0.5, "simulations": 4, "replayed": 8, "openings": {"steps": 20, "horizon": 30}}
EXPERTS = {
    "turns": PENICILLIN | {"search": {"method": "turns", "simulations": 4}, "network": {"features": "v1"}},
    "rollouts": {"search": {"method": "rollouts", "simulations": 4}},
    "gumbel": {},
}


@pytest.mark.parametrize("method", EXPERTS)
def test_it_resumes_exactly_from_within_an_attack_and_its_agent_searches(method, tmp_path):
    own = OWN | {"attack_every": 2 * ROLLOUT, "attack_steps": 2 * ROLLOUT}
    config = settings(algorithm="expert", steps=6 * ROLLOUT, settings=own, **EXPERTS[method])

    def stop(_, steps):
        if steps == 3 * ROLLOUT:
            raise StopIteration

    whole = train(config, tmp_path / "whole", show_progress=False).folder
    broken = train(config, tmp_path / "broken", callbacks=[stop], show_progress=False).folder
    resume(broken, show_progress=False)
    assert weights(broken) == weights(whole)
    assert [bool(row["attackers_score"]) for row in metrics(whole)] == [False, False, True, True, False, False]
    assert float(metrics(whole)[-1]["buffered"]) > 0

    game = petri.make_game(config["game"], variant=config["variant"], **config.get("parameters", {}))

    def moves(option):
        match = petri.play_match(game, [petri.load_agent(f"{whole}{option}"), petri.load_agent("careful")], 4)
        return [list(it.actions) for it in match.games]

    assert moves("+search:4") == moves(f"+{method}:4") != moves("")


@pytest.mark.heavy
def test_the_policy_learns_the_searchs_moves():
    expert = algorithm(algorithm="expert", steps=10**6, settings=OWN | {"imitation_weight": 5}, **EXPERTS["turns"])
    losses = [expert.iterate()["imitation_loss"] for _ in range(30)]
    assert np.mean(losses[-10:]) < np.mean(losses[1:11])


def test_nothing_is_searched_before_its_step():
    expert = algorithm(algorithm="expert", settings=OWN | {"search_from": 2 * ROLLOUT})
    assert [expert.iterate()["buffered"] > 0 for _ in range(3)] == [False, False, True]


@pytest.mark.parametrize("optimiser", ["adam", "muon"])
def test_weights_decay_by_the_rate_whatever_their_gradient(optimiser):
    expert = algorithm(algorithm="expert", settings={"optimiser": optimiser, "lr": 0.1, "weight_decay": 2})
    before = [weight.detach().clone() for weight in expert.policy.parameters()]
    descend(expert.optimiser, sum(0 * weight.sum() for weight in expert.policy.parameters()))
    assert all(map(torch.allclose, expert.policy.parameters(), [0.8 * weight for weight in before]))


def test_a_game_that_is_cut_short_pays_the_networks_value():
    own = {"search_share": 0, "openings": {"horizon": 4, "played_out": 0, "archived": 0, "perturbed": 0}}
    rollout = algorithm(algorithm="expert", settings=own, league={"self_play": 1}, **PENICILLIN).collect()
    last = rollout.successors == ENDED
    assert last.mean() == 0.5
    assert rollout.rewards[last].tolist() == rollout.values[last].tolist()
    assert not rollout.rewards[~last].any()


def test_games_begin_from_the_archive_and_replay_from_their_seeds():
    game = petri.make_game("penicillin", variant="small")
    archive = StartStates(Openings(archived=0.5, steps=6, perturbed=1), game, 0, 0, None)
    for _ in range(12):
        states, begun = archive.begin(100)
        archive.offer(states, np.array(begun, object).take)
    assert states["steps"].min() == 1
    assert 2 < states["steps"].max() <= 7
    again = np.zeros_like(states)
    for _ in episodes.replay(game, begun, again):
        pass
    assert list(map(game.position, again[:, None])) == list(map(game.position, states[:, None]))


@pytest.mark.filterwarnings("ignore:this setup")
def test_a_setup_that_the_network_finds_lopsided_gives_way_to_another():
    game, judge = (
        petri.make_game("penicillin", variant="small", random_setup=True),
        petri.load_agent("best-v2+search:0"),
    )
    leans = {}
    for most in (1, 0.3):
        states, _ = StartStates(Openings(archived=0, perturbed=0, lopsided=most), game, 0, 0, judge).begin(200)
        leans[most] = abs(judge.values(game, states, np.arange(200), generators(0, 200)))
    assert (leans[1] > 0.3).mean() > 0.3 > 0.05 > (leans[0.3] > 0.3).mean()
    assert (leans[0.3] > 0.15).mean() > 0.3


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"search": {"method": "turns"}}, "no turns of many steps"),
        ({"search": {"simulations": 0}}, "needs search.simulations"),
        ({"settings": {"attack_every": 1}, "league": {"past": 0}}, "league.past must be at least 1"),
        ({"network": {"features": "v9"}}, "network.features"),
        ({"network": {"name": "mlp", "features": "v0"}}, "for the pointer network"),
    ],
)
def test_what_cannot_work_is_refused(changes, cause):
    with pytest.raises(InvalidInputError, match=cause):
        algorithm(algorithm="expert", **changes)


def test_leaving_out_unlikely_moves_keeps_those_made_and_the_rivals_of_searched_ones():
    whole, pruned = (
        algorithm(algorithm="expert", settings=OWN | {"negligible": least}, **EXPERTS["turns"]).collect()
        for least in (0, 0.01)
    )
    assert pruned.actions.tolist() == whole.actions.tolist()
    assert pruned.log_policy[pruned.chosen].tolist() == whole.log_policy[whole.chosen].tolist()
    kept = np.random.default_rng(0).random(len(whole.log_policy)) < 0.3
    fewer, kept[whole.chosen] = whole.with_moves(kept), True
    assert fewer.actions.tolist() == whole.actions.tolist()
    assert fewer.inputs.moves.tolist() == whole.inputs.moves[kept].tolist()
    assert fewer.inputs.move_counts.tolist() == np.add.reduceat(kept, whole.inputs.move_starts[:-1]).tolist()
    assert np.isinf(pruned.log_policy).sum() == np.isinf(whole.log_policy).sum() > 0
