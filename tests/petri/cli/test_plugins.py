"""Other people's code spoils neither `--json` nor the other commands."""

import json
import os
import sys
from importlib.metadata import EntryPoint
from typing import Annotated

import pytest
import typer

from petri import cli
from petri.cli.options import print_json
from petri.core import registry
from petri.evaluation.benchmark import load_benchmark
from tests.commands import command
from tests.players import First

NOISY = f"{__name__}:Noisy"


class Noisy(First):
    def __init__(self):
        print("made")

    def act(self, env):
        print("thinking")
        os.write(1, b"compiled code\n")
        return super().act(env)


def noisy_command(as_json: bool = False):
    os.write(1, b"compiled code\n")
    print_json({"mine": 1})
    raise typer.Exit(1)


def odd_command(size: Annotated[int, typer.Option(), typer.Option()]):
    """Typer refuses its argument."""


@pytest.fixture
def run(capfd, monkeypatch):
    monkeypatch.setattr(cli.app, "registered_commands", list(cli.app.registered_commands))

    def run(*words):
        with pytest.raises(SystemExit) as ended:
            cli.main(list(words))
        return ended.value.code, *capfd.readouterr()

    return run


def plug_in(name, value):
    cli._add_plugin(cli.app, EntryPoint(name, value, "petri.commands"))


@pytest.mark.parametrize(
    "line",
    [
        f"match fungal {NOISY} careful --variant tiny --games 2",
        f"score fungal-small-v3 {NOISY} --against heuristic",
        f"soak fungal --variant tiny --games 1 --agent {NOISY}",
        f"exploitability fungal {NOISY} --set max_turns=1 --samples 1",
    ],
    ids=lambda line: line.split()[0],
)
def test_what_an_agent_prints_goes_to_stderr(run, line, monkeypatch):
    tasks, task = load_benchmark().tasks, "fungal-small-v3"
    monkeypatch.setitem(tasks, task, tasks[task].model_copy(update={"panel": {"heuristic": 2}}))
    status, out, err = run(*line.split(), "--json")
    assert (status, type(json.loads(out))) == (0, dict)
    assert all(text in err for text in ("made", "thinking", "compiled code"))


def test_a_plugin_gets_the_same_even_if_it_fails(run):
    plug_in("mine", f"{__name__}:noisy_command")
    assert run("mine", "--as-json") == (1, '{"mine": 1}\n', "compiled code\n")
    os.write(1, b"afterwards")
    assert run("list")[1].startswith("afterwards")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("absent:go", "No module named 'absent'"),
        ("quitter:go", "SystemExit"),
        (f"{__name__}:odd_command", "MultipleTyperAnnotationsError"),
    ],
)
def test_a_broken_command_fails_alone(run, value, cause, tmp_path, monkeypatch):
    (tmp_path / "quitter.py").write_text("print('hello')\nraise SystemExit(3)")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    plug_in("mine", value)
    assert "fungal" in json.loads(run("list", "--json")[1])["games"]
    status, _, err = run("mine", "--any", "thing")
    assert status == 2
    assert cause in err


def test_a_broken_game_hides_no_other(monkeypatch):
    monkeypatch.setitem(registry.plugins("petri.games"), "chess", EntryPoint("chess", "absent:Chess", "petri.games"))
    ran = command("list", "--json")
    assert (ran.status, "fungal" in json.loads(ran.out)["games"]) == (0, True)
    assert "chess cannot be loaded" in ran.err
