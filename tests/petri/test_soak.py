"""The soak must notice a difference, and say how to repeat it."""

import ast

import pytest

import petri
from fungal_env.reference import Reference
from petri.soak import DifferenceError, soak
from tests.playing import legal, play, started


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
    report = dict(line.split(": ", 1) for line in str(caught.value).splitlines()[1:])
    parameters, seed, actions = (ast.literal_eval(report[key]) for key in ("parameters", "seed", "actions"))
    assert len(actions) == 5
    assert [legal(play(started(report["game"], seed, **parameters), *actions))] == at_fault
