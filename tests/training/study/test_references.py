"""The reference results are whole and fair, they are what the pages publish, and the citation names the release."""

import csv
import math
import re
import statistics
from pathlib import Path

import pytest

import petri
from benchmarks import evidence, orders, publish, references, tuning
from benchmarks.references import BENCHMARK, FEW_SEEDS, SMALL, STUDIES
from petri.evaluation.benchmark import load_benchmark
from petri.files.configs import read_config
from petri_training import compare, train
from petri_training.study.plan import plan_study
from petri_training.study.results import REFERENCE, Costs, read_result, result_files
from petri_training.study.scoring import score_seed
from petri_training.study.submissions import gather, verdict
from petri_training.tune.plan import plan_tuning
from petri_training.tune.space import value_at

TASKS, CORE, V2 = BENCHMARK.tasks, BENCHMARK.core, load_benchmark("v2")
ROOT = Path(__file__).parents[3]
TUNINGS = [(name, task) for name in tuning.TUNED for task in tuning.TASKS]


@pytest.fixture(autouse=True)
def _at_the_top(monkeypatch):
    monkeypatch.chdir(ROOT)


def cells(**options):
    """Each result's figures, by track, method and task."""
    methods = [(track["track"], method) for track in compare(**options)["tracks"] for method in track["methods"]]
    return {(track, it["label"], task): cell for track, it in methods for task, cell in it["tasks"].items()}


@pytest.fixture(scope="module")
def shipped():
    return cells()


@pytest.mark.parametrize(("name", "task"), TUNINGS)
def test_a_study_has_the_settings_of_its_best_trial_in_the_methods_own_space(name, task):
    trials = list(csv.DictReader(tuning.trials_file(name, task).read_text("utf-8-sig").splitlines()))
    merit = max((trial["final_merit"] for trial in trials if trial["final_merit"]), key=float)
    best = [trial for trial in trials if trial["final_merit"] == merit]  # Greedy agents on `mini` can tie exactly.
    study, planned = references.plan(name, task), tuning.plan(name, task)
    assert not tuning.is_doubtful(tuning.trials_file(name, task))
    assert len(trials) == study.results[0].tuning_trials == tuning.TRIALS
    settings = {key: value_at(study.sweep.cells[0].checked, key) for key in planned.space}
    assert {key: str(it).lower() for key, it in settings.items()} in [{key: it[key] for key in settings} for it in best]
    assert planned.config(planned.base.cells[0], settings) == study.sweep.cells[0].checked


def test_a_tuning_of_a_ready_study_counts_the_trials_that_it_had():
    assert plan_tuning("ppo", tasks=SMALL[0]).earlier_trials == tuning.TRIALS


def test_the_published_tables_are_those_of_the_shipped_results():
    for page, text in publish.published():
        assert "| PPO | 0." in text
        assert page.read_text("utf-8") == text, "run `python -m benchmarks.publish`"


def test_every_listed_reference_ships_and_no_other(shipped):
    planned = [references.plan(name, task).results[0] for name, tasks in STUDIES.items() for task in tasks]
    assert set(shipped) == {(it.track, it.method, it.task) for it in planned}


def test_every_reference_has_all_its_seeds_and_kept_the_rules(shipped):
    for (_, _, task), cell in shipped.items():
        assert (cell["checked"], cell["violations"], cell["tuning_trials"]) == (True, [], tuning.TRIALS)
        assert len(cell["score"]["seeds"]) == (10 if task in CORE else FEW_SEEDS)
        assert len(cell.get("attack", {}).get("seeds", ())) == (3 if TASKS[task].attack_steps else 0)
        assert cell["steps"] <= TASKS[task].budget


@pytest.mark.parametrize("task", CORE)
def test_a_core_task_leaves_room_and_tells_methods_apart(task, shipped):
    figures = {(track, method): cell["normalised"] for (track, method, of), cell in shipped.items() if of == task}
    assert max(it["value"] for it in figures.values()) < 0.8
    assert sum(it["interval"][0] <= 0 for it in figures.values()) <= 1
    groups, reached = 0, -math.inf
    for high, low in sorted(it["interval"][::-1] for (track, _), it in figures.items() if track == "observation"):
        if low > reached:
            groups, reached = groups + 1, high
    assert groups >= 3


