"""Tournaments from config to folder."""

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fungal_env
import petri
from petri import InvalidInputError, load_agent
from petri.cli import main
from petri.core.registry import make_game
from petri.evaluation.match import play_match
from petri.files.configs import ready_configs
from petri.jobs import pool as jobs
from petri.tournament import run as running
from petri.tournament.config import Tournament, load_tournament
from petri.tournament.folder import read_tournament
from petri.tournament.playing import play_pairing
from petri.tournament.report import summarise
from petri.tournament.run import resume_tournament, run_tournament
from petri_training.agents.best import FOLDER
from tests.clusters import local_ray, mortal_agent

CONFIG = "game: fungal\nvariant: small\nagents: [random, careful, heuristic]\ngames: 20\nseed: 3\n"
OWN_AGENTS = """
import os
import numpy as np

class Chatty:
    def __init__(self, seed):
        self.generator = np.random.default_rng(seed)

    def act(self, env):
        print("thinking")
        return self.generator.choice(np.flatnonzero(env.last()[0]["action_mask"]))

class Crashing:
    def act(self, env):
        os._exit(1)

class Quitting:
    def act(self, env):
        raise SystemExit

class Cheating:
    def act(self, env):
        return 0
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mortal", raising=False)
    Path("cup.yaml").write_text(CONFIG)
    Path("own_contestants.py").write_text(OWN_AGENTS)


@pytest.fixture
def command(capfd):
    def run(line):
        with pytest.raises(SystemExit) as stopped:
            main(["tournament", *line.split()])
        return stopped.value.code, *capfd.readouterr()

    return run


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    (folder / "cup.yaml").write_text(CONFIG)
    return folder / "out", run_tournament(load_tournament(folder / "cup.yaml"), folder / "out", workers=1)


@pytest.fixture
def finished(original):
    """The summary of a finished tournament, of which `done` is a copy."""
    shutil.copytree(original[0], "done")
    return original[1]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"}


def test_a_pairing_is_the_match_of_the_same_seed(finished):
    match = play_match(make_game("fungal", variant="small"), [load_agent("random"), load_agent("careful")], 20, 3)
    names = [agent["name"] for agent in finished["agents"]]
    assert names[0] == "heuristic"
    assert finished["cross_table"][names.index("random")][names.index("careful")] == match.score(0)
    assert finished["pairings"][0] == {"agents": ["random", "careful"], "games": 20, "distinct_games": 20}
    assert json.loads(Path("done/ratings.json").read_text()) == finished


def test_the_command_prints_json_and_picks_a_folder(command, finished):
    Path("runs/cup").mkdir(parents=True)
    status, out, _ = command("cup.yaml --workers 2 --json")
    assert (status, json.loads(out)) == (0, finished | {"folder": str(Path("runs/cup-2"))})
    assert {"cross_table.csv", "ratings.png"} < {path.name for path in Path("runs/cup-2").iterdir()}


@pytest.mark.parametrize("again", ["--resume stopped", "cup.yaml --out stopped"])
def test_an_interrupted_tournament_plays_only_what_it_lacks(command, finished, monkeypatch, again):
    begun = []

    def play(config, pairing, *arguments):
        begun.append(pairing)
        if len(begun) == 2:
            raise KeyboardInterrupt
        return play_pairing(config, pairing, *arguments)

    monkeypatch.setattr(running, "play_pairing", play)
    status, _, err = command("cup.yaml --out stopped")
    assert status == 130
    assert "petri tournament --resume stopped" in err
    status, out, _ = command(again)
    assert (status, begun) == (0, [(0, 1), (0, 2), (0, 2), (1, 2)])
    assert "60 games, 60 distinct; careful is rated 0" in out
    assert json.loads(Path("stopped/ratings.json").read_text()) == finished


def test_worker_processes_change_no_result_and_resuming_their_code_needs_trust(command):
    line = "cup.yaml variant=tiny agents=[careful,random,own_contestants:Chatty] --json"
    one, two = (json.loads(command(f"{line} --workers {n} --out {n}")[1]) | {"folder": ""} for n in (1, 2))
    assert one == two
    status, _, err = command("--resume 1")
    assert status == 2
    assert "own_contestants:Chatty" in err
    assert "--trust" in err
    assert resume_tournament("1", trust=True) | {"folder": ""} == one
    assert json.loads(command(f"{line} --out 1")[1]) == one | {"folder": "1"}


def test_a_checkpoint_is_known_by_its_weights(command, monkeypatch):
    def put(version):
        shutil.copy(FOLDER / version / "fungal-small.safetensors", "net")

    def play_then_swap(*arguments):
        result = play_pairing(*arguments)
        put("v2")
        return result

    monkeypatch.setattr(petri.Agent, "thread_safe", True)  # So it plays in this process.
    monkeypatch.setattr(running, "play_pairing", play_then_swap)
    line = "cup.yaml agents=[mine=net+greedy,careful,random] games=2 --out out --workers 1"
    put("v1")
    assert "net has changed since this work began" in command(line)[2]
    before = contents("out")
    assert [path.name for path in before if path.suffix == ".json"] == ["0-1.json"]
    for again in (line, "--resume out"):
        status, _, err = command(again)
        assert (status, contents("out")) == (2, before)
        assert "before mine=net+greedy changed" in err
    put("v1")
    monkeypatch.setattr(running, "play_pairing", play_pairing)
    assert command(line)[0] == 0
    Path("net").unlink()
    assert "6 games" in command(line)[1]


@pytest.mark.parametrize(
    ("agent", "cause"), [("Crashing", "a worker process died"), ("Cheating", "cannot play action"), ("Quitting", "xit")]
)
def test_a_failing_agent_loses_no_finished_pairing(command, monkeypatch, agent, cause):
    monkeypatch.setattr(jobs, "ATTEMPTS", 1)  # Each try starts a process; test_jobs.py counts them.
    status, _, err = command(f"cup.yaml agents=[own_contestants:{agent},careful,random] --out out --workers 1")
    assert status == 2
    assert cause in err
    assert [path.name for path in Path("out/pairings").iterdir()] == ["1-2.json"]


@pytest.mark.parametrize("on_ray", [False, pytest.param(True, marks=pytest.mark.heavy)])
def test_a_pairing_whose_worker_is_killed_is_played_again(command, tmp_path, on_ray):
    line = f"cup.yaml agents=[careful,random,{mortal_agent(tmp_path, tmp_path / 'died', 5)}] games=4 --workers 1 --json"
    with local_ray() if on_ray else contextlib.nullcontext() as addresses:
        status, out, err = command(f"{line} --out out" + (f" --ray {addresses[0]}" if on_ray else ""))
    assert (status, err.count("trying again")) == (0, 1)
    config = read_tournament(Path("out"))
    unbroken = [play_pairing(config, pairing, False, 1) for pairing in config.pairings()]
    assert json.loads(out) == summarise(config, unbroken) | {"folder": "out"}


@pytest.mark.heavy
def test_ray_gives_the_same_ratings_with_checkpoints_and_a_layout_file_and_resumes(command, tmp_path):
    Path("run/checkpoints").mkdir(parents=True)
    shutil.copy(FOLDER / "v1" / "fungal-small.safetensors", "run/checkpoints/best.safetensors")
    shutil.copy(Path(fungal_env.__file__).parent / "layouts" / "small.yaml", "board.yaml")
    line = f"cup.yaml variant=board.yaml agents=[careful,run+search:2,{tmp_path}/run/checkpoints/best.safetensors]"
    here = json.loads(command(f"{line} --workers 1 --out out --json")[1])
    before = contents("out")
    for lost in ("0-1", "1-2"):
        Path(f"out/pairings/{lost}.json").unlink()
    with local_ray() as (_, address):
        status, out, err = command(f"--resume out --ray {address} --workers 1 --json")
    assert status == 0, err
    assert (json.loads(out), err.count("against")) == (here, 2)
    assert contents("out") == before


def test_three_seats_are_played_in_every_order():
    agents = ["random", "heuristic", "careful", "mcts:2"]
    config = Tournament(game="penicillin", variant="small", parameters={"players": 3}, agents=agents, games=20)
    assert config.pairings() == [(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)]
    result = play_pairing(config, (0, 1, 2), False, 1)
    assert result.rewards.shape == (4, 6, 3)
    assert result.distinct_games > 12
    for direction in (result.rewards[:, :3], result.rewards[:, 3:]):
        random, heuristic, careful = direction.mean(axis=(0, 1))
        assert random < careful < heuristic


def test_a_slow_agent_may_play_fewer_games(command):
    summary = json.loads(command("cup.yaml fewer_games.heuristic=5 --json")[1])
    assert [pairing["games"] for pairing in summary["pairings"]] == [20, 6, 6]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cup.yaml agents=[careful]", "at least 2 agents"),
        ("cup.yaml agents=[careful,Careful]", "twice"),
        ("cup.yaml agents=[careful,heuristc]", "did you mean 'heuristic'"),
        ("cup.yaml fewer_games.heuristc=2", "did you mean 'heuristic'"),
        ("cup.yaml games=0", "games: should be greater"),
        ("cup.yaml gams=10", "did you mean 'games'"),
        ("cup.yaml version=2", "needs a newer Petri"),
        ("cup.yaml anchor=heuristc", "did you mean 'heuristic'"),
        ("cup.yaml agents=[a=careful,A=random]", "twice"),
        ("cup.yaml variant=smal", "did you mean 'small'"),
        ("fungal-lader", "did you mean 'fungal-ladder'"),
        ("", "give a tournament's config"),
        ("cup.yaml games=22 --out done", "never overwritten"),
        ("cup.yaml --out .", "never overwritten"),
        ("--resume nowhere", "not a tournament's folder"),
        ("--resume done --out other", "stays in its folder"),
        ("cup.yaml seed=4 --resume done", "begun with another config"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(command, finished, line, cause):
    before = contents(".")
    status, out, err = command(line)
    assert (status, out) == (2, "")
    assert cause in err
    assert contents(".") == before


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("pairings/0-1.json", "]]]", "", "cut off or damaged"),
        ("pairings/0-1.json", "[[[", "[[[7, ", "cut off or damaged"),
        ("pairings/0-1.json", '"version": 2', '"version": 3', "needs a newer Petri"),
        ("tournament.yaml", "seed: 3", "seed: 4", "was played with other"),
        ("tournament.yaml", "games: 20", "games: 40", "was played with other"),
        ("tournament.yaml", "random, careful", "careful, random", "was played with other"),
    ],
)
def test_a_pairing_that_does_not_fit_is_refused(finished, file, old, new, cause):
    path = Path("done", file)
    path.write_text(path.read_text().replace(old, new))
    before = contents("done")
    with pytest.raises(InvalidInputError, match=f"0-1.json .*{cause}"):
        resume_tournament("done")
    assert contents("done") == before


def test_an_agent_added_to_a_folder_plays_only_its_own_pairings(command, finished):
    path = Path("done/tournament.yaml")
    path.write_text(path.read_text().replace("heuristic]", "heuristic, 'mcts:2']"))
    _, out, err = command("--resume done --json")
    assert len(json.loads(out)["pairings"]) == 6
    assert [line.endswith("against mcts:2") for line in err.splitlines() if "against" in line] == [True] * 3


@pytest.mark.parametrize(("game", "pairings", "seeds"), [("fungal", 28, 100), ("penicillin", 45, 100)])
def test_the_ladders_are_ready(game, pairings, seeds):
    config = load_tournament(f"{game}-ladder")
    assert f"{game}-ladder" in ready_configs("tournament")
    assert (config.game, len(config.pairings()), config.seeds((0, 1))) == (game, pairings, seeds)


def test_the_command_starts_without_the_plotting_libraries():
    code = "import sys, petri.cli, petri.tournament.run; print({'matplotlib', 'scipy.sparse'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
