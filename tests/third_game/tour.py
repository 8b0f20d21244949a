"""Run by test_third_game.py, in a process where Last Stone is installed. With ten stones, only taking two wins."""

import json
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test

import petri
from petri.adapters import open_spiel  # noqa: F401
from petri.adapters.sb3 import PetriVecEnv
from petri.testing.contract import Contract
from tests.commands import command


def first_move(agent):
    env = petri.make("stones")
    env.reset(seed=0)
    return petri.load_agent(agent, seed=0).act(env) + 1


def succeeds(*words):
    ran = command(*words)
    assert ran.status == 0, ran.err
    return ran.out


class TestLastStone(Contract):
    game = "stones"
    setups = [{}, {"players": 3}]


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="PettingZoo has had a registry since 1.27")
def test_pettingzoo():
    api_test(pettingzoo.make("aec", "petri/stones_v0", players=3))
    parallel_api_test(pettingzoo.make("parallel", "petri/stones_v0"))


def test_positions_and_errors():
    env = petri.make("stones", render_mode="rgb_array")
    env.reset(options={"position": {"player": 1, "heap": 2}})
    assert env.render().ndim == 3
    with pytest.raises(petri.IllegalActionError, match=r"player_1 .*take 3.* only 2"):
        env.step(2)


def test_the_batch():
    batch = petri.make_batch("stones", 256, seed=0, threads=2, copy=False, players=3)
    batch.reset()
    paid = np.concatenate([batch.step(batch.sample("heuristic")).rewards.copy() for _ in range(10)])
    assert (paid == 1).sum() >= 256
    assert not paid.sum(axis=1).any()


def test_single_agent_front_ends():
    with warnings.catch_warnings(action="ignore"):
        check_env(gymnasium.make("petri:Stones-v0").unwrapped, skip_render_check=True)
    assert gymnasium.make_vec("petri:Stones-v0", num_envs=4).reset(seed=0)[0].shape == (4, 1, 11, 2)
    assert PetriVecEnv("stones", 4).reset().shape == (4, 1, 11, 2)


def test_open_spiel():
    pyspiel.random_sim_test(pyspiel.load_game("petri_stones"), num_sims=2, serialize=True, verbose=False)


def test_search_finds_the_winning_move():
    assert first_move("mcts:2000") == 2


def test_matches_and_replays():
    result = json.loads(
        succeeds("match", "stones", "mcts:200", "careful", "--games", 20, "--record", "games", "--json")
    )
    assert result["agents"][0]["score"] > 0.8
    succeeds("replay", min(Path("games").glob("*.json")), "--out", "game.svg")
    assert "<svg" in Path("game.svg").read_text()


def test_ppo_learns_the_winning_move():
    Path("stones.yaml").write_text("{game: stones, steps: 40000, num_envs: 128, rollout_steps: 16, minibatch: 256}")
    succeeds("train", "stones.yaml", "--out", "run")
    assert first_move("run+greedy") == first_move("run+search:32+greedy") == 2
