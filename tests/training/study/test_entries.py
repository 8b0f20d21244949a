"""Other ways into the tables: a grid, settings by game, and a loop of one's own."""

import json
import threading
import time

import pytest

import petri
from petri.errors import InvalidInputError
from petri_training import Logger, compare, run_study, score_method
from petri_training.report.tables import as_csv, as_markdown
from petri_training.study.plan import plan_study, read_study
from tests.commands import command
from tests.labs import TASK, lab_file
from tests.test_docs import ROOT, blocks
from tests.training.study.methods import OnlyActs, Uniform

SMALL = petri.make_game("fungal", variant="small")


def test_each_cell_of_a_grid_is_a_method_on_every_task():
    config = {"grid": {"Settings": {"lr": ["1e-3", 2e-3]}}, "per_task": {"fungal-mini-v2": {"settings": {"lr": 9}}}}
    study = plan_study(
        config, {"grid.network.name": ["pointer", "Observation"]}, tasks="fungal-mini-v2,fungal-small-v2"
    )
    assert [(it.method, it.track) for it in study.results] == 2 * [
        (f"PPO lr={lr} network.name={name}", track)
        for lr in (0.001, 0.002)
        for name, track in (("pointer", "features"), ("observation", "observation"))
    ]
    assert [cell.config["settings"]["lr"] for cell in study.sweep.cells] == [0.001, 0.001, 0.002, 0.002] * 2
    assert {it.method for it in plan_study(config, {"lr": 1}).results} == {"PPO"}

    def names(grid):
        return [it.method for it in plan_study({"grid": grid}, tasks="fungal-mini-v2").results]

    assert names({"algorithm": ["ppo", "mmd"]}) == ["PPO", "MMD"]
    assert names({"final_entropy_share": [1], "value.margin_weight": [0.5], "final_lr_share": [0]}) == [
        "PPO 1.0 0.5 0.0"
    ]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"grid": {"lr": [1, 1.0]}}, "would repeat the runs"),
        ({"grid": {"lr": 1}}, "grid.lr"),
        ({"grid": {"seed": [1, 2]}}, "sets seed itself"),
        ({"grid": {"lr": [1, 2, 3, 4, 5], "clip": [1, 2, 3, 4]}}, "20 cells"),
        ({"per_task": {"fungal-mini-v2": {"grid": {"lr": [1]}}}}, "for all the tasks"),
        ({"per_game": {"fungl": {}}}, "did you mean 'fungal"),
        ({"per_game": {"fungal": "gone.yaml"}}, "gone.yaml: no such file"),
        ({"per_game": {"fungal": "ppo"}}, "one training config"),
        ({"per_game": {"fungal": 3}}, "keys or the path"),
    ],
)
def test_a_faulty_grid_or_entry_is_refused(config, cause):
    with pytest.raises(InvalidInputError, match=cause):
        plan_study(config)


def test_a_study_takes_a_tuned_config_for_each_game_and_another_for_one_task(tmp_path):
    (path := tmp_path / "study.yaml").write_text(blocks(ROOT / "docs/tuning.md", "yaml")[1])
    for trials, name in enumerate(("mini", "fungal", "penicillin"), 1):
        (folder := tmp_path / f"tuned-{name}").mkdir()
        own = {"tuning_trials": trials, "whole_budget": True, "steps": 500_000, "game": "fungal", "epochs": trials}
        (folder / "best.yaml").write_text(json.dumps(own | {"clip": 0.5} if name == "fungal" else own))
    study = plan_study(path, tasks="fungal-mini-v3,fungal-small-v3,penicillin-small-v3,fungal-standard-v3")
    configs = [cell.checked for cell in study.sweep.cells]
    assert [it.tuning_trials for it in study.results] == [it.settings["epochs"] for it in configs] == [1, 2, 3, 2]
    assert [it.settings["clip"] for it in configs] == [0.2, 0.5, 0.2, 0.5]
    assert [it.steps for it in configs] == [2**19, 2**18, 2**20, 2**21]
    assert {it.tuning_trials for it in plan_study(path, {"tuning_trials": 9}).results} == {9}


def test_a_study_of_format_2_is_the_same_work(tmp_path):
    study = plan_study("ppo", benchmark="v2")
    stored = study.model_dump(mode="json", exclude={"results"}) | {
        "version": 2,
        "method": "PPO",
        "track": "observation",
    }
    (tmp_path / "study.json").write_text(json.dumps(stored))
    assert study.is_same(read_study(tmp_path))
    assert not plan_study("ppo", {"tuning_trials": 1}, benchmark="v2").is_same(read_study(tmp_path))


