import functools
import json

import numpy as np
import pytest

import petri
from petri.compiled.rng import generators
from petri.core import kernels
from petri.core.game import ONLY_GAME
from petri.evaluation.rollout_values import rollout_values
from petri.exact.exploitability import exploitability
from petri.exact.move_values import MoveValues
from petri.positions import grpo_reward, score_answer
from petri.testing.playing import advance, started
from tests.commands import command
from tests.petri.text.readers import legal_names

TINY = ("fungal", "random", "careful", "--variant", "tiny")


def exported(path, *words):
    ran = command("export", *words, "--out", path)
    assert ran.status == 0, ran.err
    return [json.loads(line) for line in path.read_text().splitlines()]


@functools.cache
def solved(**parameters):
    return MoveValues(petri.make_game("fungal", **{"variant": "tiny"} | parameters))


class Solution(petri.Agent):
    thread_safe = True

    def __init__(self, solution):
        super().__init__("solution")
        self.solution = solution

    def probabilities(self, game, states, which):
        shares = game.observe(game.view(), states, which)[1].astype(float)
        shares[shares > 0] = np.concatenate(self.solution.policy(states[which]))
        return shares


@pytest.mark.parametrize(
    ("parameters", "value", "within"),
    [
        ({}, 0, 1e-6),
        ({"tiles": 5}, 1 / 36, 1e-6),
        pytest.param({"variant": "mini"}, 0.162, 3e-3, marks=pytest.mark.heavy),
    ],
)
def test_the_solution_is_an_equilibrium_also_against_perfect_recall(parameters, value, within):
    measured = exploitability(solved(**parameters).game, Solution(solved(**parameters)))
    assert measured.nash_conv < within
    assert measured.values[0] == pytest.approx(value, abs=within)


def test_each_exact_value_is_the_mean_result_of_playing_on():
    solution, games = solved(tiles=5), 1500
    game, agent, checked = solution.game, Solution(solution), []
    for seed in range(4):  # At the start, every deal of the unseen cards is as likely as any.
        start = game.start([seed])
        for action, value in zip(game.legal_actions(start), solution.values(start)[0], strict=True):
            states, which, rngs = start.repeat(games), np.arange(games), generators(seed, games)
            game.kernel(kernels.determinize)(game.boards, states, which, rngs)
            game.play(states, which, np.full(games, action))
            while len(which := np.flatnonzero(states["status"] == 0)):
                game.play(states, which, agent.choose(game, states, which, rngs))
            assert game.results(states)[0][:, 0].mean() == pytest.approx(value, abs=0.07)
            checked.append(value)
    assert np.ptp(checked) > 0.2


def test_estimates_do_not_depend_on_the_hidden_cards():
    env, judge = advance(started("fungal", variant="small"), 7), petri.load_agent("heuristic")
    dealt = env.states.copy()
    env.game.kernel(kernels.determinize)(env.game.boards, dealt, ONLY_GAME, generators(1, 1))
    first, second = (rollout_values(judge, env.game, it, generators(0, 1))[0] for it in (env.states, dealt))
    assert env.game.position(dealt) != env.position()
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize(
    ("words", "judge"),
    [
        (TINY, "solution"),
        (("fungal", "careful", "careful", "--variant", "generated", "--judge", "heuristic"), "heuristic"),
        (("fungal", "heuristic", "careful", "--variant", "small"), "best-v3+search:0+greedy"),
        (("penicillin", "heuristic", "careful", "--variant", "teams", "--judge", "heuristic"), "heuristic"),
        (("penicillin", "heuristic", "careful", "--variant", "small-openings", "--judge", "heuristic"), "heuristic"),
    ],
    ids=lambda it: it if isinstance(it, str) else it[4],
)
def test_a_row_has_the_prompt_and_a_value_for_every_legal_move(words, judge, tmp_path):
    rows = exported(tmp_path / "a.jsonl", *words, "--games", 20, "--positions", 12)
    assert len({row["prompt"][1]["content"] for row in rows}) == 12
    game = petri.make_game(words[0], variant=words[4])
    games = petri.play_match(game, words[1:3], 20).games
    for row in rows:
        played = games[row["episode"]]
        env = petri.Replay(game, played.seed, played.actions).env(row["step"])
        assert (row["prompt"], json.loads(row["position"])) == (petri.text.messages(env), env.position())
        assert row["moves"] == legal_names(row["prompt"][1]["content"])
        assert (row["exact"], row["judge"]) == (judge == "solution", judge)
        assert -1 <= min(row["values"]) < max(row["values"]) <= 1
        scores = [score_answer(row, f"Hm.\nMove: {name.upper()}") for name in row["moves"]]
        assert scores == [value - max(row["values"]) for value in row["values"]]
        for name, value in zip(row["moves"], row["values"], strict=True):
            game.play_through(after := env.states.copy(), [env.action_number(name)])
            if after["status"][0]:
                assert value == game.results(after)[0][0, env.states["player"][0]]


