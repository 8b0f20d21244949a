"""All that release 0.1 stored keeps opening, plays as it did, and goes on. That release made the samples."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from petri.core.registry import make_game
from petri.evaluation.replay import Replay
from petri.files.storage import write_yaml
from petri_training import load_config
from petri_training.algorithms.registry import resolve_config
from tests.released import observing
from tests.released.observing import assert_near, succeeds
from tests.training.runs import last, metrics

SAMPLES = Path(__file__).with_name("v0_1")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


def copied(name, tmp_path):
    return shutil.copytree(SAMPLES / name, tmp_path / "copy")


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_an_unfinished_run_plays_and_resumes_to_the_same_end(name, tmp_path):
    folder, expected = copied(f"runs/{name}", tmp_path), EXPECTED["runs"][name]
    game, rows = load_config(folder / "config.yaml").games()[0], metrics(folder)
    assert_near(observing.opinions(folder, game), expected["plays"])
    succeeds("train", "--resume", folder)
    assert_near(observing.opinions(last(folder), game), expected["resumed"], 1e-3)
    for old, new in zip(rows, metrics(folder), strict=False):
        assert {name.replace("/best", "/best-v1"): cell for name, cell in old.items()}.items() <= new.items()
    assert int(metrics(folder)[-1]["steps"]) == expected["steps"]


def test_an_unfinished_sweep_resumes_and_is_reported(tmp_path):
    folder = copied("sweep", tmp_path)
    rows = json.loads(succeeds("sweep", "--resume", folder, "--workers", 1, "--json"))["runs"]
    for key in ("run", "status", "trained"):
        assert [row[key] for row in rows] == [old[key] for old in EXPECTED["sweep"]]
    assert rows[0]["scores"] == EXPECTED["sweep"][0]["scores"]
    (group,) = json.loads(succeeds("report", folder, "--json"))["groups"]
    assert [run["seed"] for run in group["runs"]] == [0, 1, 2]


@pytest.mark.parametrize("game", EXPECTED["tournaments"])
def test_an_unfinished_tournament_resumes_with_the_same_games(game, tmp_path):
    folder, expected = copied(f"tournament-{game}", tmp_path), EXPECTED["tournaments"][game]
    summary = json.loads(succeeds("tournament", "--resume", folder, "--workers", 1, "--json"))
    assert json.loads((folder / "pairings" / "1-2.json").read_text())["rewards"] == expected["rewards"]
    assert summary["cross_table"] == expected["summary"]["cross_table"]
    assert_near(*([agent["elo"] for agent in each["agents"]] for each in (summary, expected["summary"])))


def test_an_export_names_its_game_and_is_made_again_alike(tmp_path):
    succeeds(
        "export", "fungal", "heuristic", "careful", "--variant", "small", "--games", 2, "--out", tmp_path / "a.npz"
    )
    old, new = dict(np.load(SAMPLES / "export.npz")), dict(np.load(tmp_path / "a.npz"))
    about, now = (json.loads(arrays.pop("about").item()) for arrays in (old, new))
    assert make_game(about["game"], **about["parameters"]).parameters() == now["parameters"]
    assert all(np.array_equal(array, new[name]) for name, array in old.items())


def test_recorded_games_open():
    for path in [*SAMPLES.glob("games/*.json"), *SAMPLES.glob("runs/*/replays/*/*/*.json")]:
        replay = Replay.load(path)
        assert replay.game.results(replay.states())[1][0].tolist() == json.loads(path.read_text())["scores"]
        assert replay.states()["status"][0]


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_model_of_stable_baselines_opens_and_learns_on(name):
    if name == "planes" and np.lib.NumpyVersion(np.__version__) < "2.3.0":
        pytest.skip("Stable-Baselines3 pickled this sample's space with a later NumPy, in a form that is new in 2.3")
    game, options = observing.MODELS[name]
    model = MaskablePPO.load(SAMPLES / f"sb3-{name}.zip", observing.PetriVecEnv(game, 8, **options), device="cpu")
    assert_near(observing.model_opinions(model, name), EXPECTED["models"][name])
    assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128


@pytest.mark.parametrize("name", EXPECTED["best"])
def test_the_shipped_networks_give_the_same_outputs(name):
    assert_near(observing.opinions("best-v1+search:0", observing.shipped()[name]), EXPECTED["best"][name])


def test_the_features_mean_what_they_did():
    recorded, found = np.load(SAMPLES / "features.npz"), observing.feature_sums()
    assert found.keys() == recorded.keys()
    for name, sums in found.items():
        np.testing.assert_allclose(sums, recorded[name], rtol=1e-6, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_a_report_groups_a_stored_run_with_a_new_seed_of_its_config(name, tmp_path):
    old, new = copied(f"runs/{name}", tmp_path), tmp_path / "new"
    config = resolve_config(load_config(old / "config.yaml", {"seed": 99}))
    write_yaml(new / "config.yaml", config.model_dump(mode="json"))
    shutil.copy(old / "metrics.csv", new)
    (group,) = json.loads(succeeds("report", old, new, "--json"))["groups"]
    assert len(group["runs"]) == 2