@pytest.mark.heavy
def test_a_grid_goes_the_whole_way_to_the_tables(tmp_path):
    config = {"steps": 64, "num_envs": 8, "rollout_steps": 8, "network": {"name": "observation", "width": 8}}
    (path := tmp_path / "mine.yaml").write_text(json.dumps(config))
    file, out = lab_file(tmp_path), tmp_path / "out"
    options = "--benchmark", file, "--seeds", 1, "--tuning-trials", 3, "--workers", 1, "--out", out
    assert command("study", path, "grid.lr=[0.1, 0.2]", *options).status == 0
    table = (out / "report/table.md").read_text()
    rows = [line.split(" | ") for line in table.splitlines() if line.startswith("| PPO")]
    # Each has a row in the scoreboard and one in the task's table, and both end with its trials.
    assert sorted((row[0], row[-1]) for row in rows) == [(f"| PPO lr={lr}", "3 |") for lr in (0.1, 0.1, 0.2, 0.2)]
    again = run_study(path, out, benchmark=file, seeds=1, quiet=True, grid={"lr": [0.1, 0.2]}, tuning_trials=3)
    assert len({it["seeds"][0]["agent"] for it in again}) == 2


def logged(folder, agent, seed=0, name="Mine", game=SMALL, steps=1000, work=0.0, **options):
    with Logger(folder, name, game, seed=seed, games=4, **options) as logger:
        for at in (steps // 2, steps):
            began = time.process_time()
            while time.process_time() < began + work:
                pass
            logger.evaluate("careful", at)
        if agent is not None:
            logger.save_agent(agent)
    return folder


def test_logged_runs_stand_in_every_table_and_figure(tmp_path):
    file, results, report = lab_file(tmp_path), tmp_path / "results", tmp_path / "report"
    for seed in (3, 4):
        logged(tmp_path / "runs" / f"mine{seed}", Uniform(), seed, work=0.1)
        logged(tmp_path / "runs" / f"other{seed}", OnlyActs(), seed, "Other")
    logged(tmp_path / "runs" / "elsewhere", Uniform(), game="fungal")
    words = "score", TASK, tmp_path / "runs", "--benchmark", file, "--out", results, "--tuning-trials", 6
    assert "--trust" in command(*words, "--track", "observation").err
    assert "--track" in command(*words, "--trust").err
    mine, other = json.loads(command(*words, "--trust", "--track", "observation", "--json").out)["results"]
    assert (mine["method"], other["method"], mine["checked"], mine["violations"]) == ("Mine", "Other", False, [])
    assert [(it["seed"], it["steps"], it["curve_games"]) for it in mine["seeds"]] == [(3, 1000, 4), (4, 1000, 4)]
    first, last = mine["seeds"][0]["curve"]
    assert (first["steps"], last["steps"]) == (500, 1000)
    assert 0.1 <= first["cpu_seconds"] < last["cpu_seconds"] <= mine["seeds"][0]["cpu_seconds"]

    assert "--trust" in command("report", results, "--cross-play", 2).err
    assert command("report", results, "--cross-play", 2, "--trust", "--out", report).status == 0
    drawn = {f"observation-{it}.png" for it in ("scores", "curves-by-steps", "curves-by-cpu", "cross-play", "profiles")}
    assert drawn | {"observation-marl-eval.json"} <= {path.name for path in report.iterdir()}
    assert "| Mine (declared) |" in (table := as_markdown(compare([results]))) and "tuning trials |" in table
    assert b",declared,6" in as_csv(compare([results]))


def test_a_logged_run_is_held_to_the_rules_that_its_log_shows(tmp_path):
    def scored(agents, **options):
        return score_method(TASK, agents, benchmark=lab_file(tmp_path), track="observation", trust=True, **options)[0]

    assert scored(logged(tmp_path / "a", "careful", steps=1040))["violations"] == []
    assert "1,100 steps" in scored(logged(tmp_path / "b", "careful", steps=1100))["violations"][0]
    assert "another game" in scored(logged(tmp_path / "c", "careful", game="fungal"))["violations"][0]
    (seed,) = scored({(bare := logged(tmp_path / "d", None)): Uniform()}, cpu_seconds=80)["seeds"]
    assert (seed["cpu_seconds"], [it["cpu_seconds"] for it in seed["curve"]]) == (80, [40, 80])
    with pytest.raises(InvalidInputError, match="save_agent"):
        scored(bare)
    with pytest.raises(InvalidInputError, match="share a name"):
        scored([tmp_path / "a", logged(tmp_path / "e", "careful", 1, settings={"lr": 1})])
    (locked := Uniform()).lock = threading.Lock()
    with pytest.raises(InvalidInputError, match="cannot be pickled"):
        logged(tmp_path / "f", locked)
    with pytest.raises(InvalidInputError, match="has not finished"):
        scored(tmp_path / "f")
    (tmp_path / "a" / "agent.pickle").write_bytes(b"cut")
    with pytest.raises(InvalidInputError, match="cannot be loaded"):
        scored(tmp_path / "a")
