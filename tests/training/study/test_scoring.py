"""`petri score`: the verdict, the result, its name, and what is refused."""

import json
import shutil
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import petri
import petri_training as pt
from petri.evaluation.benchmark import load_benchmark
from petri_training import checkpoint, run_sweep, score_method
from petri_training.study import rules
from petri_training.study.results import Result, read_result, result_files, write_result
from tests.commands import command
from tests.labs import TASK as OWN_TASK
from tests.labs import lab_file
from tests.training import runs as small_runs
from tests.training.runs import ROLLOUT, last, small, train, weights
from tests.training.study import methods

V2, TASK = load_benchmark("v2"), "fungal-small-v2"
FAIR = {"variant": "small", "evaluation": {"opponents": ["heuristic"]}}
SHIPPED = str(checkpoint.SHIPPED_FOLDER / "v1" / "fungal-small.safetensors")


@pytest.fixture(autouse=True)
def _few_games(monkeypatch):
    for name, task in V2.tasks.items():
        few = {"panel": {"heuristic": 8, "mcts:2": 4}, "partners": dict.fromkeys(list(task.partners)[:1], 4)}
        monkeypatch.setitem(
            V2.tasks, name, task.model_copy(update=few | {"partners_against": "planner:1" * bool(task.partners)})
        )


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return [train(tmp_path_factory.mktemp("run"), seed=seed, **FAIR) for seed in (3, 4)]


def scored(agents, task=TASK, out=None, **options):
    (result,) = score_method(task, agents, out, threads=1, trust=True, quiet=True, **options)
    return result


def own_run(folder, **own):
    config = {"game": "fungal", "variant": "small", "steps": 64, "evaluation": {"games": 2}, "settings": own}
    config["league"] = {"opponents": []}
    return pt.train(config, folder, algorithm=methods.Own, show_progress=False).folder


def letters(match):
    return "".join("LDW"[int(2 * played.points(0))] for played in match.games)


def test_a_result_has_each_game_of_the_last_weights_and_what_they_cost(runs, tmp_path):
    copy = shutil.copytree(runs[0], tmp_path / "copy")
    shutil.copy(SHIPPED, copy / "checkpoints" / "best.safetensors")
    (printed,) = json.loads(command("score", TASK, copy, runs[1], "--out", tmp_path, "--json").out)["results"]
    result = read_result(tmp_path / f"{TASK}.features.ppo.result.json")
    assert printed == result.model_dump(mode="json")
    assert (result.method, result.track, result.checked, result.violations) == ("PPO", "features", True, [])
    assert result.versions["petri"] == petri.__version__
    for seed, run, number in zip(result.seeds, runs, (3, 4), strict=True):
        match = petri.play_match("fungal", [last(run), "heuristic"], 8, V2.seed, variant="small")
        assert seed.panel["heuristic"] == letters(match)
        assert (seed.seed, seed.steps, seed.simulated_steps) == (number, 4 * ROLLOUT, 0)
        assert [point.steps for point in seed.curve] == [2 * ROLLOUT, 4 * ROLLOUT]
        assert seed.curve[-1].cpu_seconds == pytest.approx(seed.cpu_seconds, abs=0.11)
    metadata, arrays = checkpoint.read(tmp_path / result.seeds[0].weights)
    assert metadata.state is None
    assert {name.removeprefix("policy."): it.tobytes() for name, it in arrays.items()} == weights(runs[0])


@pytest.mark.parametrize(
    ("own", "checked", "track", "cause"),
    [
        ({}, True, "observation", None),
        ({"takes": 63}, False, "observation", None),
        ({"takes": 1050}, True, "observation", None),
        ({"takes": 1051}, True, "observation", "took 1,051 steps"),
        ({"board": "tiny"}, True, "observation", "another game"),
        ({"mover": "heuristic"}, True, "observation", "trains against heuristic"),
        ({"mover": "mcts:2"}, True, "observation", "trains against mcts"),
        ({"mover": "careful"}, True, "observation", "trains against careful"),  # It is on this panel.
        ({"mover": "best-v1+search:0"}, True, "features", "outside its budget: best-v1"),
        ({"reads": True}, True, "features", None),
        ({"plays": f"{methods.__name__}:ReadsFeatures"}, True, "features", None),
        ({"plays": "heuristic"}, True, "features", None),
        ({"plays": "best-v2+search:0"}, True, "features", "outside its budget: best-v2"),
    ],
)
def test_a_run_is_judged_by_what_it_really_used(own, checked, track, cause, tmp_path):
    result = scored(own_run(tmp_path / "run", **own), OWN_TASK, benchmark=lab_file(tmp_path))
    assert (result["checked"], result["track"]) == (checked, track)
    assert [cause in it for it in result["violations"]] == [True] * bool(cause)
    assert result["seeds"][0]["steps"] == max(64, own.get("takes", 0))


