"""What a tuning is to try, and who judges it."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import petri
from petri.errors import InvalidInputError
from petri.evaluation.benchmark import MAX_SEEDS, load_benchmark
from petri_training import load_config
from petri_training.config import BUILT_IN
from petri_training.study.results import REFERENCE, read_result, weights_path
from petri_training.tune.importance import importances
from petri_training.tune.judges import judge, merit, scored_with, usual_judges
from petri_training.tune.plan import plan_tuning
from petri_training.tune.sampler import propose
from petri_training.tune.space import Dimension, Range
from petri_training.tune.trials import Trials
from tests.labs import TASK, lab_file
from tests.test_docs import ROOT, blocks

V2 = load_benchmark("v2")
PLAIN = {"game": "fungal", "variant": "tiny", "steps": 64}
SPACE = {
    "lr": Dimension(range=Range(low=1.2345e-4, high=0.1, log=True)),
    "epochs": Dimension(range=Range(low=1, high=4), whole=True),
    "width": Dimension(choices=[16, 32, 64]),
    "optimiser": Dimension(choices=["adam", "muon"]),
}


@pytest.mark.parametrize("algorithm", [*sorted({*BUILT_IN} - {"attacker", "expert"}), "examples.dqn:DQN"])
def test_each_algorithm_has_a_space_whose_trials_keep_the_rules(algorithm, recwarn):
    tuning = plan_tuning({"algorithm": algorithm}, tasks="fungal-small-v2", track=None)
    assert {"lr", "num_envs", "minibatch", "network.width"} <= tuning.space.keys()
    dearest = tuning.config(tuning.base.cells[0], {key: it.ends()[-1] for key, it in tuning.space.items()})
    assert dearest.settings["num_envs"] * dearest.settings["rollout_steps"] <= V2.rules.overrun * dearest.steps
    assert not recwarn.list
    if algorithm in BUILT_IN:
        page = (ROOT / "docs/tuning.md").read_text("utf-8")
        assert f"`{algorithm}`" in page and all(f"`{key}`" in page for key in tuning.space)


def test_the_first_trial_is_the_configs_own_settings_on_the_task(tmp_path):
    tuning = plan_tuning("ppo", tasks="penicillin-small-v2")
    (first,) = Trials(tuning, tmp_path).settings
    assert (first["lr"], first["value_weight"], first["network.width"]) == (5e-3, 8, 32)
    assert tuning.config(tuning.base.cells[0], first) == tuning.base.cells[0].checked


def test_a_space_may_be_written_in_many_ways_and_the_command_line_comes_last():
    def space(written, **overrides):
        return plan_tuning(PLAIN | {"search_space": written}, overrides).space

    clean = space({"lr": {"low": 1e-4, "high": 1, "log": True}, "network.width": [8, 16], "optimiser": ["muon"]})
    typed = {"Settings": {"LR": {"Low": "1e-4", "HIGH": 1.0, "log": True}}, "network": {"width": ["16", 8, 8.0]}}
    assert space(typed | {"settings.optimiser": [" Muon"]}) == clean
    found = space({"clip": [0.1], "gamma": {"low": 0, "high": 1}, "epochs": {"low": 1, "high": "3"}})
    assert (found["gamma"].whole, found["epochs"].whole) == (False, True)
    assert list(space({"lr": [1], "clip": [1]}, **{"settings.lr": 2, "search_space.epochs": [1]})) == ["clip", "epochs"]
    assert "network.width" not in plan_tuning(PLAIN | {"start_from": "best-v2"}).space


@pytest.mark.parametrize(
    ("more", "options", "cause"),
    [
        ({"search_space": {"lrr": [1]}}, {}, "did you mean 'lr'"),
        ({"search_space": {"gamma": {"low": 0.5, "high": 2}}}, {}, "search_space.gamma allows 2"),
        ({"search_space": {"lr": {"low": 0, "high": 1, "log": True}}}, {}, "above 0"),
        ({"search_space": {"lr": {"low": 2, "high": 1}}}, {}, "below high"),
        ({"search_space": {"lr": {"min": 1, "max": 2}}}, {}, "unknown key 'min'"),
        ({"search_space": {"lr": 0.1}}, {}, "list of choices"),
        ({"search_space": ["lr"]}, {}, "give each key a range"),
        ({"search_space": {"lr": [1], "settings.lr": [2]}}, {}, "twice"),
        ({"search_space": {"steps": [1, 2]}}, {}, "cannot be tuned"),
        ({"search_space": {"clip": [0.1]}, "algorithm": "nfsp"}, {}, "nfsp has no such setting"),
        ({"algorithm": "tests.training.study.methods:Own"}, {}, "nothing to tune"),
        ({"grid": {"lr": [1, 2]}}, {}, "under search_space"),
        ({"judges": {"Heuristic": 2}}, {}, "a benchmark scores with Heuristic"),
        ({"judges": {"x=best+search:8": 2}}, {}, "a benchmark scores with"),
        ({"judges": ["careful"]}, {}, "games against each"),
        ({"judges": "nash_conv", "game": "penicillin", "variant": "small"}, {}, "penicillin"),
        ({"per_task": {"fungal-mini-v2": {"lr": 1}}}, {}, "--tasks"),
        ({"per_task": {"fungal-mini-v2": {"lr": 1}}}, {"tasks": "core"}, "differ in lr; tune them one at a time"),
        ({"league": {"opponents": ["heuristic"]}}, {"tasks": "core"}, "would break the rules"),
        ({}, {"trials": 10**6}, "2000"),
    ],
)
def test_a_tuning_is_refused_before_it_begins(more, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        plan_tuning(PLAIN | more, **options)


def test_the_docs_config_is_tuned_and_trained_alike(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(text := blocks(ROOT / "docs/tuning.md", "yaml")[0])
    assert plan_tuning(path).judges == {"fungal": {"careful": 100, "mcts:20": 200}}
    with warnings.catch_warnings(action="error"):
        assert load_config(path).steps == 200_000
    path.write_text(text.replace("high: 4", "high: 0"))
    with pytest.raises(InvalidInputError, match=re.escape("mine.yaml, line 6: search_space.epochs")):
        plan_tuning(path)


@pytest.mark.parametrize("name", V2.tasks)
def test_a_trial_shares_nothing_with_a_study(name, tmp_path):
    task, tuning = V2.tasks[name], plan_tuning({"search_space": {"lr": [1]}}, tasks=name)
    trials, (cell,) = Trials(tuning, tmp_path), tuning.base.cells
    assert min(slot.seed for slot in trials.slots(0) + trials.final_slots(0)) >= MAX_SEEDS
    assert not {it.seed for it in trials.final_slots(0)} & {trials.slots(trial)[0].seed for trial in range(2000)}
    config = tuning.run(cell, {}, 0).config()
    assert [game.parameters() for game in config.games()] == [task.make_game().parameters()]
    scored = {it for other in V2.tasks.values() if other.game == task.game for it in other.opponents}
    assert not scored & {*tuning.judges[name], *config.evaluation.opponents}
    assert len(tuning.judges[name]) == (0 if task.exact else 4)
    assert not any(games % task.make_game().num_teams for games in tuning.judges[name].values())


def test_the_ladder_gives_way_to_a_labs_panel_and_to_the_league(tmp_path):
    file = lab_file(tmp_path, panel='careful = 2, "mcts:5" = 2, "mcts:20" = 2')
    assert list(plan_tuning({}, benchmark=file).judges[TASK]) == ["random", "mcts:3", "mcts:30", "mcts:200"]
    assert "careful" not in plan_tuning(PLAIN).judges["fungal"]
    with pytest.raises(InvalidInputError, match="scores with careful"):
        plan_tuning({"judges": {"careful": 2}}, benchmark=file)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("task", "methods"),
    [
        ("fungal-small-v2", "observation.nfsp observation.psro observation.ppo features.ppo"),
        ("penicillin-small-v2", "observation.nfsp observation.psro observation.ppo features.ppo"),
        ("fungal-mini-v2", "observation.nfsp observation.dqn observation.mmd"),
    ],
)
def test_the_judges_order_weak_middling_and_strong_agents_as_the_benchmark_does(task, methods):
    game, merits, truths = V2.tasks[task].make_game(), [], []
    judges = {} if V2.tasks[task].exact else usual_judges(game, scored_with(game, None))
    for path in (Path(REFERENCE, f"{task}.{method}.result.json") for method in methods.split()):
        first = read_result(path).seeds[0]
        truths.append(first.score if judges else -first.nash_conv)
        merits.append(merit(judge(petri.load_agent(weights_path(path)), [game], judges, 1000, False)))
    assert truths == sorted(truths)
    assert min(np.diff(merits)) > 0.04


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1, 1), max_size=6), st.sampled_from([0, 0.01, 5, None]), st.sampled_from(["adam", "sgd"]))
def test_a_proposal_lies_in_the_space_and_follows_from_the_trials_alone(merits, lr, optimiser):
    tried = [{"lr": lr, "epochs": 9, "width": 20, "optimiser": optimiser}]
    while len(tried) < 7:
        tried.append(propose(SPACE, tried, []))
    found = propose(SPACE, tried, merits)
    assert found == propose(SPACE, tried, merits)
    assert 1.2345e-4 <= found["lr"] <= 0.1 and found["epochs"] in (1, 2, 3, 4) and type(found["epochs"]) is int
    assert found["width"] in (16, 32, 64) and found["optimiser"] in ("adam", "muon")
    assert sum(importances(SPACE, tried, range(7)).values()) == pytest.approx(1)


def test_the_search_climbs_and_the_importances_find_what_mattered():
    tried, merits, noise = [], [], np.random.default_rng(0)
    for number in range(40):
        tried.append(it := propose(SPACE, tried, merits[:-3] * (number >= 10)))
        merits.append(0.3 * (it["optimiser"] == "muon") - np.log10(it["lr"] / 0.01) ** 2 / 2 + noise.normal(0, 0.05))
    assert np.mean(merits[30:]) > np.mean(merits[:10]) + 0.2
    shares = importances(SPACE, tried, merits)
    assert list(shares)[:2] == ["lr", "optimiser"] and shares["width"] + shares["epochs"] < 0.03