def test_the_weights_that_ship_are_those_that_results_name():
    named = {seed.weights for result in map(read_result, result_files(REFERENCE)) for seed in result.seeds}
    assert named - {None} == {path.name for path in REFERENCE.glob("*.safetensors")}


@pytest.mark.parametrize("task", TASKS)
def test_a_scale_is_the_measured_one(task):
    scale, measured = TASKS[task].scale, evidence.measured_scales()[task]
    found = [statistics.fmean(measured[agent].values()) for agent in ("random", scale.best_agent)]
    assert [scale.random, scale.best] == [float(f"{it:.3g}") for it in found]


@pytest.mark.parametrize("task", SMALL)
def test_no_challenger_beats_the_ppo_reference_by_much(task):
    def mean(result, key):
        return statistics.fmean(getattr(seed, key) for seed in result.seeds)

    own, tried = evidence.references(task)["PPO"], evidence.results(evidence.CHALLENGE, task)
    assert sum(mean(it, "cpu_seconds") <= 2 * mean(own, "cpu_seconds") for it in tried) >= 10
    (again,) = evidence.results(evidence.RERUN, task)
    assert (again.method, len(again.seeds)) == (max(tried, key=lambda it: mean(it, "score")).method, 10)
    assert mean(again, "score") <= mean(own, "score") + 0.05


@pytest.mark.parametrize("task", SMALL)
def test_every_leading_method_ships_with_every_budget_and_used_it(task):
    listed, budgets = evidence.PLAN["headroom"], orders.by_budget(task)
    leading = {references.plan(name, task).results[0].method for name in listed["studies"]}
    assert {factor: set(it) for factor, it in budgets.items()} == dict.fromkeys([1, *listed["factors"]], leading)
    for factor, methods in budgets.items():
        for cell in map(evidence.cell_of, methods.values()):
            assert (cell["checked"], cell["violations"], cell["steps"]) == (True, [], factor * TASKS[task].budget)
            assert len(cell["score"]["seeds"]) >= FEW_SEEDS


def test_the_results_of_version_2_still_open():
    old = cells(tasks=list(V2.tasks))
    assert len(old) == 28
    assert old["observation", "PPO", "penicillin-small-v2"]["score"]["value"] == pytest.approx(0.205, abs=5e-4)


@pytest.mark.parametrize("name", [name for name in STUDIES if name not in ("klent", "ppo-recurrent")])
def test_the_record_of_a_study_bears_out_its_verdict_in_version_2(name, tmp_path):
    """Those results have no record of what their runs used, so the start of each run is made again here."""
    task = "penicillin-teams-v2" if name in ("ippo", "mappo") else "fungal-small-v2"
    study = plan_study(name, {"steps": 1} | ({"oracle_steps": 1} if name == "psro" else {}), tasks=task)
    quiet = {"evaluation": {"games": 2, "opponents": ["random"]}}
    train(study.sweep.cells[0].config | quiet, tmp_path, show_progress=False)
    (seeds,) = gather(V2, task, tmp_path, None, Costs()).values()
    brief = {task: V2.tasks[task].model_copy(update={"panel": {"random": 2}, "partners": {}})}
    in_play = score_seed(V2.model_copy(update={"tasks": brief}), task, seeds[0].agent, 1, True).in_play
    found = verdict(V2, task, study.results[0].method, None, seeds, in_play)
    assert (found.checked, found.violations, found.track) == (True, [], study.results[0].track)


def test_the_citation_names_the_latest_release():
    cited = read_config("CITATION.cff", {}, "study")[0]["version"]
    latest = re.search(r"^## ([\d.]+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert cited in (latest, f"{latest}.0")
    assert cited == petri.__version__ or ".dev" in petri.__version__
