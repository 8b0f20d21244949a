"""A later Petri adds a parameter, a `_v1` and a `best-v3`. Nothing that release 0.1 stored or named notices."""

import json
import pickle
import shutil

import numpy as np
import pytest

import petri
from fungal_env import fungal_v0
from fungal_env.game import Fungal
from penicillin_env import game as penicillin
from penicillin_env import penicillin_v0
from penicillin_env.params import Params
from petri.core import registry
from petri.testing.playing import advance, snapshot, started
from petri.tournament.config import load_tournament
from petri_training import load_config, load_sweep
from petri_training.agents import best
from petri_training.sweep.folder import read_plan, record_of
from tests.commands import command
from tests.released import observing
from tests.released import test_v0_1 as released
from tests.released.test_v0_1 import EXPECTED, SAMPLES, assert_near, succeeds
from tests.training.runs import PENICILLIN, settings, train


class WiderParams(Params):
    colours: int = 0


class PenicillinV1(penicillin.Penicillin):
    version = 1


class FungalV1(Fungal):
    version = 1


@pytest.fixture(autouse=True)
def later(monkeypatch, tmp_path):
    monkeypatch.setattr(penicillin, "Params", WiderParams)
    monkeypatch.setattr(registry, "_registered", {})
    registry.register(PenicillinV1)
    registry.register(FungalV1)
    shipped = tmp_path / "shipped"
    shutil.copytree(best.FOLDER / "v1", shipped / "v1")
    (shipped / "v3").mkdir()
    shutil.copy(SAMPLES / "runs/ppo-against-best/checkpoints/best.safetensors", shipped / "v3/fungal-small.safetensors")
    monkeypatch.setattr(best, "FOLDER", shipped)


def test_a_bare_name_is_still_v0():
    envs = penicillin_v0.env(), fungal_v0.parallel_env().aec, petri.make("penicillin"), petri.make("Penicillin_V1")
    assert [env.metadata["name"] for env in envs] == ["penicillin_v0", "fungal_v0", "penicillin_v0", "penicillin_v1"]
    assert envs[0].game.parameters()["colours"] == 0


@pytest.mark.parametrize("name", ["ppo", "ppo-against-best"])
def test_runs_resume(name, tmp_path):
    released.test_an_unfinished_run_plays_and_resumes_to_the_same_end(name, tmp_path)


def test_a_sweep_is_still_known_by_its_config(tmp_path):
    plan = read_plan(SAMPLES / "sweep")
    (tmp_path / "tiny.yaml").write_text(json.dumps(plan.cells[0].config))
    (tmp_path / "sweep.yaml").write_text("{configs: tiny.yaml, grid: {lr: [1e-3]}, seeds: [0, 1, 2]}")
    assert load_sweep(tmp_path / "sweep.yaml").resolved() == plan.resolved()
    assert record_of(SAMPLES / "sweep", plan.runs()[0], {}).read().steps == 512


@pytest.mark.parametrize("game", EXPECTED["tournaments"])
def test_tournaments_resume(game, tmp_path, monkeypatch):
    monkeypatch.setattr(petri.Agent, "thread_safe", True)  # So it plays in this process, which is the later Petri.
    released.test_an_unfinished_tournament_resumes_with_the_same_games(game, tmp_path)
    assert "best-v1+search:0" in (tmp_path / "copy" / "ratings.json").read_text()


def test_replays_open():
    released.test_recorded_games_open()


def test_best_moves_on_and_best_v1_does_not():
    for name, game in observing.shipped().items():
        assert_near(observing.opinions("best-v1+search:0", game), EXPECTED["best"][name])
    newest = observing.opinions("best+search:0", observing.shipped()["fungal-small"])
    assert_near(newest, EXPECTED["runs"]["ppo-against-best"]["plays"])
    assert petri.load_agent("BEST+greedy").name == "best-v3+greedy"


def test_best_is_v1_in_an_old_folder_and_the_newest_in_a_new_config():
    stored = SAMPLES / "runs/ppo-against-best/config.yaml"
    assert load_config(stored).resolved().league.opponents == ("best-v1+search:0",)
    assert load_config(stored, {"league.opponents": "best"}).resolved().league.opponents == ("best-v3",)
    assert load_tournament(SAMPLES / "tournament-fungal/tournament.yaml").resolved().agents[-1] == "best-v1+search:0"
    assert load_tournament("penicillin-ladder").resolved().fewer_games == {"mcts:400": 60, "best-v2": 60, "best-v3": 60}


def test_what_is_stored_of_a_v1_says_so(tmp_path):
    folder = train(tmp_path / "run", **PENICILLIN | {"game": "penicillin_v1"})
    config = load_config(folder / "config.yaml")
    assert (config.game, config.game_version, type(config.games()[0])) == ("penicillin", 1, PenicillinV1)
    assert type(petri.Replay.load(next(folder.glob("replays/*/*/*.json"))).game) is PenicillinV1
    with pytest.raises(petri.InvalidInputError, match=r"trained for penicillin_v1, so it cannot play penicillin$"):
        petri.load_agent(folder).check(config.model_copy(update={"game_version": 0}).games()[0])
    assert "no best agent ships" in command("match", "fungal_v1", "best-v1", "careful").err
    succeeds("export", "fungal_v1", "careful", "careful", "--games", 2, "--out", tmp_path / "a.npz")
    assert json.loads(np.load(tmp_path / "a.npz")["about"].item())["game_version"] == 1
    (tmp_path / "both.yaml").write_text(json.dumps(settings(game="fungal_v1", game_version=0)))
    assert "game is fungal_v1, but game_version is 0" in command("train", tmp_path / "both.yaml").err


def test_a_pickle_of_another_layout_is_refused():
    env = advance(started("fungal"), 9)
    expected, fields = snapshot(env), {name: env.states.dtype[name] for name in env.states.dtype.names}

    def pickled_as(fields):
        other = np.zeros(1, np.dtype(list(fields.items()), align=True))
        for name in fields.keys() & set(env.states.dtype.names):
            other[name] = env.states[name]
        twin = pickle.loads(pickle.dumps(env))
        twin.states = other
        return pickle.dumps(twin)

    assert snapshot(pickle.loads(pickle.dumps(env))) == expected
    with pytest.raises(petri.InvalidInputError, match="another layout of its state"):
        pickle.loads(pickled_as({"turns_left" if name == "turn" else name: kind for name, kind in fields.items()}))
