"""However threads take turns at claiming, each game goes to exactly one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import petri
from petri.compiled.jit import bind, jit
from petri.compiled.shares import claim, new_shares


@jit
def claimed(shares, thread):
    games = claim(shares, thread)
    return games.start, games.stop


@given(st.integers(1, 700), st.integers(1, 5), st.integers(0, 200), st.lists(st.integers(0, 4), max_size=60))
@settings(derandomize=True, deadline=None)
def test_every_game_is_claimed_once(count, threads, reserve, turns):
    shares, games = new_shares(count, threads, reserve), []
    for turn in turns:
        games += range(*bind(claimed)(shares, turn % threads))
    while rest := range(*bind(claimed)(shares, 0)):
        games += rest
    assert sorted(games) == list(range(count))


@pytest.mark.parametrize("offender", [0, 100, 511])
def test_a_refusal_in_any_threads_share_moves_no_game(offender):
    batch = petri.make_batch("fungal", 512, seed=0, threads=4, copy=False)
    step = batch.reset()
    actions, before, masks = batch.sample("careful"), batch.states.copy(), step.action_mask.copy()
    actions[offender] = masks[offender].argmin()
    with pytest.raises(petri.IllegalActionError, match=f"game {offender}:"):
        batch.step(actions)
    assert np.array_equal(batch.states, before)
    assert np.array_equal(step.action_mask, masks)
