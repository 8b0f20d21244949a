"""The soak must notice a difference, and say how to repeat it."""

import ast
import json
import sys

import pytest

import petri
from fungal_env.reference import Reference
from petri.errors import MissingExtraError
from petri.testing.invariants import Inspector
from petri.testing.playing import legal, play, started
from petri.testing.soak import DifferenceError, soak
from tests.commands import command


def repeated(text):
    """The environment that a report describes."""
    report = dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)
    parameters, seed, actions = (ast.literal_eval(report[key]) for key in ("parameters", "seed", "actions"))
    return play(started(report["game"], seed, **parameters), *actions)


def test_a_soak_plays_whole_games_up_to_its_first_limit():
    assert soak("fungal", variant="tiny", seed=0, games=3, steps=10**6).games == 3
    assert 20 <= soak("fungal", variant="tiny", seed=0, steps=20).steps < 26
    assert soak("fungal", variant="tiny", seconds=0).games == 0
    with pytest.raises(petri.InvalidInputError, match="needs a limit"):
        soak("fungal")


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("mover", 0, "mover"),
        ("terminated", True, "terminated"),
        ("truncated", True, "truncated"),
        ("turn", 0, "turn"),
        ("scores", lambda: [9, 9], "scores"),
        ("rewards", lambda: [1, -1], "rewards"),
        ("legal_actions", set, "legal actions"),
    ],
)
def test_a_difference_comes_with_the_seed_and_actions_that_repeat_it(monkeypatch, field, value, cause):
    honest, at_fault = Reference.end_turn, []

    def faulty(self):
        honest(self)
        if self.turn == 5:
            at_fault.append(self.legal_actions())
            setattr(self, field, value)

    monkeypatch.setattr(Reference, "end_turn", faulty)
    with pytest.raises(DifferenceError, match=f"^{cause}") as caught:
        soak("fungal", variant="small", seed=0, games=1)
    env = repeated(str(caught.value))
    assert (env.position()["turn"], [legal(env)]) == (5, at_fault)


@pytest.mark.parametrize("steps", [0, 1, 9])
def test_a_broken_invariant_comes_with_the_seed_and_actions_that_repeat_it(monkeypatch, steps):
    """By the ninth step, every game of `tiny` has ended and begun again."""
    honest, positions = Inspector.first_broken, []

    def spoiling(self, step):
        positions.append(self._batch.position(77))
        self._batch.states["pile_size"][77] += len(positions) > steps
        return honest(self, step)

    monkeypatch.setattr(Inspector, "first_broken", spoiling)
    with pytest.raises(DifferenceError, match=r"^broken invariant: cards are conserved") as caught:
        soak("fungal", variant="tiny", seed=0, steps=10**6, batch=True)
    assert repeated(str(caught.value)).position() == positions[steps]


def test_the_reference_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.delitem(sys.modules, "penicillin_env.reference", raising=False)
    monkeypatch.setitem(sys.modules, "shapely", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[test\]"'):
        soak("penicillin", games=1)


def test_the_command_says_what_it_covered():
    words = "soak", "penicillin", "--variant", "small", "--set", "players=3", "--games", 2
    ran, result = command(*words), json.loads(command(*words, "--json").out)
    assert (ran.status, result["games"], result["difference"]) == (0, 2, None)
    assert f"{result['steps']:,} steps in 2 games of penicillin agree with the reference" in ran.out
    assert f"triangle {result['events']['triangle']}" in ran.out
    assert "256 steps in" in command("soak", "fungal", "--batch", "--steps", 200, "--agent", "random").out


def test_the_command_reports_a_difference_with_status_1(monkeypatch):
    monkeypatch.setattr(Reference, "scores", lambda self: [9, 9] if self.turn == 2 else [0, 0])
    ran, as_json = command("soak", "fungal"), command("soak", "fungal", "--json")
    assert (ran.status, as_json.status) == (1, 1)
    assert "scores: the engine has [0, 0], the reference has [9, 9]" in ran.out
    assert json.loads(as_json.out)["difference"] in ran.out
    assert repeated(ran.out).position()["turn"] == 2


def test_the_command_says_how_far_it_got_when_it_is_interrupted(monkeypatch):
    honest, games = Reference.__init__, []

    def interrupted(self, *arguments):
        games.append(honest(self, *arguments))
        if len(games) > 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Reference, "__init__", interrupted)
    ran = command("soak", "fungal", "--variant", "tiny", "--seconds", "inf")
    assert (ran.status, "in 3 games" in ran.out) == (130, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--seconds", "nan"], "seconds must be"), (["--seed", -1], "a seed is"), (["--agent", "carful"], "did you mean")],
)
def test_the_command_refuses_bad_input_with_status_2(words, cause):
    ran = command("soak", "fungal", *words)
    assert (ran.status, cause in ran.err) == (2, True)