def test_the_seed_decides_the_file_and_a_short_one_is_announced(tmp_path):
    few, same = (exported(tmp_path / f"{name}.JSONL", *TINY, "--positions", 5) for name in "ab")
    assert few == same != exported(tmp_path / "c.jsonl", *TINY, "--positions", 5, "--seed", 1)
    assert "distinct positions came up" in command("export", *TINY, "--out", tmp_path / "d.jsonl").err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((*TINY, "--observation", "planes", "--out", "a.jsonl"), "--observation is for arrays"),
        ((*TINY, "--positions", "5", "--out", "a.npz"), "end --out in .jsonl"),
        ((*TINY, "--set", "max_turns=1", "--out", "a.jsonl"), "no position came up"),
        ((*TINY, "--judge", "tests.players:First", "--out", "a.jsonl"), "gives no values"),
        (("penicillin", "random", "random", "--set", "paper_mm=[90,90]", "--out", "a.jsonl"), "--judge heuristic"),
    ],
)
def test_what_cannot_be_exported_leaves_no_file(words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = command("export", *words)
    assert (ran.status, cause in ran.err, list(tmp_path.iterdir())) == (2, True, [])


def test_the_reward_takes_what_a_trainer_passes(tmp_path):
    (row,) = exported(tmp_path / "a.jsonl", *TINY, "--positions", 1)
    best, worst = (row["moves"][pick(row["values"])] for pick in (np.argmax, np.argmin))
    replies = [best, worst, f"{best} is dull, so spore at 1,0", ""]
    columns = {key: [value] * 4 for key, value in row.items() if key != "prompt"} | {"trainer_state": None}
    for completions in (replies, [[{"role": "assistant", "content": it}] for it in replies]):
        rewards = grpo_reward(prompts=[row["prompt"]] * 4, completions=completions, **columns)
        assert rewards == [0, -np.ptp(row["values"]), -2, -2]
    with pytest.raises(petri.InvalidInputError, match="has the key 'position'"):
        score_answer({key: value for key, value in row.items() if key != "position"}, best)
    with pytest.raises(petri.InvalidInputError, match="newer Petri"):
        score_answer(row | {"version": 2}, best)


@pytest.mark.heavy
def test_datasets_loads_the_files_of_both_games_as_one(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    others = ("penicillin", "heuristic", "careful", "--variant", "small", "--positions", 10)
    rows = exported(tmp_path / "a.jsonl", *TINY, "--positions", 30) + exported(tmp_path / "b.jsonl", *others)
    files = [str(tmp_path / name) for name in ("a.jsonl", "b.jsonl")]
    loaded = datasets.load_dataset("json", data_files=files, split="train", cache_dir=tmp_path / "cache")
    assert list(loaded) == rows
    assert grpo_reward([row["moves"][np.argmax(row["values"])] for row in rows], **loaded[:]) == [0] * 40