def test_outside_weights_break_the_rules_under_any_name_and_from_any_folder(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(runs[0], "rival")
    for name, opponent in {"path": "rival", "object": petri.load_agent("best-v2+search:0")}.items():
        train(tmp_path / name, **FAIR, league={"opponents": [opponent], "self_play": 0, "past": 0})
    shutil.rmtree("rival")
    monkeypatch.chdir(runs[1])
    for name in ("path", "object"):
        (violation,) = scored(tmp_path / name)["violations"]
        assert "trained outside its budget" in violation


def test_what_petri_did_not_see_is_declared(tmp_path):
    league = {"opponents": [methods.Uniform()], "self_play": 0, "past": 0}
    assert not scored(train(tmp_path / "stranger", **FAIR, league=league))["checked"]

    old = train(tmp_path / "old", **FAIR, league={"opponents": ["heuristic"]})
    metadata, arrays = checkpoint.read(last(old))
    checkpoint.write(last(old), metadata.model_copy(update={"usage": []}), arrays)
    result = scored(old)
    assert (result["checked"], result["seeds"][0]["cpu_seconds"]) == (False, None)
    assert result["violations"] == ["it trains against heuristic, which the rules forbid"]

    result = scored(["careful", "random"], method="Mine", track="observation", steps=10**9)
    assert (result["method"], result["checked"], len(result["seeds"])) == ("Mine", False, 2)
    assert result["violations"] == ["it took 1,000,000,000 steps, and the budget is 500,000"]
    assert (result["seeds"][0]["steps"], result["seeds"][0]["cpu_seconds"]) == (10**9, None)


def test_a_search_over_the_planners_turns_is_on_the_features_track(tmp_path):
    keys = {"game": "penicillin", "variant": "small", "steps": 1, "network": {"name": "observation"}}
    run, file = train(tmp_path / "run", **keys), lab_file(tmp_path, game='"penicillin"', panel="random = 2")
    found = score_method(OWN_TASK, [run, f"{run}+turns:2"], benchmark=file, quiet=True)
    assert [(it["method"], it["track"]) for it in found] == [("PPO", "observation"), ("PPO+turns:2", "features")]


def test_cpu_time_leaves_out_waiting(tmp_path):
    begun = time.process_time()
    run = own_run(tmp_path, sleeps=1)
    used = time.process_time() - begun
    assert scored(run)["seeds"][0]["cpu_seconds"] <= used + 0.05


def test_a_sampled_nash_conv_is_a_metric_of_its_own(tmp_path):
    file = lab_file(tmp_path, "exact = true\nparameters = { max_turns = 1 }", variant="mini")
    found = score_method(OWN_TASK, ["random", methods.OnlyActs], benchmark=file, track="observation", quiet=True)
    exact, sampled = (Result(**it).seeds[0] for it in found)
    assert (exact.nash_conv_samples, list(exact.metrics())) == (None, ["score", "nash_conv"])
    assert (sampled.nash_conv_samples, list(sampled.metrics())) == (100, ["score", "sampled_nash_conv"])


def test_agents_are_seeds_of_one_method_only_under_one_given_name(runs):
    def sizes(*agents, **options):
        return {
            it["method"]: len(it["seeds"]) for it in score_method(TASK, agents, track="features", quiet=True, **options)
        }

    first, second = methods.Uniform(), methods.Uniform()
    second.trained = True
    assert sizes("heuristic", "random") == {"heuristic": 1, "random": 1}
    assert sizes("a=heuristic", "a=random", "b=careful") == {"a": 2, "b": 1}
    assert sizes(first, second) == {"Uniform": 1, "Uniform-2": 1}
    assert sizes(first, second, method="Mine") == {"Mine": 2}
    assert sizes(f"a={runs[0]}", f"b={runs[1]}") == {"a": 1, "b": 1}


def result_of(method, benchmark=V2, task=TASK, seeds=(0,)):
    panel = {name: "W" * games for name, games in benchmark.tasks[task].panel.items()}
    rows = [{"seed": seed, "panel": panel} for seed in seeds]
    return Result(benchmark=benchmark, task=task, method=method, track="features", versions={}, seeds=rows)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.text("aA+- 基é", min_size=1, max_size=3).filter(lambda it: it == it.strip()), max_size=6, unique=True)
)
def test_each_name_has_a_file_of_its_own_on_any_file_system(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("results")
    paths = [write_result(folder, result_of(name)) for name in [*names, *names]]
    assert paths[: len(names)] == paths[len(names) :]
    assert all(path.name.isascii() and path.name.islower() for path in paths)
    assert sorted(read_result(path).method for path in result_files(folder)) == sorted(names)


def test_alike_names_are_scored_into_one_folder_and_none_is_overwritten(tmp_path):
    names = ["CFR", "CFR+", "cfr", "基线", "新方法", "x" * 59 + "a", "x" * 59 + "b"]
    score_method(TASK, [f"{name}=careful" for name in names], tmp_path, track="observation", quiet=True)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert sorted(read_result(path).method for path in before) == sorted(names)
    for name in names:
        assert (
            "never overwritten"
            in command("score", TASK, f"{name}=random", "--track", "Observation", "--out", tmp_path).err
        )
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_labs_result_opens_without_its_file_and_is_kept_apart_from_one_of_the_same_names(tmp_path):
    for budget in (1000, 2000):
        file = lab_file(tmp_path, budget=budget)
        assert (
            command("score", OWN_TASK, "random", "--benchmark", file, "--track", "features", "--out", tmp_path).status
            == 0
        )
    file.unlink()
    paths = list(result_files(tmp_path))
    assert sorted(read_result(path).benchmark.tasks[OWN_TASK].budget for path in paths) == [1000, 2000]
    assert [it["label"] for it in pt.compare(paths[:1], reference=False)["tracks"][0]["methods"]] == ["random"]
    with pytest.raises(petri.InvalidInputError, match="benchmark"):
        pt.compare(paths, reference=False)


def test_a_result_that_repeats_a_seed_is_refused_and_one_of_version_1_is_declared(tmp_path):
    stored = result_of("Mine", seeds=(0, 1)).model_dump(mode="json", exclude={"benchmark"})
    (path := tmp_path / "a.result.json").write_text(json.dumps(stored | {"version": 1, "checked": True}))
    assert (read_result(path).checked, read_result(path).benchmark) == (False, V2)
    path.write_text(json.dumps(stored | {"seeds": stored["seeds"][:1] * 2}))
    with pytest.raises(petri.InvalidInputError, match="seed 0 is there twice"):
        read_result(path)


def test_a_team_is_also_scored_beside_a_stranger():
    result = scored("random", "penicillin-teams-v2", track="observation")
    match = petri.play_match(
        "penicillin", ["random", "planner:1", "heuristic", "planner:1"], 4, V2.seed, variant="teams"
    )
    assert result["seeds"][0]["partners"] == {"heuristic": letters(match)}


@pytest.mark.heavy
def test_a_sweep_gives_a_result_for_each_cell_on_the_tasks_game(tmp_path):
    grid = {"variant": ["tiny", "small"], "lr": [1e-3, 1e-4]}
    run_sweep(
        {"configs": [small_runs.settings(**FAIR)], "grid": grid, "seeds": [0, 1]}, tmp_path, workers=1, quiet=True
    )
    found = [(it["method"], [seed["seed"] for seed in it["seeds"]]) for it in score_method(TASK, tmp_path, quiet=True)]
    assert found == [("ppo-3", [0, 1]), ("ppo-4", [0, 1])]


def test_a_run_that_was_stopped_breaks_the_rules(tmp_path):
    def stop(*_):
        raise StopIteration

    pt.train(small(**FAIR), tmp_path, callbacks=[stop], show_progress=False)
    assert scored(tmp_path)["violations"] == ["it stopped at step 128 of 512"]


def declared_violations(task=TASK, benchmark=V2, **changes):
    config = small(**FAIR | changes)
    return rules.violations(
        benchmark, task, rules.declared_usage(config).model_copy(update={"steps": config.steps}), config.steps
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"variant": "tiny"}, "another game"),
        ({"league": {"setups": [{}, {"tiles": 16}]}}, "another game"),
        ({"steps": 500_001}, "took 500,001 steps"),
        ({"start_from": SHIPPED}, "outside its budget"),
        *(({"league": {"opponents": ["careful", name]}}, "the rules forbid") for name in ("Heuristic", "x=planner:7")),
        *(
            ({"league": {"opponents": [name]}}, "outside its budget")
            for name in ("old=best+greedy", f"x={SHIPPED}+search:4", "runs/gone")
        ),
    ],
)
def test_each_rule_that_a_config_breaks_is_named(changes, cause):
    (found,) = declared_violations(**changes)
    assert cause in found


