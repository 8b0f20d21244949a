"""Files of every released format keep opening, with nothing lost.

Never edit a released sample. A new version of a format gets a new folder beside `v1`.
"""

import json
import warnings
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from petri.core.registry import make_game
from petri.evaluation.replay import Replay
from petri.testing.playing import legal, started
from petri.tournament.config import load_tournament
from petri_training import load_config

V1 = Path(__file__).with_name("formats") / "v1"


def written(name):
    return YAML(typ="safe").load(V1 / name)


def assert_kept(stored, loaded):
    """A later release may add keys, but may drop or change none."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_kept(value, loaded[key])
    else:
        assert loaded == stored


def test_a_layout():
    game = make_game("fungal", variant=V1 / "layout.yaml")
    assert_kept(written("layout.yaml"), game.parameters() | {"version": 1})
    assert game.num_actions == 2 * 9 + 1


@pytest.mark.parametrize(("name", "load"), [("train.yaml", load_config), ("tournament.yaml", load_tournament)])
def test_a_config(name, load):
    with warnings.catch_warnings(action="ignore"):  # The sample gives every key, also those that alphazero ignores.
        loaded = load(V1 / name).model_dump(mode="json")
    assert_kept(written(name), loaded | loaded.get("settings", {}))


def test_a_position_of_fungal_feud():
    position = written("fungal-position.json")
    env = started("fungal", position=position, variant=V1 / "layout.yaml")
    assert_kept(position, env.position())
    assert env.agent_selection == "player_1"
    assert "spore at 1,1" in {env.game.action_name(action, 1) for action in legal(env)}


def test_a_position_of_penicillin():
    position = written("penicillin-position.json")
    env = started("penicillin", position=position)
    assert_kept(position, env.position())
    assert (env.agent_selection, 124 in legal(env), 84 in legal(env)) == ("player_1", True, False)


def test_a_replay():
    replay = Replay.load(V1 / "replay.json")
    assert_kept(written("replay.json"), json.loads(replay.to_json()))
    assert replay.movers == (0, 0, 0, 0, 1, 0)
    assert replay.game.results(replay.states())[0].tolist() == [[-1, 1]]
