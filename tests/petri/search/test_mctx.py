"""Gumbel search gives the numbers of DeepMind's mctx, on Last Stone with a made-up network."""

import functools
from pathlib import Path

import numpy as np
import pytest

from petri.compiled.rng import generators
from petri.search.gumbel import Gumbel
from petri.search.network import NetworkOutput

pytestmark = pytest.mark.heavy
STONES, MOST, SCALE = 14, 3, 0.1


@pytest.mark.parametrize(("simulations", "considered"), [(2, 2), (7, 3), (24, 3), (40, 2)])
def test_the_improved_policy_and_the_move_are_those_of_mctx(monkeypatch, simulations, considered):
    import jax
    import jax.numpy as jnp
    import mctx

    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "third_game")
    from last_stone.game import LastStone

    random, heaps = np.random.default_rng(simulations), np.arange(2, STONES + 1)
    legal = np.arange(MOST) < np.arange(STONES + 1)[:, None]
    logits, values = np.where(legal, random.normal(size=legal.shape), -1e9), random.uniform(-0.8, 0.8, STONES + 1)
    log_policy = np.array(jax.nn.log_softmax(logits))

    def evaluate(states, rows, roots=None):
        at = states["heap"][rows]
        starts, actions = np.cumsum([0, *legal[at].sum(axis=1)]), np.nonzero(legal[at])[1].copy()
        return NetworkOutput(starts, actions, log_policy[at][legal[at]], values[at].astype(np.float32))

    game, rows = LastStone(stones=STONES), np.arange(len(heaps))
    states = game.start(rows)
    states["heap"] = heaps
    search = Gumbel(simulations, considered, SCALE, noise=0.0).search
    choices, improved = search(game, states, rows, generators(0, len(rows)), evaluate(states, rows), evaluate)

    def step(_, __, action, heap):
        left = jnp.maximum(heap - action - 1, 0)
        reward, discount = 1.0 * ((heap > 0) & (left == 0)), -1.0 * (left > 0)
        prior, value = jnp.asarray(log_policy)[left], jnp.asarray(values)[left]
        return mctx.RecurrentFnOutput(reward=reward, discount=discount, prior_logits=prior, value=value), left

    theirs = mctx.gumbel_muzero_policy(
        (),
        jax.random.key(0),
        mctx.RootFnOutput(prior_logits=log_policy[heaps], value=jnp.asarray(values[heaps]), embedding=jnp.array(heaps)),
        step,
        simulations,
        invalid_actions=jnp.array(~legal[heaps]),
        qtransform=functools.partial(mctx.qtransform_completed_by_mix_value, value_scale=SCALE, rescale_values=False),
        max_num_considered_actions=considered,
        gumbel_scale=0.0,
    )
    assert np.exp(improved.log_policy) == pytest.approx(np.array(theirs.action_weights)[legal[heaps]], abs=1e-4)
    assert choices.tolist() == theirs.action.tolist()
    assert np.abs(np.exp(improved.log_policy) - np.exp(log_policy[heaps][legal[heaps]])).max() > 0.3
