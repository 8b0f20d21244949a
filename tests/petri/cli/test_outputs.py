"""Commands that overlap, or cannot write, lose nothing and say so at once."""

import contextlib
import io
import os
import sys
import threading
from pathlib import Path

import pytest

import petri
from petri.evaluation import match
from petri.files.storage import claim_folder, unused_folder, write_atomically
from tests.commands import command

TINY = ("fungal", "careful", "careful", "--variant", "tiny", "--games", 2)
WRITERS = {"match": ("--record", "games", "games/game-0001.json"), "export": ("--out", "data.npz", "data.npz")}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def amid_the_games(monkeypatch, meanwhile):
    play = match._play

    def interrupted(*arguments):
        monkeypatch.setattr(match, "_play", play)
        meanwhile()
        return play(*arguments)

    monkeypatch.setattr(match, "_play", interrupted)


def everything():
    return sorted(str(path) for path in Path().rglob("*"))


@pytest.mark.parametrize("verb", WRITERS)
def test_of_two_overlapping_commands_the_second_is_refused(verb, monkeypatch):
    words, second = (verb, *TINY, *WRITERS[verb][:2]), []
    amid_the_games(monkeypatch, lambda: second.append(command(*words, "--seed", 1)))
    assert (command(*words).status, second[0].status) == (0, 2)
    assert "another process" in second[0].err
    assert Path(WRITERS[verb][2]).is_file()
    assert not list(Path().rglob(".*"))


@pytest.mark.parametrize("verb", WRITERS)
def test_a_file_that_appears_meanwhile_is_kept(verb, monkeypatch):
    *words, file = WRITERS[verb]
    amid_the_games(monkeypatch, lambda: Path(file).write_text("mine"))
    status = 0 if verb == "match" else 2  # Replays are numbered on.
    assert (command(verb, *TINY, *words).status, Path(file).read_text()) == (status, "mine")


@pytest.mark.parametrize("verb", WRITERS)
@pytest.mark.parametrize("place", ["file/inside", "new/" + "long" * 99], ids=["under a file", "too long"])
def test_a_place_that_cannot_be_written_is_refused_before_any_game(verb, place, monkeypatch):
    Path("file").touch()
    amid_the_games(monkeypatch, lambda: pytest.fail("it began to play"))
    ran = command(verb, *TINY, WRITERS[verb][0], place)
    assert (ran.status, everything()) == (2, ["file"])
    assert place[:4] in ran.err


def test_a_task_is_checked_before_its_agent_is_loaded():
    assert "did you mean 'fungal-small-v3'" in command("score", "fungal-smal", "absent:Agent").err


@pytest.mark.parametrize("leaving", ["sys.exit()", "sys.exit(0)", "exit()"])
def test_an_agent_that_exits_fails_the_command(leaving, monkeypatch, request):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "stdin", io.StringIO())  # `exit` closes it.
    request.addfinalizer(lambda: sys.modules.pop("quitter", None))
    Path("quitter.py").write_text(f"import sys\nclass Quitter:\n    def act(self, env):\n        {leaving}\n")
    ran = command("match", "fungal", "quitter:Quitter", *TINY[2:], "--json")
    assert (ran.status, ran.out) == (2, "")
    assert "Quitter" in ran.err


def test_two_writers_of_one_file_each_write_it_whole(monkeypatch):
    both, fsync = threading.Barrier(2, timeout=60), os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (both.wait(), fsync(file)))
    done = []
    writers = [
        threading.Thread(target=lambda own=own: done.append(write_atomically(Path("file"), own)))
        for own in (b"a", b"bb")
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for writer in writers:
            step(writer)
    assert (len(done), everything()) == (2, ["file"])
    assert Path("file").read_bytes() in (b"a", b"bb")


def test_what_a_killed_writer_left_goes_with_the_next_claim():
    for name in ("run/a/.x.1.partial", "run/busy/.x.1.partial", "run/busy/.lock"):
        write_atomically(Path(name), b"")
    with claim_folder(Path("run"), new=False):
        assert list(Path().rglob("*.partial")) == [Path("run/busy/.x.1.partial")]


def test_two_commands_never_pick_one_folder_and_leave_none_empty():
    with contextlib.ExitStack() as stack:
        assert [stack.enter_context(unused_folder("cup.yaml")).name for _ in range(2)] == ["cup", "cup-2"]
    assert command("tournament", "fungal-ladder", "agents=[careful,absent]").status == 2
    assert everything() == []


@pytest.mark.parametrize("rest", ["game: fungal\nagents: [a, b]", "game: chess", "rounds: 3", "game: fungal\ngames: x"])
@pytest.mark.parametrize("version", ["2", "'2'", "2.0"])
def test_a_later_tournament_needs_a_newer_petri(version, rest):
    Path("cup.yaml").write_text(f"version: {version}\n{rest}")
    with pytest.raises(petri.InvalidInputError, match=r"line 1: .*needs a newer Petri"):
        petri.tournament.config.load_tournament("cup.yaml")
