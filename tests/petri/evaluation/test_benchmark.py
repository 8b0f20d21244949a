"""The benchmark's file, and an agent's score against a task's panel."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import petri
from petri.evaluation.benchmark import load_benchmark
from tests.commands import command
from tests.labs import TASK as OWN_TASK
from tests.labs import lab_file

ROOT = Path(__file__).parents[3]
V2, TASK = load_benchmark("v2"), "fungal-small-v2"


def test_a_score_is_the_match_with_the_benchmarks_seed():
    scored = json.loads(command("score", TASK, "careful", "--against", "Heuristic", "--json").out)
    options = ("--variant", "small", "--games", 400, "--seed", V2.seed, "--json")
    matched = json.loads(command("match", "fungal", "careful", "heuristic", *options).out)
    (result,) = scored["results"]
    assert (result["opponent"], result["games"]) == ("heuristic", 400)
    assert all(result[key] == matched["agents"][0][key] for key in ("wins", "draws", "losses", "interval"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("fungal-small", "careful"), "did you mean 'fungal-small-v3'? Known: fungal-mini-v3, "),
        ((TASK, "careful", "--against", "best"), "unknown opponent"),
    ],
)
def test_an_unknown_task_or_opponent_is_refused(words, cause):
    ran = command("score", *words)
    assert ran.status == 2
    assert cause in ran.err


def test_scoring_needs_no_torch_where_the_opponents_need_none():
    code = f"import sys, petri; petri.score('random', '{TASK}', ['heuristic']); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_benchmark_is_known_by_all_that_it_says_and_not_by_its_file(tmp_path):
    text = (ROOT / "petri/evaluation/tasks/v2.toml").read_text()
    (path := tmp_path / "copy.toml").write_bytes(
        text.replace("\n", "\r\n").replace('"fungal"', '"Fungal_v0"').replace('"mini"', '"MINI"').encode("utf-8-sig")
    )
    assert load_benchmark(path).is_shipped
    path.write_text(text.replace("overrun = 0.05", "overrun = 0.1"))
    assert load_benchmark(path).fingerprint != V2.fingerprint


def test_what_a_labs_file_leaves_out_is_as_in_v2(tmp_path):
    lab = load_benchmark(lab_file(tmp_path, more="[Curve]\nPoints = 3"))
    assert (lab.rules, lab.attack, lab.curve) == (V2.rules, V2.attack, V2.curve.model_copy(update={"points": 3}))
    assert lab.chosen("core") == [OWN_TASK]


def test_a_labs_files_lie_beside_it_and_count_by_their_contents(tmp_path):
    shutil.copy(ROOT / "fungal_env/layouts/small.yaml", tmp_path / "board.yaml")
    shutil.copy(ROOT / "training/best/v1/fungal-small.safetensors", tmp_path / "rival.safetensors")
    file = lab_file(tmp_path, variant="board.yaml", panel='"rival.safetensors" = 4')
    lab = load_benchmark(file)
    assert load_benchmark(shutil.copytree(tmp_path, tmp_path / "moved") / file.name).fingerprint == lab.fingerprint
    (tmp_path / "board.yaml").unlink()
    match = petri.play_match("fungal", ["heuristic", "best-v1+search:0"], 4, lab.seed, variant="small")
    assert [row["score"] for row in petri.score("heuristic", OWN_TASK, benchmark=lab)] == [match.score()]
    shutil.copy(ROOT / "training/best/v2/fungal-small.safetensors", tmp_path / "rival.safetensors")
    with pytest.raises(petri.InvalidInputError, match="no longer the agent"):
        petri.score("heuristic", OWN_TASK, benchmark=lab)


@pytest.mark.parametrize(
    "keys",
    [{"panel": '"x=planted:Agent()" = 2'}, {"more": "[attack.small.fungal]\nnetwork = { Name = 'planted:Net' }"}],
)
def test_a_file_runs_no_code_without_trust(keys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "planted.py").write_text("open('ran', 'w').close()")
    assert "--trust" in command("score", OWN_TASK, "random", "--benchmark", lab_file(tmp_path, **keys)).err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"task": "budgit = 1"}, "did you mean 'budget'"),
        ({"task": "exact = yes"}, "line 8"),
        ({"task": "scale = { random = 0.5, best = 0.5 }"}, "a higher score than random"),
        ({"task": "scale = { metric = 'nash_conv', random = 1, best = 0.1 }"}, "needs exact = true"),
        ({"task": "exact = true\nscale = { metric = 'nash_conv', random = 1, best = 2 }"}, "a lower NashConv"),
        ({"budget": 0}, "tasks.duel.budget"),
        ({"game": '"chess"'}, "tasks.duel: .*unknown game"),
        ({"variant": "huge"}, "tasks.duel: unknown variant"),
        ({"task": 'scored_on = "huge"'}, "tasks.duel: unknown variant"),
        ({"panel": ""}, "tasks.duel.panel"),
        ({"panel": "heuristik = 2"}, "tasks.duel: unknown agent"),
        ({"panel": "best = 2"}, "changes with each release"),
        ({"panel": '"../rival" = 2'}, "must lie in the benchmark's folder"),
        ({"panel": "careful = 3"}, "multiple of 2"),
        ({"task": "partners = { careful = 4 }"}, "partners_against"),
        ({"game": '"penicillin"', "variant": "four", "task": "attack_steps = 1"}, "two sides"),
        ({"more": "[rules]\nforbidden_opponents = ['mcts:8']"}, "did you mean 'mcts'"),
        ({"more": "[tasks.core]\ngame = 'fungal'\nbudget = 1\npanel = { careful = 2 }"}, "called core"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(keys, cause, tmp_path):
    with pytest.raises(petri.InvalidInputError, match=f"lab.toml: .*{cause}"):
        load_benchmark(lab_file(tmp_path, **keys))


def test_the_example_in_the_docs_can_be_played(tmp_path):
    (path := tmp_path / "lab.toml").write_text(
        (ROOT / "docs/benchmark.md").read_text().split("```toml")[1].split("```")[0]
    )
    assert [row["games"] for row in petri.score("random", "tiny-duel", ["heuristic"], benchmark=path)] == [400]


def test_a_later_format_is_told_from_a_bad_one(tmp_path):
    (path := tmp_path / "lab.toml").write_text("version = 2\nnew = 1")
    with pytest.raises(petri.InvalidInputError, match="newer Petri"):
        load_benchmark(path)


def test_a_class_that_needs_arguments_is_refused():
    with pytest.raises(petri.InvalidInputError, match="must need no argument"):
        petri.load_agent("petri.agents.user:UserAgent")
