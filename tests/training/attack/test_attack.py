"""`petri attack`, on a game whose best response is known exactly."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import petri
from petri.agents.names import BEST
from petri.evaluation.benchmark import default_attack, load_benchmark
from petri.exact.exploitability import exploitability
from petri_training import run_attack
from petri_training.attack import judge as attacking
from petri_training.attack.recipes import attackers
from tests.clusters import local_ray
from tests.commands import command
from tests.training.runs import algorithm, contents, train

TINY = petri.make_game("fungal", variant="tiny")
ATTACK = load_benchmark("v2").attack


def test_it_finds_much_of_the_best_response_and_keeps_the_attacker(tmp_path):
    victim = train(tmp_path / "victim")
    words = ("attack", "fungal", victim, "--variant", "tiny", "--steps", 40_000, "--workers", 1, "--json")
    result = json.loads(command(*words, "--out", tmp_path / "attack").out)
    assert result == json.loads((tmp_path / "attack" / "attack.json").read_text())
    most = (np.mean(exploitability(TINY, victim).best_responses) + 1) / 2
    assert 0.5 + 0.7 * (most - 0.5) < result["score"] and result["interval"][0] < most
    trials = {row["attacker"]: row["score"] for row in result["trials"]}
    *others, searching = trials
    assert others == ["careful", "heuristic", "mcts:32", "fresh-1", "fresh-1+greedy", "warm-2", "warm-2+greedy"]
    assert searching == max(others[3:], key=trials.get).removesuffix("+greedy") + "+model"
    fresh = result["fresh"]
    assert [point["steps"] // 10_000 for point in fresh["curve"]] == [1, 2, 3, 4]
    assert 0.5 < fresh["interval"][0] < most and fresh["steps"] == fresh["curve"][-1]["steps"]
    assert trials[result["attacker"]] == max(trials.values())
    assert [seat["games"] for seat in result["by_seat"]] == [1000, 1000]
    assert petri.play_match(TINY, [result["kept"], victim], 2000).score() == pytest.approx(result["score"], abs=0.04)
    assert petri.Replay.load(tmp_path / "attack/replays/game-0001.json").players == (result["attacker"], str(victim))


def test_the_fresh_learner_attacks_alone_as_it_does_among_the_others(tmp_path):
    options = {"variant": "mini", "steps": 1, "games": 20, "workers": 1, "quiet": True}
    alone = run_attack("fungal", "careful", tmp_path, fresh=True, **options)
    assert len(list(tmp_path.glob("attackers/*/"))) == 1
    assert (alone["attacker"], alone["score"]) == ("fresh-1", alone["fresh"]["score"])
    assert alone["fresh"] == run_attack("fungal", "careful", **options)["fresh"]


def test_a_searching_attacker_is_kept_under_a_name_that_needs_no_other_file(tmp_path):
    victim, out = train(tmp_path / "victim"), tmp_path / "out"
    benchmark = load_benchmark("v2").model_copy(update={"attack": default_attack().model_copy(update={"rivals": ()})})
    found = run_attack(TINY, victim, out, steps=1, games=200, benchmark=benchmark, workers=1, quiet=True)
    shutil.rmtree(out / "attackers")
    assert found["attacker"].endswith("+model")
    assert petri.play_match(TINY, [found["kept"], victim], 200).score() == pytest.approx(found["score"], abs=0.1)


def test_one_line_begins_resumes_and_repeats_an_attack_and_refuses_another(tmp_path, monkeypatch):
    def interrupted(*arguments, **options):
        if len(list(Path("out/trials").glob("*.json"))) == 5:
            raise KeyboardInterrupt
        return petri.play_match(*arguments, **options)

    monkeypatch.chdir(tmp_path)
    shutil.copy(train(Path("victim")) / "checkpoints/best.safetensors", "net")
    words = ["attack", "fungal", "net", "--variant", "tiny", "--steps", 1, "--games", 7, "--workers", 1, "--json"]
    with monkeypatch.context() as patch:
        patch.setattr(attacking, "play_match", interrupted)
        stopped = command(*words, "--out", "out")
    assert (stopped.status, stopped.err.splitlines()[-1]) == (130, "Stopped. To go on: petri attack --resume out")
    shutil.copytree("out", "twin")
    resumed, again = command("attack", "--resume", "twin", "--json"), command(*words, "--out", "out")
    assert (resumed.out.replace("twin/", "out/"), again.err.count("\n")) == (again.out, 3)
    before = contents(Path("out"))
    assert command(*words, "--out", "out") == (0, again.out, "")
    for other in (["--seed", 1], ["--games", 10], ["--steps", 2], ["--set", "max_turns=3"], ["--fresh"]):
        assert "never overwritten" in command(*words, *other, "--out", "out").err
    assert "keeps its --steps" in command("attack", "--resume", "out", "--steps", 2).err
    shutil.copy("out/attackers/attacker-1-seed0/checkpoints/best.safetensors", "net")
    assert "begun before net changed" in command(*words, "--out", "out").err
    assert contents(Path("out")) == before


@pytest.mark.parametrize("words", ["--resume old", "fungal careful --variant tiny --steps 1 --games 8 --out old"])
def test_a_folder_of_release_0_2_gives_its_result_again_or_goes_on(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parents[2] / "released/v0_2/attack", "old")
    stored = json.loads(Path("old/attack.json").read_text())
    assert json.loads(command("attack", *words.split(), "--json").out) == stored
    Path("old/attack.json").unlink()
    found = json.loads(command("attack", *words.split(), "--json").out)
    assert (found["agent"], found["steps"]) == (stored["agent"], stored["steps"])
    if "--games" in words:
        assert [row["score"] for row in (found, *found["trials"])] == [
            row["score"] for row in (stored, *stored["trials"])
        ]


@pytest.mark.heavy
def test_ray_makes_the_same_attack_and_a_refusal_leaves_no_folder(tmp_path):
    options = {"variant": "mini", "steps": 1, "games": 4, "workers": 1, "quiet": True}
    with local_ray() as (address, _):
        away = run_attack("fungal", "careful", ray=address, **options)
        with pytest.raises(petri.InvalidInputError, match="cannot be sent"):
            run_attack("fungal", train(tmp_path / "victim"), tmp_path / "out", ray=address, variant="tiny")
    assert not (tmp_path / "out").exists()
    assert away.summary() == run_attack("fungal", "careful", **options).summary()
    assert "warm-2" in [row["attacker"] for row in away]


def test_the_second_attacker_begins_as_the_shipped_agent_where_the_victim_has_no_network():
    small = petri.make_game("penicillin", variant="small")
    assert list(attackers(small, "heuristic", 1, ATTACK))[1]["start_from"] == "best-v2"
    assert ["start_from" in config for config in attackers(TINY, "heuristic", 1, ATTACK)] == [False, False]


def test_by_default_attackers_begin_as_the_victim_and_as_the_strongest_shipped_agent():
    small = petri.make_game("penicillin", variant="small")
    for victim, starts in [("best-v1", ["best-v1", BEST]), (f"{BEST}+search:0", [BEST]), ("heuristic", [BEST])]:
        assert [it.get("start_from") for it in attackers(small, victim, 1, default_attack())] == [None, *starts]
    assert [it.get("start_from") for it in attackers(small, "best-v1", 1, ATTACK)] == [None, "best-v1"]


def test_only_the_attackers_of_a_large_game_with_long_turns_cut_their_games_short():
    for name, variant, horizon in [("penicillin", "standard", 200), ("penicillin", "small", 0), ("fungal", None, 0)]:
        configs = attackers(petri.make_game(name, variant=variant), "heuristic", 1, ATTACK)
        assert [config["settings"].get("horizon", 0) for config in configs] == [horizon] * 2
    league = {"self_play": 0, "opponents": ["careful"], "past": 0}
    attacker = algorithm(algorithm="attacker", variant="small", league=league, num_envs=64, rollout_steps=32, horizon=6)
    assert np.mean(attacker.collect().steps < 6) > 0.6


def test_a_hopeless_attacker_gets_a_weaker_victim_for_a_while():
    league = {"self_play": 0, "opponents": ["heuristic"], "past": 0}
    attacker = algorithm(algorithm="attacker", variant="small", league=league, num_envs=128, steps=60 * 1024, lr=1e-9)
    shares = [attacker.iterate()["handicap"] for _ in range(38)]
    assert (shares[0], max(shares) > 0.3, shares[-1]) == (0, True, 0)


def test_more_than_two_seats_are_refused_before_anything_is_written(tmp_path):
    with pytest.raises(petri.InvalidInputError, match="needs a game for two"):
        run_attack("penicillin", "careful", tmp_path / "out", players=3)
    assert not (tmp_path / "out").exists()
