import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from petri_training import Transitions, gae
from petri_training.rollout.transitions import ENDED, PENDING, Trajectories
from tests.playing import quick
from tests.training.runs import PENICILLIN, SHEET, algorithm


def estimated(trajectories, values, gamma, gae_lambda):
    return gae(trajectories.chained(Transitions(None, None, None, values, *[None] * 4)), gamma, gae_lambda)


def advantages(players, steps, gamma=0.5, gae_lambda=0.5):
    """One table. A step is (seat, its value, every seat's reward if it ends the game, else None)."""
    trajectories = Trajectories(1, players, len(steps))
    for seat, _, paid in steps:
        trajectories.add(np.array([0]), np.array([seat]))
        trajectories.pay(np.array([paid or [0] * players], np.float32), np.array([paid is not None]))
    return estimated(trajectories, np.array([value for _, value, _ in steps], np.float32), gamma, gae_lambda).tolist()


def test_a_seat_that_moves_three_times_running():
    steps = [(1, 0.4, None), (0, 0.2, None), (0, 0.4, None), (0, 0.6, (1, -1))]
    # Seat 0's errors are 0.5 * 0.4 - 0.2 = 0, 0.5 * 0.6 - 0.4 = -0.1 and 1 - 0.6. Each adds a quarter of the next.
    assert advantages(2, steps) == pytest.approx([-1.4, 0, 0, 0.4], abs=1e-6)
    assert advantages(2, steps, 1, 1) == pytest.approx([-1.4, 0.8, 0.6, 0.4])
    assert advantages(2, steps, 1, 0) == pytest.approx([-1.4, 0.2, 0.2, 0.4])


def test_another_seat_ends_the_game():
    steps = [(0, 0.1, None), (1, 0.2, None), (0, 0.6, None), (1, 0.8, (-1, 1))]
    assert advantages(2, steps) == pytest.approx([0.2 - 1.6 / 4, 0.2 + 0.2 / 4, -1.6, 0.2])


def test_three_players():
    steps = [(0, 0.2, None), (1, 0.3, None), (2, -0.4, None), (0, 0.8, (0, -1, 1))]
    assert advantages(3, steps) == pytest.approx([0.2 - 0.8 / 4, -1.3, 1.4, -0.8])


def test_nothing_flows_back_from_the_next_game_and_an_open_move_only_lends_its_value():
    steps = [(0, 0.5, None), (1, 0.25, (0, 0)), (0, 0.1, None), (1, 0.9, None), (0, 0.8, None)]
    assert advantages(2, steps) == pytest.approx([-0.5, -0.25, 0.3, 0, 0])


@given(st.integers(2, 8), st.integers(0, 2**32), st.floats(0, 1), st.floats(0, 1))
@settings(quick, max_examples=60)
def test_it_equals_each_seats_own_sum_of_errors(players, seed, gamma, gae_lambda):
    generator, steps, games = np.random.default_rng(seed), 20, 3
    seats, values = generator.integers(players, size=(steps, games)), generator.normal(size=(steps, games))
    paid, ended = generator.normal(size=(steps, games, players)), generator.random((steps, games)) < 0.15
    learns = generator.random((steps, games)) < 0.8
    trajectories = Trajectories(games, players, steps * games)
    for step in range(steps):
        trajectories.add(np.flatnonzero(learns[step]), seats[step, learns[step]])
        trajectories.pay(paid[step], ended[step])

    def errors(first, game):
        seat, value, reward = seats[first, game], values[first, game], 0.0
        for step in range(first, steps):
            if step > first and learns[step, game] and seats[step, game] == seat:
                yield reward + gamma * values[step, game] - value
                value, reward = values[step, game], 0.0
            reward += paid[step, game, seat]
            if ended[step, game]:
                yield reward - value
                return

    expected = [sum((gamma * gae_lambda) ** k * e for k, e in enumerate(errors(*at))) for at in np.argwhere(learns)]
    assert estimated(trajectories, values[learns].astype(np.float32), gamma, gae_lambda) == pytest.approx(
        expected, abs=1e-4
    )


def test_a_pending_move_keeps_what_it_has_been_paid():
    trajectories, one = Trajectories(1, 2, 2), np.zeros(1, int)
    trajectories.add(one, one, paid=0.25)
    trajectories.pay(np.array([[0.5, -0.5]]), np.array([True]))
    assert estimated(trajectories, np.zeros(1), 1, 1) == [0.75]


def test_a_successor_that_is_no_row_is_refused():
    with pytest.raises(ValueError, match="among its rows"):
        gae(Transitions(None, None, None, np.zeros(1), np.zeros(1), np.array([5]), None, None), 1, 1)


def learnt(rollouts, **changes):
    """What a collector hands over to be learnt from, as (seat, value, return), with the network left as it is."""
    ppo, rows = algorithm(league={"self_play": 1}, **changes), []
    for _ in range(rollouts):
        rollout = ppo.collector.collect()
        returns, ready = rollout.values + gae(rollout, ppo.settings.gamma, ppo.settings.gae_lambda), rollout.ready
        rows += zip(rollout.inputs.seats[ready], rollout.values[ready], returns[ready], strict=True)
    return np.array(rows), ppo.collector.batches[0]


def test_rows_of_several_setups_lead_to_their_own_seats_next_move():
    rollout = algorithm(league={"setups": [{}, {"tiles": 5}]}).collector.collect()
    assert {episode.setup for episode in rollout.episodes} == {0, 1}
    assert {ENDED, PENDING} < set(rollout.successors)
    for row, later in enumerate(rollout.successors):
        episode, step = rollout.episodes[row], rollout.steps[row]
        assert episode.actions[step] == rollout.actions[row]
        assert later < 0 or (rollout.episodes[later], rollout.steps[later]) == (episode, step + 2)


@pytest.mark.parametrize("game", [{}, PENICILLIN | {"parameters": SHEET | {"players": 3}}], ids=["fungal", "three"])
def test_a_move_at_the_end_of_a_rollout_is_learnt_once_in_the_next(game):
    """With λ = 0 a return looks only to the seat's next move, so it cannot matter where a rollout is cut."""
    whole, table = learnt(1, rollout_steps=60, num_envs=16, gae_lambda=0, **game)
    cut, _ = learnt(20, rollout_steps=3, num_envs=16, gae_lambda=0, **game)
    assert len(cut) == len(whole) == 60 * 16 - len(table.pending)
    assert np.abs(whole[:, 2]).max() > 0.2, "some game must have been won"
    assert np.array(sorted(cut.tolist())) == pytest.approx(np.array(sorted(whole.tolist())), abs=1e-6)


def test_a_truncated_game_is_worth_nothing_whatever_the_scores():
    rows, _ = learnt(2, parameters={"max_turns": 2}, gamma=1, value={"margin_weight": 1})
    assert len(rows) == 2 * 16 * 8
    assert rows[:, 1].all()
    assert not rows[:, 2].any()
