"""`petri study`: a config fitted to the tasks, and the whole way to a report."""

import json
import shutil

import pytest

from petri.errors import InvalidInputError
from petri.evaluation.benchmark import load_benchmark
from petri.files.configs import ready_configs
from petri_training import load_config, resume_study, run_study
from petri_training.checkpoint import SHIPPED_FOLDER
from petri_training.study.plan import plan_study
from tests.clusters import local_ray
from tests.commands import command
from tests.labs import TASK, lab_file

TASKS, CORE = load_benchmark().tasks, load_benchmark().core


def configs(study):
    return {run.cell.name: run.config() for run in study.sweep.runs()}


def test_each_task_replaces_the_game_and_the_evaluation():
    study = plan_study("examples/dqn.yaml", {"lr": 5e-4}, seeds=2, tasks="core,fungal-standard-v3")
    assert {(it.method, it.track) for it in study.results} == {("DQN", "observation")}
    assert study.sweep.seeds == [0, 1]
    assert list(configs(study)) == [*CORE, "fungal-standard-v3"]
    for task, config in configs(study).items():
        assert config.games()[0].parameters() == TASKS[task].make_game().parameters()
        assert (config.settings["lr"], config.evaluation.opponents) == (5e-4, ("heuristic",))


def test_a_study_trains_for_its_configs_steps_and_else_for_each_budget():
    def steps(config, **options):
        return [
            it.steps for it in configs(plan_study(config, tasks="fungal-mini-v2,fungal-unseen-v2", **options)).values()
        ]

    assert steps({}) == steps(load_config({"game": "fungal", "league": {"opponents": []}})) == [500_000, 2_000_000]
    assert steps({"steps": 64}) == [64, 64]
    assert steps({"steps": 64, "per_task": {"fungal-unseen-v2": {"steps": 128}}}) == [64, 128]
    assert steps({"steps": 64}, overrides={"steps": 32}) == [32, 32]
    with pytest.warns(UserWarning, match="on fungal-mini-v2, steps is the budget of 500,000"):
        assert steps({"steps": 10**6}) == [500_000, 10**6]
    assert {it.steps for it in configs(plan_study("examples/dqn.yaml")).values()} == {TASKS[it].budget for it in CORE}


def test_a_ready_study_fits_a_labs_benchmark(tmp_path):
    file = lab_file(tmp_path, more="[curve]\nopponent = 'careful'\npoints = 4")
    (config,) = configs(plan_study("ppo", benchmark=file)).values()
    assert (config.steps, config.evaluation.every, config.evaluation.opponents) == (1000, 250, ("careful",))
    with pytest.raises(InvalidInputError, match="trains against careful"):
        plan_study({"league": {"opponents": ["careful"]}}, benchmark=file)
    with pytest.raises(InvalidInputError, match=f"on {TASK}: .*lr"):
        plan_study("ppo", benchmark=lab_file(tmp_path, "attack_steps = 9", "[attack.small.fungal.settings]\nlr = -1"))


def test_a_task_may_have_settings_of_its_own_and_the_command_line_comes_last():
    config = {"settings": {"lr": 1e-3}, "per_task": {"Fungal-Mini-v2": {"lr": 2e-3, "network": {"depth": 3}}}}
    found = configs(plan_study(config | {"network": {"width": 8}}, track="observation"))
    assert [(it.settings["lr"], it.network.depth, it.network.width) for it in found.values()] == [
        (2e-3, 3, 8),
        *[(1e-3, 2, 8)] * 2,
    ]
    assert {(it.network.name, it.league.opponents) for it in found.values()} == {("observation", ())}
    assert {it.settings["lr"] for it in configs(plan_study(config, {"lr": 3e-3})).values()} == {3e-3}


def test_a_shipped_benchmark_may_have_a_config_of_its_own(tmp_path):
    (tmp_path / "old.yaml").write_text("{method: Old, lr: 2e-3, per_task: {fungal-mini-v2: {lr: 3e-3}}}")
    (file := tmp_path / "new.yaml").write_text("{method: New, lr: 1e-3, epochs: 2, per_benchmark: {V2: old.yaml}}")
    old, own = (plan_study(file, benchmark=it) for it in ("v2", lab_file(tmp_path)))
    found = [(it.settings["lr"], it.settings["epochs"]) for study in (old, own) for it in configs(study).values()]
    assert found == [(3e-3, 1), (2e-3, 1), (2e-3, 1), (1e-3, 2)]
    assert {it.method for it in old.results} == {"New"}


