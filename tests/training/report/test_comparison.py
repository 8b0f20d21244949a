"""`petri report` on results of the benchmark."""

import csv
import json
import os
import re
import statistics

import pytest

import petri
from petri.evaluation.benchmark import load_benchmark
from petri_training import compare
from petri_training.agents.best import FOLDER
from petri_training.report.figures import figures
from petri_training.report.marl_eval import as_marl_eval
from petri_training.report.tables import as_csv, as_latex, as_markdown
from petri_training.study.results import Result, write_result
from tests.commands import command

FUNGAL, PENICILLIN = "fungal-small-v2", "penicillin-small-v2"
TASKS = load_benchmark("v2").tasks


def write(folder, method, scores, task=FUNGAL, track="observation", weights=None, **about):
    def seed(score):
        panel = {name: ("W" * round(score * games)).ljust(games, "L") for name, games in TASKS[task].panel.items()}
        curve = [{"steps": TASKS[task].budget * n // 2, "cpu_seconds": n, "score": score * n / 2} for n in (1, 2)]
        return {"panel": panel, "curve": curve, "weights": weights}

    seeds = [seed(score) for score in scores]
    about = {"task": task, "method": method, "track": track, "checked": True, "versions": {}} | about
    return write_result(folder, Result.model_validate(about | {"seeds": seeds}))


@pytest.fixture
def results(tmp_path):
    for method, scores in {"Weak": ([0.1, 0.2], [0.3, 0.6]), "Strong": ([0.4, 0.5], [0.5, 0.9])}.items():
        for task, seeds in zip((FUNGAL, PENICILLIN), scores, strict=True):
            write(tmp_path / "results", method, seeds, task)
    return tmp_path / "results"


def test_the_aggregates_of_a_small_example(results):
    (track,) = (comparison := compare([results], reference=False))["tracks"]
    assert [(it["label"], round(it["iqm"]["value"], 6)) for it in track["methods"]] == [("Strong", 0.5), ("Weak", 0.25)]
    (pair,) = track["improvement"]
    assert (pair["method"], pair["over"], pair["value"]) == ("Strong", "Weak", 0.875)
    assert track["methods"][1]["profile"]["value"][25] == 0.5
    assert track["methods"][0]["tasks"][FUNGAL]["score"]["interval"] == [0, 1]
    run = as_marl_eval(comparison, track)["petri"][PENICILLIN]["Strong"]["run_1"]
    assert run["step_6"] == {"step_count": TASKS[PENICILLIN].budget * 3 // 4, "score": [pytest.approx(0.675)]}
    assert run["absolute_metrics"] == {"score": [pytest.approx(0.9)]}


def test_tracks_are_apart_and_only_whole_and_lawful_methods_are_ranked(results):
    for task in (FUNGAL, PENICILLIN):
        write(results, "Helped", [1, 1], task, "features")
        write(results, "Greedy", [1, 1], task, violations=["it took too long"] * (task == FUNGAL))
    write(results, "Partial", [1, 1])
    comparison = compare([results], reference=False)
    ranked = [[it["label"] for it in track["methods"] if it["iqm"]] for track in comparison["tracks"]]
    assert ranked == [["Strong", "Weak"], ["Helped"]]
    assert "| Greedy (broke the rules) |  | 1.000" in as_markdown(comparison)


def test_a_report_counts_the_luck_of_the_games_that_all_seeds_share(tmp_path):
    write(tmp_path, "Alike", [0.5] * 5)
    write(tmp_path, "Hopeless", [0] * 5)
    alike, hopeless = compare([tmp_path], reference=False)["tracks"][0]["methods"]
    for low, high in (alike["tasks"][FUNGAL]["score"]["interval"], alike["iqm"]["interval"]):
        assert 0.42 < low < 0.46 < 0.54 < high < 0.58
    assert hopeless["tasks"][FUNGAL]["score"]["interval"] == pytest.approx([0, 0.02], abs=0.003)


def test_curves_of_release_0_2_share_their_games(tmp_path):
    for version in ("0.2.0", "0.3.0"):
        write(tmp_path, version, [0.5] * 5, versions={"petri": version})
    old, new = (
        it["tasks"][FUNGAL]["mean_curve"] for it in compare([tmp_path], reference=False)["tracks"][0]["methods"]
    )
    assert old["interval"][1][-1] > 0.55 > new["interval"][1][-1] > 0.5


def test_curves_without_cpu_time_are_drawn_by_steps_alone(tmp_path):
    path = write(tmp_path, "Mine", [0.5, 0.6])
    path.write_text(re.sub(r'"cpu_seconds": [0-9.]+', '"cpu_seconds": null', path.read_text()))
    names = dict(figures(compare([path], reference=False), "svg"))
    assert [name for name in names if "curves" in name] == ["observation-curves-by-steps.svg"]


@pytest.mark.parametrize("labels", [{"Mine": "DQN"}, {"DQN": "Mine"}])
def test_no_label_joins_a_method_and_a_reference(tmp_path, labels):
    write(tmp_path, "Mine", [0.9, 0.9], "fungal-standard-v2")
    (new,) = labels.values()
    methods = {it["label"]: it for it in compare([tmp_path], tasks="all", labels=labels)["tracks"][0]["methods"]}
    assert (list(methods[new]["tasks"]), len(methods[f"{new} (reference)"]["tasks"])) == (["fungal-standard-v2"], 3)


def test_either_side_of_a_label_may_hold_an_equals_sign(tmp_path):
    paths = [write(tmp_path / str(index), method, [0.5]) for index, method in enumerate(["a", "a lr=1", "A"])]
    words = [word for text in ("a=b lr=2", "a lr=1=c=d", "A=e") for word in ("--label", text)]
    (track,) = json.loads(command("report", *paths, "--no-reference", "--json", *words).out)["tracks"]
    assert {it["label"] for it in track["methods"]} == {"b lr=2", "c=d", "e"}


def test_a_labs_own_benchmark_is_reported_alone(tmp_path, results):
    tasks = {"tiny": {"game": "fungal", "variant": "tiny", "budget": 800, "panel": {"careful": 4}}}
    own = load_benchmark("v2").model_dump(mode="json") | {"name": "lab", "tasks": tasks}
    curve = [{"steps": 800, "cpu_seconds": 1, "score": 0.5}]
    seeds = [{"panel": {"careful": games}, "curve": curve} for games in ("WWLD", "WLLL")]
    about = {"benchmark": own, "task": "tiny", "method": "Mine", "track": "observation", "versions": {}}
    write_result(tmp_path / "lab", Result.model_validate(about | {"seeds": seeds}))
    ran = command("report", tmp_path / "lab", "--json", "--out", tmp_path / "out", "--format", "svg")
    ((method,),) = (track["methods"] for track in json.loads(ran.out)["tracks"])
    assert method["iqm"]["value"] == pytest.approx(0.4375)
    assert "| Mine (declared) |" in (tmp_path / "out" / "table.md").read_text()
    assert "different benchmarks" in command("report", tmp_path / "lab", results).err


def lab(folder, method, tasks, **seeds):
    """A result on each task of a benchmark of one's own, from each task's seeds."""
    own = load_benchmark("v2").model_dump(mode="json") | {"name": "lab", "tasks": tasks}
    for task, found in seeds.items():
        about = {"benchmark": own, "task": task, "method": method, "track": "observation", "versions": {}}
        write_result(folder, Result.model_validate(about | {"seeds": found}))


def test_tasks_are_ranked_on_their_scales_and_keep_their_raw_figures(tmp_path):
    tiny = {"game": "fungal", "variant": "tiny", "budget": 800, "panel": {"careful": 4}}
    tasks = {"won": tiny | {"scale": {"random": 0.25, "best": 0.75}}}
    tasks["exact"] = tiny | {"exact": True, "scale": {"metric": "nash_conv", "random": 1, "best": 1e-4}}
    won = [{"panel": {"careful": games}, "steps": 800, "cpu_seconds": 2} for games in ("WLWL", "WWWW")]
    lab(tmp_path, "Mine", tasks, won=won, exact=[won[0] | {"nash_conv": it} for it in (0.1, 10)])
    lab(tmp_path, "Unmeasured", tasks, won=won, exact=won)
    comparison = compare([tmp_path])
    mine, unmeasured = comparison["tracks"][0]["methods"]
    assert mine["tasks"]["won"]["normalised"]["seeds"] == [0.5, 1.5]
    assert mine["tasks"]["exact"]["normalised"]["seeds"] == pytest.approx([0.25, -0.25])
    assert (mine["iqm"]["value"], unmeasured["iqm"]) == (pytest.approx(0.375), None)
    assert [mine["profile"]["value"][at] for at in (0, 30, 100)] == [0.75, 0.5, 0.25]
    raw, scaled = (mine["tasks"]["won"][metric]["interval"] for metric in ("score", "normalised"))
    assert scaled == pytest.approx([2 * it - 0.5 for it in raw])
    assert re.search(r"\| 1.000 \(.*\| 0.750 \(.*\| 1.00, 0.50 \| 2 \| 800 \| 2 \|", as_markdown(comparison))


@pytest.mark.parametrize("variant", ["small", "four", "teams"])
def test_scores_by_seat_are_those_of_the_match(variant, tmp_path):
    task = {"game": "penicillin", "variant": variant, "budget": 1, "panel": {"careful": 40}}
    game = petri.make_game("penicillin", variant=variant)
    match = petri.play_match(game, ["careful"] * game.num_teams, 40, load_benchmark("v2").seed)
    outcomes = "".join({1: "W", 0.5: "D", 0: "L"}[it.points(0)] for it in match.games)
    lab(tmp_path, "Mine", {"own": task}, own=[{"panel": {"careful": outcomes}}])
    for seat, found in enumerate(compare([tmp_path])["tracks"][0]["methods"][0]["tasks"]["own"]["by_seat"]):
        assert found["value"] == pytest.approx(
            statistics.mean(it.points(0) for it in match.games if it.seats[0] == seat)
        )


def test_marl_eval_gets_names_that_it_keeps_apart_and_an_environment_for_each_budget(tmp_path):
    for index, method in enumerate(["PPO, wide", "ppo; wide", "Extra", "straße", "STRASSE"]):
        for task in (FUNGAL, "fungal-standard-v2"):
            write(tmp_path, f"m{index}", [0.9 - index / 10], task)
            path = next(tmp_path.glob(f"{task}.*m{index}*"))
            path.write_text(path.read_text().replace(f'"m{index}"', json.dumps(method)))
    comparison = compare([tmp_path], reference=False)
    exported = as_marl_eval(comparison, comparison["tracks"][0])
    assert {name: list(tasks) for name, tasks in exported.items()} == {
        "petri-500000": [FUNGAL],
        "petri-4000000": ["fungal-standard-v2"],
    }
    assert list(exported["petri-500000"][FUNGAL]) == [
        "PPO; wide",
        "ppo; wide (2)",
        "Extra (2)",
        "straße",
        "STRASSE (2)",
    ]


@pytest.mark.parametrize("listed", [True, False], ids=["today", "release 0.2"])
def test_a_report_removes_only_what_an_earlier_one_wrote(results, tmp_path, listed):
    out = tmp_path / "out"
    words = "report", results, "--no-reference", "--out", out, "--format", "svg"
    earlier = json.loads(command(*words, "--json").out)
    if not listed:
        del earlier["files"]
        (out / "report.json").write_text(json.dumps(earlier))
        for path in out.iterdir():
            os.utime(path, (0, 0))
    own = {"notes.svg", "observation-scores.pdf", "features-scores.svg", "observation-profiles.svg"}
    for name in own:
        (out / name).write_text("mine, drawn with Matplotlib")
    write(tmp_path / "other", "Other", [0.5], violations=["it took too long"])
    later = json.loads(command("report", tmp_path / "other", *words[2:], "--json").out)
    assert {"observation-improvement.svg", "observation-marl-eval.json"}.isdisjoint(later["files"])
    assert {path.name for path in out.iterdir()} == {"report.json", *later["files"], *own}


def test_latex_gets_only_ascii_and_tables_name_tasks_in_full(results):
    comparison = compare([results], reference=False, labels={"Weak": "TD(λ) é 菌"})
    assert as_latex(comparison).isascii()
    assert r"TD(\ensuremath{\lambda}) \'e " in as_latex(comparison)
    assert f"| method | IQM | {FUNGAL} | {PENICILLIN} |" in as_markdown(comparison)


def test_a_label_stays_text_in_every_table(results):
    comparison = compare([results], reference=False, labels={"weak": r"=1|<b>_%\x{", "Strong": "[a]"})
    assert r"| =1\|\<b\>\_%\\x{ |" in as_markdown(comparison)
    assert r"=1\textbar{}\textless{}b\textgreater{}\_\%\textbackslash{}x\{ &" in as_latex(comparison)
    assert "\n{[}a] &" in as_latex(comparison)
    rows = list(csv.DictReader(as_csv(comparison).decode("utf-8-sig").splitlines()))
    assert {row["method"] for row in rows} == {r"'=1|<b>_%\x{", "[a]"}


def test_the_command_writes_every_file_and_plays_the_methods_against_each_other(tmp_path):
    for method, version in (("_Old", "v1"), ("$New$", "v2")):
        write(tmp_path, method, [0.2, 0.4], weights=f"{version}.safetensors")
        (tmp_path / f"{version}.safetensors").symlink_to(FOLDER / "v1" / "fungal-small.safetensors")
    out = tmp_path / "report"
    printed = command(
        "report", tmp_path, "--no-reference", "--cross-play", 8, "--format", "svg", "--out", out, "--json"
    )
    assert json.loads(printed.out) == json.loads((out / "report.json").read_text())
    (table,) = json.loads(printed.out)["cross_play"]
    assert (table["scores"][0][0], table["scores"][0][1]["value"] + table["scores"][1][0]["value"]) == (None, 1)
    figures = ("scores", "improvement", "profiles", "curves-by-steps", "curves-by-cpu", "cross-play")
    assert {path.name for path in out.iterdir()} == {f"observation-{name}.svg" for name in figures} | {
        *("table.md", "table.csv", "table.tex", "report.json", "observation-marl-eval.json")
    }
    assert all("_Old" in (out / f"observation-{name}.svg").read_text() for name in figures)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--label", "Weak"], "OLD=NEW"),
        (["--label", "Waek=x"], "did you mean 'Weak'"),
        (["--label", "Weak=Strong"], "give one another name"),
        (["--out", "a.png"], "--out is a folder"),
        (["--metric", "loss"], "--metric is for runs"),
        (["--tasks", "fungal-mini-v2", "--no-reference"], "no result on these tasks"),
        (["nowhere"], "nowhere holds no result"),
    ],
)
def test_the_command_refuses_in_words(results, words, cause):
    ran = command("report", results, *words)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 2', '"version": 3', "needs a newer Petri"),
        ('"WW', '"W', "its games are not those of"),
        ('"weights": null', '"weights": "../a.safetensors"', "weights"),
    ],
)
def test_a_damaged_result_is_refused(tmp_path, old, new, cause):
    path = write(tmp_path, "Mine", [0.5])
    path.write_text(path.read_text().replace(old, new, 1))
    assert cause in command("report", path).err
