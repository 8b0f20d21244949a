"""Tournaments as a notebook calls them, and agents with names to show."""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import petri
from petri.agents.spec import AgentSpec
from petri.core import registry
from petri.evaluation import match
from petri.jobs.pool import Processes
from petri.jobs.record import fingerprints
from petri.tournament import playing, run
from petri.tournament.config import Tournament, load_tournament
from petri.tournament.folder import read_tournament, record_of
from petri_training.agents.best import FOLDER
from tests.commands import command

SAMPLE = Path(__file__).parents[2] / "released" / "v0_1" / "tournament-fungal"


@pytest.fixture(autouse=True)
def _in_this_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Processes, "start", lambda *_: pytest.fail("no worker could load these agents"))


def nth_move():
    """A class that cannot be imported or pickled."""

    class Nth:
        def __init__(self, place=0):
            self.place = place

        def act(self, env):
            return env.last()[0]["action_mask"].nonzero()[0][self.place]

    return Nth


def cup(agents, **options):
    return petri.play_tournament("fungal", agents, 4, **{"variant": "tiny", "quiet": True} | options)


def test_classes_and_objects_play_here_and_the_result_is_a_table(monkeypatch):
    kind = nth_move()
    monkeypatch.setattr(sys.modules["__main__"], "Nth", kind, raising=False)
    result = cup([kind, kind(-1), "__main__:Nth", "careful"], anchor="Nth-2")
    table = pd.DataFrame(result).set_index("name")
    assert (set(table.index), list(table)) == (
        {"Nth", "Nth-2", "__main__:Nth", "careful"},
        ["elo", "score", "low", "high"],
    )
    assert (result["anchor"], table.loc["Nth-2", "elo"]) == ("Nth-2", 0)
    row, column = (list(table.index).index(name) for name in ("Nth-2", "careful"))
    assert (
        result["cross_table"][row][column]
        == petri.play_match("fungal", [kind(-1), "careful"], 4, variant="tiny").score()
    )
    assert not list(Path().iterdir())


def test_an_objects_label_never_loads_another_agent():
    agents = {"heuristic": nth_move()(), "plain": "careful"}
    first = cup(agents, out="cup")
    Path("cup/pairings/0-1.json").unlink()
    ran = command("tournament", "--resume", "cup")
    assert ran.status == 2
    assert "heuristic was passed as an object" in ran.err
    with pytest.raises(petri.InvalidInputError, match="begun with"):
        cup(agents, out="cup", resume=True, seed=1)
    assert cup(agents, out="cup", resume=True).summary() == first.summary() == cup(agents, out="cup").summary()
    with pytest.raises(petri.InvalidInputError, match=r"before heuristic=.* changed"):
        cup(agents | {"heuristic": nth_move()(-1)}, out="cup")


def test_a_game_of_ones_own_plays_here_once_it_has_a_name(monkeypatch):
    class Mine(type(petri.make_game("fungal"))):
        pass

    with pytest.raises(petri.InvalidInputError, match="Mine is not the game known as fungal_v0"):
        petri.play_tournament(Mine("tiny"), ["careful", "random"], 2)
    Mine.name = "mine"
    monkeypatch.setitem(registry._registered, "mine", Mine)
    assert petri.play_tournament(Mine("tiny"), ["careful", "tests.players:First"], 2, quiet=True)["game"] == "mine"


def test_labels_are_shown_and_name_agents_in_the_config():
    Path("cup.yaml").write_text(
        "game: fungal\nvariant: tiny\nagents: [a=heuristic, b=heuristic, random]\ngames: 8\n"
        "fewer_games: {B: 2}\nanchor: b\n"
    )
    summary = json.loads(command("tournament", "cup.yaml", "--out", "cup", "--json").out)
    assert [(each["agents"], each["games"]) for each in summary["pairings"]] == [
        (["a", "b"], 2),
        (["a", "random"], 8),
        (["b", "random"], 2),
    ]
    assert summary["anchor"] == "b"
    assert "=" not in Path("cup/cross_table.csv").read_text("utf-8-sig")
    assert "b is rated 0" in command("tournament", "cup.yaml", "--resume", "cup").out


def test_a_labelled_checkpoint_goes_with_a_clusters_job(monkeypatch):
    shutil.copy(FOLDER / "v1" / "fungal-small.safetensors", "net")
    config = Tournament(game="fungal", variant="small", agents=["careful", "my net=net+greedy"], games=2)
    agents = {name: AgentSpec.parse(name) for name in config.agents}
    record = record_of(Path(), config, (0, 1), fingerprints(agents))
    (job,) = run._jobs(config, {(0, 1): record}, agents, SimpleNamespace(is_remote=True), False)
    here = playing.play_pairing(config, (0, 1), False, 1)
    Path("worker").mkdir()
    for name, source in job.files.items():
        shutil.copy(source, Path("worker", name))
    monkeypatch.chdir("worker")
    assert (job.name, job.work().rewards) == ("careful against my net", here.rewards.tolist())


@pytest.mark.parametrize(
    ("overrides", "anchor"),
    [
        ({}, "heuristic"),
        ({"anchor": "BEST"}, "best-v3"),
        ({"agents": ["random", "heuristic"]}, "heuristic"),
        ({"agents": ["random", "careful"]}, "careful"),
    ],
)
def test_a_ladders_anchor_is_heuristic_while_that_plays(overrides, anchor):
    config = load_tournament("fungal-ladder", overrides).resolved()
    assert config.agents[config.anchor_place()] == anchor


def test_a_folder_of_the_first_release_keeps_its_anchor_under_a_ready_config():
    shutil.copytree(SAMPLE, "old")
    stored = read_tournament(Path("old"))
    Path("old/tournament.yaml").write_text((SAMPLE / "tournament.yaml").read_text().replace(", best", "]#"))
    words = ["fungal-ladder", "variant=small", "agents=[careful,heuristic]", "--resume", "old", "--json"]
    ran = command("tournament", *words, f"games={stored.games}", f"seed={stored.seed}")
    assert json.loads(ran.out)["anchor"] == "careful"


@pytest.mark.parametrize(("seating", "opposite"), [("drawn", {1: 16, 2: 16, 3: 16}), ("listed", {2: 48})])
def test_with_four_seats_everybody_sits_opposite_everybody(seating, opposite, monkeypatch):
    seen = Counter()

    def play(game, agents, seeds, seats, *rest):
        order = [int(agent.name) for agent in agents]
        seen.update(order[row.index((row[order.index(0)] + 2) % 4)] for row in seats.tolist())
        return really_play(game, agents, seeds, seats, *rest)

    really_play = match._play
    monkeypatch.setattr(match, "_play", play)
    agents, game = [f"{place}=careful" for place in range(4)], {"variant": "small", "parameters": {"players": 4}}
    config = Tournament(game="penicillin", **game, agents=agents, games=48, seating=seating)
    assert playing.play_pairing(config, (0, 1, 2, 3), False, 1).rewards.shape == (6, 8, 4)
    assert (seen, read_tournament(SAMPLE).seating) == (opposite, "listed")
