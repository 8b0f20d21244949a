"""Figures that a separate simulator measured on the presets."""

import copy
import functools
import json
import math

import numpy as np
import pytest

import petri
from petri.testing.playing import legal, over, rewards, started

GAMES = 4000


def first_games(variant, agent):
    """Purple's reward and the length of each slot's first game. Later ones would favour short games."""
    batch = petri.make_batch("fungal", GAMES, seed=0, variant=variant, copy=False)
    batch.reset()
    results, turns, turn = np.zeros(GAMES), np.zeros(GAMES), 0
    while not turns.all():
        step, turn = batch.step(batch.sample(agent)), turn + 1
        ended = (step.terminated | step.truncated) & (turns == 0)
        results[ended], turns[ended] = step.rewards[ended, 0], turn
    return results, turns


def assert_mean(samples, figure, rounding):
    """Within four standard errors of a figure that was itself measured on 20,000 games, and rounded."""
    error = samples.std() * math.sqrt(1 / len(samples) + 1 / 20_000)
    assert samples.mean() == pytest.approx(figure, abs=4 * error + rounding)


@pytest.mark.parametrize(
    ("variant", "agent", "wins", "mean_turns", "rounding"),
    [
        ("standard", "random", 0.245, 130.6, 0.05),
        ("small", "random", 0.502, 109.8, 0.05),
        ("standard", "heuristic", 0.929, 60, 0.5),
        ("small", "heuristic", 0.917, 66, 0.5),
    ],
)
def test_self_play_figures(variant, agent, wins, mean_turns, rounding):
    results, turns = first_games(variant, agent)
    assert_mean(results != 0, wins, 0.0005)
    assert_mean(turns, mean_turns, rounding)


def test_the_engines_own_draws_give_the_exact_figures_of_tiny():
    results, _ = first_games("tiny", "random")
    assert_mean(results > 0, 0.111438, 0)
    assert_mean(results < 0, 0.106112, 0)


def test_uniform_play_on_tiny_exactly():
    env = started("fungal", variant="tiny")

    def over_draws(position, seat):
        """Put back the one card that a seat holds, and give it each card of the pile in turn."""
        cards = sorted(position["draw_pile"] + position["hands"][seat])
        for drawn in cards:
            hands = copy.copy(position["hands"])
            hands[seat] = [drawn]
            yield position | {"hands": hands, "draw_pile": [name for name in cards if name != drawn]}

    def mean_wins(positions):
        return np.mean([wins(json.dumps(position)) for position in positions], axis=0)

    @functools.cache
    def wins(text):
        position, outcomes = json.loads(text), []
        env.reset(seed=0, options={"position": position})
        states = env.states.copy()
        for action in legal(env):
            env.adopt(states.copy())
            env.step(action)
            if over(env):
                outcomes.append(np.equal(rewards(env), 1))
            else:
                outcomes.append(mean_wins(over_draws(env.position(), position["to_move"])))
        return np.mean(outcomes, axis=0)

    start = env.position()
    start |= {"hands": [start["hands"][0], []], "draw_pile": start["draw_pile"] + start["hands"][1]}
    deals = [deal for half in over_draws(start, 0) for deal in over_draws(half, 1)]
    assert len(deals) == 12
    assert mean_wins(deals) == pytest.approx([0.111438, 0.106112], abs=5e-7)
