"""`petri report` on results of the benchmark."""

import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from petri_training import compare
from petri_training.agents.best import FOLDER
from petri_training.benchmark.results import Result, write_result
from petri_training.benchmark.tasks import TASKS
from petri_training.report.aggregates import bootstrapped, improvement, interquartile_mean, profile
from petri_training.report.marl_eval import as_marl_eval
from petri_training.report.tables import as_csv, as_latex, as_markdown
from tests.commands import command

FUNGAL, PENICILLIN = "fungal-small-v2", "penicillin-small-v2"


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
    (track,) = compare([results], reference=False)["tracks"]
    assert [(it["label"], round(it["iqm"]["value"], 6)) for it in track["methods"]] == [("Strong", 0.5), ("Weak", 0.25)]
    (pair,) = track["improvement"]
    assert (pair["method"], pair["over"], pair["value"], pair["interval"]) == ("Strong", "Weak", 0.875, [0.5, 1])
    assert track["methods"][1]["profile"]["value"][25] == 0.5
    assert track["methods"][0]["tasks"][FUNGAL]["score"]["interval"] == [0, 1]
    run = as_marl_eval(track, [FUNGAL, PENICILLIN])["petri"][PENICILLIN]["Strong"]["run_1"]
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


SEEDS = st.lists(st.lists(st.floats(0, 1), min_size=2, max_size=5).map(np.array), min_size=2, max_size=2)


@given(SEEDS, SEEDS)
def test_improvement_one_way_and_the_other_make_one(first, second):
    assert improvement(first, second) + improvement(second, first) == pytest.approx(1)


def test_the_bootstrap_draws_within_each_task():
    assert bootstrapped(interquartile_mean, [np.zeros(4), np.ones(4)]) == {"value": 0.5, "interval": [0.5, 0.5]}
    assert bootstrapped(interquartile_mean, [np.zeros(1), np.ones(4)])["interval"] is None


@pytest.mark.heavy
def test_the_aggregates_agree_with_rliable():
    from rliable import library, metrics

    first, second = np.random.default_rng(0).beta(4, 4, (2, 5, 3))
    for statistic, theirs, arrays in (
        (interquartile_mean, metrics.aggregate_iqm, [first]),
        (improvement, metrics.probability_of_improvement, [first, second]),
    ):
        ours = bootstrapped(statistic, *(array.T for array in arrays))
        given = {"it": first if len(arrays) == 1 else tuple(arrays)}
        value, interval = library.get_interval_estimates(given, lambda *it, f=theirs: np.array([f(*it)]), reps=4000)
        assert ours["value"] == pytest.approx(value["it"][0])
        assert ours["interval"] == pytest.approx(interval["it"][:, 0], abs=0.025)
    thresholds = np.linspace(0, 1, 11)
    shares, bands = library.create_performance_profile({"it": first}, thresholds, reps=4000)
    ours = bootstrapped(lambda scores: profile(scores, thresholds), first.T)
    assert ours["value"] == pytest.approx(shares["it"])
    assert np.array(ours["interval"]) == pytest.approx(bands["it"], abs=1 / 15 + 1e-9)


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
        ('"version": 1', '"version": 2', "needs a newer Petri"),
        ('"WW', '"W', "its games are not those of"),
        ('"weights": null', '"weights": "../a.safetensors"', "weights"),
    ],
)
def test_a_damaged_result_is_refused(tmp_path, old, new, cause):
    path = write(tmp_path, "Mine", [0.5])
    path.write_text(path.read_text().replace(old, new, 1))
    assert cause in command("report", path).err
