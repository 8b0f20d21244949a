"""A buffer keeps only seeds and actions, and gives back what the collector saw."""

import json

import numpy as np
import pytest

from petri import OutOfOrderError
from petri_training import ReplayBuffer, Reservoir
from petri_training.algorithms.state import flatten, unflatten
from petri_training.rollout.transitions import ENDED
from tests.training.runs import PENICILLIN, SHEET, algorithm

KINDS = {
    "two setups": {"league": {"setups": [{}, {"tiles": 5}]}},
    "three players": PENICILLIN | {"parameters": SHEET | {"players": 3}, "rollout_steps": 40},
}


def row(inputs, index):
    return b"".join(array.tobytes() for array in inputs.take(np.array([index])).arrays().values())


def moves(sample):
    rest = zip(sample.actions, sample.rewards, sample.done, strict=True)
    return [(row(sample.inputs, at), row(sample.next_inputs, at), *more) for at, more in enumerate(rest)]


@pytest.mark.parametrize("kind", KINDS)
def test_samples_are_the_latest_ready_moves_with_the_same_seats_next_position(kind):
    collector, expected = algorithm(**KINDS[kind]).collector, []
    buffer, restored = (ReplayBuffer(collector.behaviour, 100, seed) for seed in (0, 1))
    for _ in range(3):
        buffer.add(rollout := collector.collect())
        for at in rollout.ready:
            done = rollout.successors[at] == ENDED
            later = row(rollout.inputs, at if done else rollout.successors[at])
            expected.append((row(rollout.inputs, at), later, rollout.actions[at], rollout.rewards[at], done))
    arrays = {}
    restored.load_state_dict(unflatten(json.loads(json.dumps(flatten(buffer.state_dict(), "", arrays))), arrays))
    sampled = moves(buffer.sample(1500))
    assert (len(buffer), set(sampled)) == (100, set(expected[-100:]))
    assert moves(restored.sample(1500)) == sampled


def test_a_reservoir_keeps_early_and_late_moves_alike():
    collector = algorithm(league={"self_play": 1}).collector
    reservoir, births = Reservoir(collector.behaviour, 400, 0), {}
    for number in range(20):
        reservoir.add(rollout := collector.collect())
        births = dict.fromkeys(rollout.episodes, number) | births
    assert np.mean([births[episode] < 10 for episode in reservoir._episodes]) == pytest.approx(0.52, abs=0.08)


def test_a_saved_game_that_does_not_replay_never_reaches_compiled_code():
    collector = algorithm().collector
    buffer = ReplayBuffer(collector.behaviour, 100, 0)
    with pytest.raises(OutOfOrderError, match="empty"):
        buffer.sample(1)
    buffer.add(collector.collect())
    state = buffer.state_dict()
    with pytest.raises(ValueError, match="next_steps holds an impossible number"):
        buffer.load_state_dict(state | {"next_steps": state["next_steps"] + 50})
    state["games"][0]["moves"][:] = 0
    with pytest.raises(ValueError, match=r"after its end|does not replay"):
        buffer.load_state_dict(state)


def test_exploration_is_part_of_the_policy_that_a_move_was_drawn_from():
    collector = algorithm(league={"self_play": 1}, rollout_steps=64).collector
    collector.behaviour.temperature, collector.behaviour.epsilon = 0.0, 0.4
    rollout = collector.collect()
    odds, counts = np.exp(rollout.log_policy), rollout.inputs.move_counts
    greedy = np.maximum.reduceat(odds, rollout.inputs.move_starts[:-1])
    assert greedy == pytest.approx(0.6 + 0.4 / counts, abs=1e-6)
    assert (odds[rollout.chosen] == greedy).mean() == pytest.approx(greedy.mean(), abs=0.05)


@pytest.mark.parametrize("n_step", [1, 2, 50])
def test_a_return_follows_the_seat_for_so_many_moves_or_as_far_as_the_rollout_goes(n_step):
    collector, expected = algorithm(**PENICILLIN, league={"self_play": 1}, rollout_steps=30).collector, set()
    buffer = ReplayBuffer(collector.behaviour, 1000, 0, n_step=n_step, gamma=0.5)
    buffer.add(rollout := collector.collect())
    for first in rollout.ready:
        at, paid, discount = first, 0.0, 1.0
        while at != ENDED and at in rollout.ready and discount > 0.5**n_step:
            at, paid, discount = rollout.successors[at], paid + discount * rollout.rewards[at], discount / 2
        later = row(rollout.inputs, first if at == ENDED else at)
        expected.add((row(rollout.inputs, first), later, rollout.actions[first], paid, discount * (at != ENDED)))
    sample = buffer.sample(6000)
    assert {(*move[:-1], it) for move, it in zip(moves(sample), sample.discounts, strict=True)} == expected
    assert {0.0, 0.5} <= set(sample.discounts.tolist())
    assert (0.25 in sample.discounts) == (n_step > 1)