def test_a_benchmark_without_overrun_holds_every_run_to_its_budget(tmp_path):
    file = lab_file(tmp_path, more="[rules]\noverrun = 0")
    own = {"num_envs": 7, "rollout_steps": 9, "overrun": True, "network": {"width": 4}}
    (result,) = run_study(own, tmp_path / "out", benchmark=file, seeds=1, workers=1, quiet=True)
    assert (result["seeds"][0]["steps"], result["violations"], result["checked"]) == (1000 // 63 * 63, [], True)
    with pytest.raises(InvalidInputError, match="trains against careful"):
        plan_study({"algorithm": "expert"}, benchmark=file)


@pytest.mark.parametrize("name", ready_configs("study"))
def test_a_ready_study_keeps_the_rules_and_warns_of_nothing(name, recwarn):
    assert len(plan_study(name).sweep.runs()) == 60
    assert not recwarn.list


@pytest.mark.parametrize(
    ("name", "tasks", "change"),
    [
        *[("ippo", f"penicillin-teams-{it}", {"per_seat": True}) for it in ("v2", "v3")],
        *[("mappo", f"penicillin-teams-{it}", {"central_critic": True}) for it in ("v2", "v3")],
        ("ppo-recurrent", "core", {"memory": "gru"}),
    ],
)
def test_a_variant_of_ppo_differs_from_it_in_one_key(name, tasks, change):
    own, ppo = ([cell.config for cell in plan_study(it, tasks=tasks).sweep.cells] for it in (name, "ppo"))
    assert own == [it | {"network": it["network"] | change} for it in ppo]


@pytest.mark.parametrize(
    ("named", "options", "benchmark"),
    [
        ([], {}, "v3"),
        (["Fungal-Mini-v2"], {}, "v2"),
        (["fungal-mini-v2", "fungal-mini-v3"], {}, "v3"),
        (["fungal-mini-v2"], {"tasks": "fungal-small-v3"}, "v3"),
        (["fungal-mini-v2"], {"benchmark": "v3"}, "v3"),
        (["fungal-mini-v3"], {"tasks": "core,fungal-unseen-v2"}, "v2"),
    ],
)
def test_a_config_for_the_tasks_of_an_older_benchmark_stays_on_it(named, options, benchmark):
    assert plan_study({"per_task": {task: {"lr": 1e-3} for task in named}}, **options).benchmark.name == benchmark


@pytest.mark.filterwarnings("ignore:.*steps is the budget")
@pytest.mark.parametrize(
    ("config", "options", "cause"),
    [
        ("fungal-ppo", {}, "trains against heuristic"),
        ({}, {"overrides": {"steps": 10**9}}, "the budget is"),
        ({}, {"overrides": {"variant": "tiny"}}, "a study sets variant itself"),
        ({"network": {"name": "pointer"}}, {"track": "observation"}, "cannot be observation"),
        ({"per_task": {"fungal-mini-v3": {"network.name": "mlp"}}}, {}, "on some tasks only"),
        ({"per_task": {"fungal-mini": {}}}, {}, "did you mean 'fungal-mini-v3'"),
        ({"lr": -1}, {}, "on fungal-mini-v3: .*lr"),
        ({}, {"tasks": " , "}, "at least one task"),
        ({}, {"method": "a\nb"}, "cannot be printed"),
    ],
)
def test_a_study_is_refused_before_it_begins(config, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        plan_study(config, **options)


@pytest.mark.heavy
def test_a_study_ends_in_a_report_and_one_line_resumes_only_what_it_lacks(tmp_path):
    file, out = (
        lab_file(tmp_path, "attack_steps = 1", "[attack]\ngames = 4\nrivals = []", budget=8192),
        tmp_path / "out",
    )
    words = (
        "study",
        "examples/dqn.yaml",
        "steps=4096",
        "--benchmark",
        file,
        "--seeds",
        2,
        "--attacks",
        1,
        "--out",
        out,
    )
    first = json.loads(command(*words, "--json").out)
    (own,) = (it for track in first["tracks"] for it in track["methods"])
    cell = own["tasks"][TASK]
    assert (own["label"], len(cell["score"]["seeds"]), len(cell["attack"]["seeds"])) == ("DQN", 2, 1)
    assert (cell["checked"], cell["violations"]) == (True, [])
    assert {"table.md", "table.csv", "observation-scores.png"} <= {it.name for it in (out / "report").iterdir()}

    (out / "scores" / f"{TASK}-seed1-score.json").unlink()
    assert "--trust" in command("study", "--resume", out).err
    assert "another" in command(*words, "--method", "Other").err
    again = command(*words, "--json")
    assert json.loads(again.out) == first
    assert [line.split()[:2] for line in again.err.splitlines()] == [["1/1:", f"{TASK}-seed1-score"]]


@pytest.mark.heavy
def test_a_run_that_is_trained_again_is_scored_again(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYS", "random")
    config, out = {"algorithm": "tests.training.study.methods:FromEnvironment", "steps": 64}, tmp_path / "out"
    (before,) = run_study(config, out, benchmark=lab_file(tmp_path), seeds=1, workers=1, quiet=True)
    shutil.rmtree(out / "runs" / f"{TASK}-seed0")
    monkeypatch.setenv("PLAYS", "heuristic")
    (after,) = resume_study(out, workers=1, trust=True, quiet=True)
    assert before["seeds"][0]["panel"]["careful"].count("W") < after["seeds"][0]["panel"]["careful"].count("W")
    assert (before["track"], after["track"]) == ("observation", "features")
    assert [json.loads(path.read_text()) for path in out.glob("results/*.json")] == [after]


@pytest.mark.heavy
def test_a_study_on_ray_gives_the_same_games(tmp_path):
    shutil.copy(SHIPPED_FOLDER / "v1" / "fungal-small.safetensors", tmp_path / "rival.safetensors")
    file = lab_file(tmp_path, "attack_steps = 1", "[attack]\ngames = 4\nrivals = []", panel='"rival.safetensors" = 8')
    config = {"steps": 64, "num_envs": 8, "rollout_steps": 8, "network": {"name": "observation", "width": 8}}
    options = {"benchmark": file, "seeds": 1, "attacks": 1, "workers": 1, "quiet": True}
    with local_ray() as (address, _):
        (away,) = run_study(config, tmp_path / "away", ray=address, **options)
    (here,) = run_study(config, tmp_path / "here", **options)
    assert (away["checked"], away["violations"]) == (True, [])
    assert all(away["seeds"][0][key] == here["seeds"][0][key] for key in ("agent", "panel", "attack"))
