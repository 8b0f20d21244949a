import json

import pytest

import petri
from petri.core.registry import make_game
from petri.evaluation import benchmark
from tests.commands import command


def test_version_1_never_changes():
    assert (benchmark.VERSION, benchmark.SEED) == (1, 1_000_003)
    assert benchmark.OPPONENTS == {"careful": 1000, "heuristic": 1000, "mcts:400": 200}
    assert {name: task.budget for name, task in benchmark.TASKS.items()} == {
        "fungal-small": 1_000_000,
        "fungal-standard": 20_000_000,
        "penicillin-small": 1_000_000,
        "penicillin-standard": 20_000_000,
        "penicillin-random": 20_000_000,
    }


@pytest.mark.parametrize("name", benchmark.TASKS)
def test_best_can_play_every_task(name):
    task = benchmark.TASKS[name]
    env = petri.Env(make_game(task.game, **task.parameters))
    env.reset(seed=0)
    assert env.last()[0]["action_mask"][petri.load_agent("best", seed=0).act(env)]


def test_a_score_is_the_match_with_the_protocols_seed():
    scored = json.loads(command("score", "fungal-small", "heuristic", "--against", "careful", "--json").out)
    options = ("--variant", "small", "--games", 1000, "--seed", benchmark.SEED, "--json")
    matched = json.loads(command("match", "fungal", "heuristic", "careful", *options).out)
    (result,) = scored["results"]
    assert (result["opponent"], result["games"]) == ("careful", 1000)
    assert all(result[key] == matched["agents"][0][key] for key in ("wins", "draws", "losses", "interval"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("fungal-smal", "careful"), "did you mean 'fungal-small'"),
        (("fungal-small", "careful", "--against", "best"), "opponent"),
    ],
)
def test_an_unknown_task_or_opponent_is_refused(words, cause):
    ran = command("score", *words)
    assert ran.status == 2
    assert cause in ran.err


def test_a_task_of_version_2_is_not_taken_for_a_misspelt_one_of_version_1():
    with pytest.raises(petri.InvalidInputError, match="score_method"):
        petri.score("careful", "fungal-small-v2")


def test_a_class_that_needs_arguments_is_refused():
    with pytest.raises(petri.InvalidInputError, match="must need no argument"):
        petri.load_agent("petri.agents.user:UserAgent")