def test_a_config_that_keeps_the_rules_is_not_blamed(tmp_path):
    assert declared_violations(league={"self_play": 1, "opponents": ["heuristic"]}) == []
    assert declared_violations(algorithm="psro", league={"opponents": ["heuristic"]}) == []
    assert declared_violations("fungal-unseen-v2", variant="generated", parameters={"num_boards": 10}) == []
    assert declared_violations("fungal-unseen-v2", variant="generated-test") != []
    lab = load_benchmark(
        lab_file(tmp_path, "parameters = { num_boards = 10 }", variant="generated", panel="random = 2")
    )
    found = [
        declared_violations(OWN_TASK, lab, variant="generated", parameters={"num_boards": n}) for n in (5, 10, 11, 0)
    ]
    assert list(map(bool, found)) == [False, False, True, True]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{TASK} careful", "--track observation or --track features"),
        (f"{TASK} careful --track pixels", "track"),
        (f"{TASK} careful Careful --track features --method Mine", "given twice"),
        (f"{TASK} RUN RUN", "given twice"),
        (f"{TASK} RUN --track observation", "cannot be observation"),
        (f"{TASK} best-v2+search:0 --track observation", "cannot be observation"),
        (f"{TASK} RUN careful --track features --method Mine", "would share a name"),
        (f"{TASK} RUN --against heuristic --attacks 1", "whole panel"),
        ("penicillin-small-v3 RUN", "cannot play penicillin"),
        ("fungal-smal-v2 careful", "did you mean 'fungal-small-v3'"),
    ],
)
def test_the_command_refuses_in_words(runs, line, cause):
    ran = command("score", *(runs[0] if word == "RUN" else word for word in line.split()))
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err
