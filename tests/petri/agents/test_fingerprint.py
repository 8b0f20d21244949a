"""An agent is identified by what it is."""

import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch

import petri
from petri.agents.spec import AgentSpec, numbered
from petri_training import checkpoint
from petri_training.agents.best import FOLDER
from petri_training.config import Config
from tests.players import First, Fixed

SMALL = FOLDER / "v1" / "fungal-small.safetensors"


def fingerprint(agent):
    return AgentSpec.parse(agent).fingerprint()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (" Heuristic", "heuristic"),
        ("a=mcts:010", "mcts:10"),
        ("old=best+Greedy+search:0", "best-v3+search:0+greedy"),
        ("best-v1+turns:4+search:2", "best-v1+turns:2"),
    ],
)
def test_petris_own_agent_has_its_pinned_name_also_as_an_object(name, expected):
    assert fingerprint(name) == fingerprint(petri.load_agent(name)) == expected


def test_a_path_is_known_by_its_weights_and_options(tmp_path):
    (tmp_path / "run/checkpoints").mkdir(parents=True)
    shutil.copy(SMALL, tmp_path / "run/checkpoints/best.safetensors")
    metadata, arrays = checkpoint.read(SMALL)
    checkpoint.write(tmp_path / "last", metadata.model_copy(update={"steps": 1}), arrays | {"optimiser": np.ones(2)})
    same = [SMALL, tmp_path / "run", f"mine={tmp_path}/last+search:0"]
    assert len(set(map(fingerprint, same))) == 1
    name = next(name for name in arrays if name.endswith("weight"))
    checkpoint.write(tmp_path / "last", metadata, arrays | {name: arrays[name] + 1})
    assert len(set(map(fingerprint, [SMALL, tmp_path / "last", f"{SMALL}+greedy", f"{SMALL}+search:2"]))) == 4
    with pytest.raises(petri.InvalidInputError, match="no run folder or checkpoint"):
        fingerprint(tmp_path / "absent")


def test_a_class_is_known_by_its_arguments_and_their_files(tmp_path):
    assert fingerprint("a=m:C(x=1, y=2)") == fingerprint("m:C(y=2,x=1)") != fingerprint("m:C(x=1, y=3)")
    assert fingerprint(First) == fingerprint("tests.players:First")
    name, seen = f"m:C(checkpoint={tmp_path / 'a.pt'})", set()
    for content in "ab":
        (tmp_path / "a.pt").write_text(content)
        seen.add(fingerprint(name))
    assert len(seen) == 2


def test_an_object_is_known_by_what_it_holds():
    assert fingerprint(Fixed(1)) == fingerprint(Fixed(1)) != fingerprint(Fixed(2))
    assert len({fingerprint(Fixed(held)) for held in (lambda: 1, lambda: 2, {1}, [1], np.ones(9), np.zeros(9))}) == 6
    player = Fixed([torch.nn.Linear(200, 200), threading.Lock()])
    before = fingerprint(player)
    assert fingerprint(player) == before
    player.action[0].weight.data[-1, -1] += 1
    assert fingerprint(player) != before


def test_a_loaded_network_keeps_its_fingerprint_as_it_plays():
    agent = petri.load_agent(SMALL)
    before = fingerprint(agent)
    petri.play_match("fungal", [agent, "random"], 2, variant="small", max_turns=4)
    assert fingerprint(agent) == before == fingerprint(petri.load_agent(SMALL))


def test_an_object_has_the_same_fingerprint_in_another_process():
    held = "Fixed({'a', 'b', 'c', (1, 'd')})"
    code = "from petri.agents.contents import digest; from tests.players import Fixed; " + f"print(digest({held}))"
    other = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "1"}, text=True)
    assert other.strip() == fingerprint(Fixed({"a", "b", "c", (1, "d")}))


def test_objects_that_are_alike_are_numbered():
    specs = numbered(map(AgentSpec.parse, [Fixed(1), "fixed=random", Fixed(2)]))
    assert list(map(str, specs)) == ["Fixed-2=<object>", "fixed=random", "Fixed-3=<object>"]
    with pytest.raises(petri.InvalidInputError, match="Fixed-2 was passed as an object"):
        petri.load_agent(str(specs[0]))


def test_each_name_in_a_config_leads_to_its_own_object():
    players = [Fixed(1), Fixed(1), Fixed(2)]
    config = Config(game="fungal", league={"opponents": players[:1]}, evaluation={"opponents": players[1:]})
    found = [AgentSpec.parse(name).player for name in (*config.league.opponents, *config.evaluation.opponents)]
    assert list(map(id, found)) == list(map(id, players))
    players[0].action = 3
    assert Config(**config.model_dump()) == config
