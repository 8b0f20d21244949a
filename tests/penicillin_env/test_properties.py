import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from petri.testing.playing import (
    MOSTLY_CAREFUL,
    assert_refused,
    assert_the_mask_is_the_law,
    legal,
    moves,
    rewards,
    scores,
    snapshot,
    started,
    through_json,
)
from petri.testing.soak import soak
from tests.playing import quick

seeds = st.integers(0, 2**32)


@st.composite
def parameters(draw):
    """Sheets of at most 12 by 12 cells. Spots of a whole number of half pitches make exact ties common."""
    pitch = draw(st.sampled_from([2, 700, 1000, 1234]))
    spot = draw(st.integers(1, 6).map(lambda halves: halves * pitch // 2) | st.integers(1, 3 * pitch))
    sides = st.sampled_from([9, 11, 7, 5, 2, 0])
    paper = [spot + draw(sides) * pitch + draw(st.integers(0, pitch - 1)) for _ in range(2)]
    return {
        "players": draw(st.integers(2, 8)),
        "paper_mm": [side / 100 for side in paper],
        "spot_mm": spot / 100,
        "pitch_mm": pitch / 100,
        "starting_spots": draw(st.sampled_from([3, 4, 2, 1])),
        "max_feelers": draw(st.integers(2, 8)),
        "allow_pass": draw(st.booleans()),
        "random_setup": draw(st.booleans()),
    }


@quick
@given(parameters(), seeds)
def test_play_keeps_the_sheet_sound(parameters, seed):
    env = started("penicillin", seed, **parameters)
    for step, _ in enumerate(moves(env, seed=seed)):
        assert legal(env)
        assert not any(rewards(env))
        if step % 16 == seed % 16:
            assert_the_mask_is_the_law(env)
            illegal = sorted({*range(env.game.num_actions)} - legal(env))
            assert_refused(env, illegal[(seed + step) % len(illegal)], "cannot play action")
            assert snapshot(through_json(env)) == snapshot(env)
            assert env.state_space.contains(env.state())
    assert sum(rewards(env)) == pytest.approx(0)

    # Spots and lines are never removed, so the last sheet shows any that was ever wrong.
    position, cols = env.position(), env.view.shape[1]
    spot, pitch = round(parameters["spot_mm"] * 100), round(parameters["pitch_mm"] * 100)
    for (r0, c0), (r1, c1) in itertools.combinations([divmod(it["cell"], cols) for it in position["spots"]], 2):
        assert ((r0 - r1) ** 2 + (c0 - c1) ** 2) * pitch**2 >= spot**2
    lines_at = Counter(end for line in position["lines"] for end in line)
    assert all(lines_at[it["cell"]] <= it["feelers"] <= parameters["max_feelers"] for it in position["spots"])
    living = Counter(it["owner"] for it in position["spots"] if it["damage"] < 2)
    assert scores(env) == [living[seat] for seat in range(parameters["players"])]


@quick
@given(parameters(), seeds)
def test_the_reference_agrees_on_any_parameters(parameters, seed):
    assert soak("penicillin", agents=MOSTLY_CAREFUL, seed=seed, games=1, **parameters).steps > 0


@quick
@given(parameters(), seeds)
def test_a_batch_keeps_the_invariants_under_any_parameters(parameters, seed):
    assert soak("penicillin", agents=MOSTLY_CAREFUL, seed=seed, games=20, batch=True, **parameters).games >= 20
