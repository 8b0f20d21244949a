"""`petri study`: a config fitted to the tasks, and the whole way to a report."""

import json

import pytest

from petri.errors import InvalidInputError
from petri.files.configs import ready_configs
from petri_training.benchmark.plan import plan_study
from petri_training.benchmark.tasks import CORE, TASKS
from tests.commands import command


def configs(study):
    return {run.cell.name: run.config() for run in study.sweep.runs()}


def test_each_task_replaces_the_game_the_steps_and_the_evaluation():
    study = plan_study("examples/dqn.yaml", {"lr": 5e-4}, seeds=2, tasks="core,penicillin-teams-v2")
    assert (study.method, study.track, study.sweep.seeds) == ("DQN", "observation", [0, 1])
    assert list(configs(study)) == [*CORE, "penicillin-teams-v2"]
    for task, config in configs(study).items():
        assert config.games()[0].parameters() == TASKS[task].make_game().parameters()
        assert (config.steps, config.lr, config.evaluation.opponents) == (TASKS[task].budget, 5e-4, ("heuristic",))


def test_a_task_may_have_settings_of_its_own_and_the_command_line_comes_last():
    config = {"settings": {"lr": 1e-3}, "per_task": {"Fungal-Mini-v2": {"lr": 2e-3, "network": {"depth": 3}}}}
    found = configs(plan_study(config | {"network": {"width": 8}}, track="observation"))
    assert [(it.lr, it.network.depth, it.network.width) for it in found.values()] == [(2e-3, 3, 8), *[(1e-3, 2, 8)] * 2]
    assert {(it.network.name, it.league.opponents) for it in found.values()} == {("observation", ())}
    assert {it.lr for it in configs(plan_study(config, {"lr": 3e-3})).values()} == {3e-3}


@pytest.mark.parametrize("name", ready_configs("study"))
def test_a_ready_study_keeps_the_rules_and_warns_of_nothing(name, recwarn):
    assert len(plan_study(name).sweep.runs()) == 15
    assert not recwarn.list


@pytest.mark.parametrize(("name", "key"), [("ippo", "per_seat"), ("mappo", "central_critic")])
def test_the_studies_for_teams_differ_from_ppos_in_one_key(name, key):
    own, ppo = (plan_study(it, tasks="penicillin-teams-v2").sweep.cells[0].config for it in (name, "ppo"))
    assert own == ppo | {"network": ppo["network"] | {key: True}}


@pytest.mark.parametrize(
    ("config", "options", "cause"),
    [
        ("fungal-ppo", {}, "trains against heuristic"),
        ({}, {"overrides": {"steps": 10**9}}, "the budget is"),
        ({}, {"overrides": {"variant": "tiny"}}, "a study sets variant itself"),
        ({"network": {"name": "pointer"}}, {"track": "observation"}, "cannot be observation"),
        ({"per_task": {"fungal-mini-v2": {"network.name": "mlp"}}}, {}, "on some tasks only"),
        ({"per_task": {"fungal-mini": {}}}, {}, "did you mean 'fungal-mini-v2'"),
        ({"lr": -1}, {}, "on fungal-mini-v2: .*lr"),
        ({}, {"tasks": " , "}, "at least one task"),
        ({}, {"method": "a\nb"}, "cannot be printed"),
    ],
)
def test_a_study_is_refused_before_it_begins(config, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        plan_study(config, **options)


@pytest.mark.heavy
def test_a_study_ends_in_a_report_and_resumes_only_what_it_lacks(tmp_path):
    words = ("study", "examples/dqn.yaml", "steps=4096", "--tasks", "fungal-small-v2", "--seeds", 2, "--attacks", 1)
    first = json.loads(command(*words, "--out", tmp_path, "--json").out)
    (own,) = (it for track in first["tracks"] for it in track["methods"] if not it["reference"])
    cell = own["tasks"]["fungal-small-v2"]
    assert (own["label"], len(cell["score"]["seeds"]), len(cell["attack"]["seeds"])) == ("DQN", 2, 1)
    assert {"table.md", "table.csv", "observation-scores.png"} <= {it.name for it in (tmp_path / "report").iterdir()}

    (tmp_path / "scores" / "fungal-small-v2-seed1-score.json").unlink()
    assert "--trust" in command("study", "--resume", tmp_path).err
    again = command("study", "--resume", tmp_path, "--trust", "--json")
    assert json.loads(again.out) == first
    assert [line.split()[:2] for line in again.err.splitlines()] == [["1/1:", "fungal-small-v2-seed1-score"]]
