import numpy as np
import pytest

import petri
from petri.testing.playing import snapshot, started
from tests.penicillin_env.sheets import FAR, A, B, C, cell, spot


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"players": 1}, "players: .* 2"),
        ({"players": 9}, "players: .* 8"),
        ({"players": 2.5}, "players: .*integer"),
        ({"players": True}, "players: expected a number"),
        ({"player": 3}, "did you mean 'players'"),
        ({"variant": "smal"}, "did you mean 'small'"),
        ({"paper_mm": (19, 297)}, "smaller than one spot"),
        ({"paper_mm": 210}, "paper_mm: should be a list"),
        ({"paper_mm": (210.001, 297)}, "exact to 0.01 mm"),
        ({"spot_mm": 19.055}, "spot_mm: lengths are exact to 0.01 mm"),
        ({"spot_mm": float("nan")}, "spot_mm: .*finite"),
        ({"pitch_mm": 0}, "pitch_mm: .*greater than 0"),
        ({"pitch_mm": 1e-9}, "exact to 0.01 mm"),
        ({"pitch_mm": 0.01}, "limit of 4096 cells"),
        ({"paper_mm": (1300, 20)}, "128 a side"),
        ({"starting_spots": 0}, "starting_spots: .* 1"),
        ({"max_feelers": 1}, "max_feelers: .* 2"),
        ({"max_feelers": 9}, "max_feelers: .* 8"),
        ({"allow_pass": "perhaps"}, "allow_pass: .*boolean"),
    ],
    ids=str,
)
def test_a_senseless_parameter_is_refused_with_its_cause(parameters, cause):
    with pytest.raises(petri.InvalidInputError, match=cause):
        petri.make("penicillin", **parameters)


@pytest.mark.parametrize(
    "paper", [(8.5 * 25.4, 11 * 25.4), np.array([8.5, 11]) * 25.4, np.array([215.9, 279.4], np.float32)], ids=str
)
def test_a_floats_noise_is_no_part_of_a_length(paper):
    game = petri.make_game("penicillin", paper_mm=paper, spot_mm=0.75 * 25.4)
    assert game.parameters() == petri.make_game("penicillin", variant="letter").parameters()


a, b, c, far = map(cell, (A, B, C, FAR))
TRIANGLE = {"spots": [spot(at, feelers=2) for at in (A, B, C)], "lines": [[a, b], [b, c], [c, a]]}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"spots": [spot((28, 0))]}, "off the sheet"),
        ({"spots": [spot((-1, 0))]}, r"spots\[0\].cell"),
        ({"spots": [spot(A), spot((3, 3), 1)]}, "overlap"),
        ({"spots": [spot(A, 2)]}, "there are 2 players"),
        ({"spots": [spot(A, feelers=6)]}, "max_feelers is 5"),
        ({"spots": [spot(A, feelers=0)]}, "feelers"),
        ({"spots": [spot(A, damage=3)]}, "damage"),
        ({"spots": [spot(A, bred=True)]}, "cannot have been bred"),
        ({"spots": [spot(A), spot(B, feelers=2, bred=True)], "phase": "sacrifice"}, "just bred"),
        ({"spots": [spot(A, feelers=5), spot(B, 1)]}, "player_0 has no choice"),
        ({"spots": []}, "no choice"),
        ({"lines": [[a, a]]}, "does not join two spots"),
        ({"lines": [[a, 0]]}, "does not join two spots"),
        ({"lines": [[a, far]]}, "different players"),
        ({"lines": [[a, b], [b, a]]}, "listed twice"),
        ({"lines": [[a, b], [a, c]]}, "more lines than feelers"),
        ({"to_move": 2}, "to_move is 2"),
        ({"phase": "bread"}, "did you mean 'breed'"),
        ({"phase": "over"}, "already over"),
        ({"phase": "setup"}, "seat order"),
        ({"phase": "setup", "lines": [[a, b]]}, "in setup there are no lines"),
        ({"phase": "link"}, "`chosen` names a spot"),
        ({"phase": "link", "chosen": far}, "no ready spot of the mover"),
        ({"phase": "link", "chosen": a, "lines": [[a, b]]}, "no choice"),
        ({"phase": "breed"}, "triangles wait"),
        ({"phase": "breed", "triangles": [[a, b, c]]}, "no triangle of the mover"),
        (TRIANGLE | {"phase": "breed", "triangles": [[a, b, c], [a, b, c]]}, "differ in the third"),
        ({"passes": 1}, "only with allow_pass"),
        ({"line": []}, "did you mean 'lines'"),
        ({"version": 2, "moat": []}, "a later format needs a newer Petri"),
        ({"to_move": 10**5000}, "to_move: expected a number of at most 30 digits"),
        ({"\ud800": 0}, "unknown key"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_impossible_position_is_refused_and_changes_nothing(changes, cause):
    possible = {"spots": [spot(A), spot(B), spot(C), spot(FAR, 1)]}
    env = started("penicillin", position=possible)
    before = snapshot(env)
    with pytest.raises(petri.InvalidInputError, match=cause):
        env.reset(options={"position": possible | changes})
    assert snapshot(env) == before


def test_a_position_in_which_all_have_passed_is_refused():
    with pytest.raises(petri.InvalidInputError, match="every player who can act has passed"):
        started("penicillin", position={"spots": [spot(A)], "passes": 1}, allow_pass=True)
