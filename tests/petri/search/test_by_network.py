"""The searches by rollouts and by whole turns, guided by evaluators whose opinions are known."""

import functools

import numpy as np
import pytest

import petri
from petri.compiled.rng import generators
from petri.core import kernels
from petri.search.network import Imagined
from petri.search.planning import begin_turns, position_keys
from petri.search.rollouts import Rollouts
from petri.search.whole_turns import WholeTurns
from petri.testing.playing import started
from tests.fungal_env.tables import card
from tests.petri.search.test_search import one_from_winning, uniform

FIRST = np.arange(1)


def by_rollouts(env, search):
    evaluate = functools.partial(uniform, env.game)
    (choice,), improved = search.search(
        env.game, env.states, FIRST, generators(0, 1), evaluate(env.states, FIRST), evaluate
    )
    return improved.actions[choice], improved


def test_rollouts_find_a_win_in_one():
    action, improved = by_rollouts(one_from_winning(), Rollouts(256, noise=0, considered=16))
    assert action == card("spore", 0, 4)
    assert np.exp(improved.log_policy).sum() == pytest.approx(1, abs=1e-5)
    assert 0 < improved.values[0] <= 1


def test_rollouts_do_not_see_the_hidden_cards():
    env, seen = started("fungal", variant="small"), []

    def evaluate(states, rows, roots):
        seen.append(states[rows].tobytes())
        return uniform(env.game, states, rows)

    dealt = np.repeat(env.states, 8)
    env.game.kernel(kernels.determinize)(env.game.boards, dealt, np.arange(8), generators(1, 8))
    met = []
    for row in range(8):
        seen.clear()
        roots = uniform(env.game, dealt, [row])
        Rollouts(16).search(env.game, dealt[row : row + 1], FIRST, generators(0, 1), roots, evaluate)
        met.append(b"".join(seen))
    assert len({it.tobytes() for it in dealt}) > 1
    assert len(set(met)) == 1


def by_spots(game, sign, states, rows, roots=None):
    """It values the mover's lead in spots or, with a `sign` of -1, the opposite."""
    living, movers = states["living"][rows, :2].astype(int), states["player"][rows]
    lead = (living[:, 0] - living[:, 1]) * (1 - 2 * movers.astype(int))
    return uniform(game, states, rows)._replace(values=np.tanh(sign * lead / 8).astype(np.float32))


@pytest.mark.parametrize(("samples", "depth"), [(8, 0), (8, 2), (40, 1)])
def test_the_turn_that_is_chosen_is_whole_and_follows_the_values(samples, depth):
    game, every = petri.make_game("penicillin", variant="small", random_setup=True), np.arange(12)
    states = game.start(every.tolist())

    def leads(sign):
        evaluate, after = functools.partial(by_spots, game, sign), states.copy()
        turns = WholeTurns(samples, depth=depth).search(game, states, every, generators(0, 12), evaluate)
        for row, turn in enumerate(turns):
            game.play(after, np.full(turn["length"], row), turn["actions"][: turn["length"]].astype(np.int64))
        assert begin_turns(game, after, every).all()
        running = after["status"] == 0
        assert (after["player"][running] == 1).all()
        if not depth:
            assert turns["value"][running] == pytest.approx(-evaluate(after, every[running]).values)
        return after["living"][:, 0].astype(int) - after["living"][:, 1]

    assert leads(1).mean() > leads(-1).mean() + 0.5


def test_a_playout_is_worth_what_stands_four_turns_later():
    game, every = petri.make_game("penicillin", variant="small", random_setup=True), np.arange(6)
    states, seats = game.start(every.tolist()), every % 2

    def first_move(states, rows, roots=None):
        """It always plays the first legal move, and gives each position a value of its own."""
        output = uniform(game, states, rows)
        log_policy = np.where(np.isin(np.arange(len(output.actions)), output.starts), 0, -1e9)
        return output._replace(log_policy=log_policy, values=position_keys(game, states, rows) % 997 / 997)

    def by_hand(row):
        state, turns = states[row : row + 1].copy(), 0
        while turns < 4:
            game.play(state, FIRST, first_move(state, FIRST).actions[:1])
            turns += begin_turns(game, state, FIRST)[0]
        return first_move(state, FIRST).values[0] * (1 if state["player"][0] == seats[row] else -1)

    expected = [by_hand(row) for row in every]
    assert len(set(expected)) == 6
    imagined = Imagined(game, states, generators(0, 6), every)
    assert WholeTurns(64)._play_on(imagined, every, seats, first_move) == pytest.approx(expected)
