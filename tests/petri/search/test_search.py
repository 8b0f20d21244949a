"""Both searches, on positions whose answer is known."""

import functools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import petri
from petri.compiled.rng import generators
from petri.core.registry import game_names, make_game
from petri.core.rewards import shaped_return
from petri.core.rules import RUNNING
from petri.evaluation.match import play_match
from petri.search.gumbel import Gumbel, _schedules
from petri.search.network import NetworkOutput
from petri.testing.playing import advance, legal, moves, started
from tests.fungal_env.tables import card, table
from tests.playing import quick


def uniform(game, states, rows, roots=None):
    """An evaluator that knows nothing."""
    actions = [game.legal_actions(states, row) for row in rows]
    counts = np.array([len(each) for each in actions])
    log_policy = np.repeat(-np.log(counts), counts).astype(np.float32)
    return NetworkOutput(np.cumsum([0, *counts]), np.concatenate(actions), log_policy, np.zeros(len(rows), np.float32))


class Searcher(petri.Agent):
    """Gumbel search over `uniform`."""

    thread_safe = True

    def __init__(self, simulations, **options):
        super().__init__("gumbel", 0)
        self.gumbel = Gumbel(simulations, **options)

    def search(self, game, states, which, rngs):
        evaluate = functools.partial(uniform, game)
        return self.gumbel.search(game, states, which, rngs, evaluate(states, which), evaluate)

    def choose(self, game, states, which, rngs):
        choices, improved = self.search(game, states, which, rngs)
        return improved.actions[improved.starts[:-1] + choices]


def searcher(kind, simulations):
    return petri.load_agent(f"mcts:{simulations}", 0) if kind == "mcts" else Searcher(simulations, considered=16)


both_searches = pytest.mark.parametrize("kind", ["mcts", "gumbel"])


def one_from_winning():
    """Purple lacks only the control cell (0, 4)."""
    return table([(1, 0), (2, 0), (3, 0), (4, 0), (3, 1), (2, 2), (1, 3)], hands=(["spore"], ["spore"]), hand_size=1)


@both_searches
def test_it_finds_a_win_in_one(kind):
    env = one_from_winning()
    assert 8 < len(legal(env)) <= 16
    assert searcher(kind, 64).act(env) == card("spore", 0, 4)


class TooLargeError(Exception):
    pass


def bounds(game, states, seat, budget):
    """For each action, the least and the most that a seat can end with, if it plays its best afterwards."""
    found = {}
    for action in game.legal_actions(states).tolist():
        if next(budget, None) is None:
            raise TooLargeError
        after = states.copy()
        game.play(after, np.array([0]), np.array([action]))
        if after["status"][0] != RUNNING:
            found[action] = (game.results(after)[0][0, seat],) * 2
        else:
            lows, highs = zip(*bounds(game, after, seat, budget).values(), strict=True)
            found[action] = (max if after["player"][0] == seat else min)(lows), max(highs)
    return found


@functools.cache
def endgames():
    """Three-player endings, solved by brute force, in which some actions are sure mistakes."""
    env, found = started("penicillin", players=3, paper_mm=(90, 80), starting_spots=3, max_feelers=2), []
    for seed in range(60):
        env.reset(seed=seed)
        for states in [env.states.copy() for _ in moves(env, ("random",), seed)][::-1]:
            try:
                worth = bounds(env.game, states, states["player"][0], iter(range(60)))
            except TooLargeError:
                break
            if mistakes := {action for action, (_, high) in worth.items() if high < max(worth.values())[0]}:
                found.append((states, mistakes))
    return env.game, np.concatenate([states for states, _ in found]), [mistakes for _, mistakes in found]


@both_searches
def test_it_plays_for_its_own_seat_among_three_and_through_repeated_turns(kind):
    game, states, mistakes = endgames()
    every = np.arange(len(states))
    after = states.copy()
    game.play(after, every, np.array([min(each) for each in mistakes]))
    moves_again = (after["player"] == states["player"]) & (after["status"] == RUNNING)
    assert set(states["player"][moves_again].tolist()) == {0, 1, 2}

    chosen = searcher(kind, 1000 if kind == "mcts" else 100).choose(game, states, every, generators(0, len(states)))
    assert [index for index in every if chosen[index] in mistakes[index]] == []


@both_searches
@pytest.mark.parametrize("game", game_names())
def test_it_changes_no_game_and_a_move_depends_on_no_other_game(kind, game):
    batch, agent = petri.make_batch(game, 9, seed=0, variant="small"), searcher(kind, 12)
    batch.reset()
    for _ in range(20):
        step = batch.step(batch.sample("careful"))
    states, every, before = batch.states, np.arange(9), batch.states.tobytes()
    chosen = [agent.choose_on_threads(batch.game, states, every, generators(0, 9), n).tolist() for n in (1, 2, 4)]
    assert chosen[0] == chosen[1] == chosen[2]
    assert agent.choose(batch.game, states, np.array([7, 2]), generators(0, 9)).tolist() == [chosen[0][7], chosen[0][2]]
    assert step.action_mask[every, chosen[0]].all()
    assert states.tobytes() == before


def test_gumbels_policy_sums_to_one_in_every_position():
    for game in game_names():
        envs = [advance(started(game, variant="small"), steps) for steps in (0, 3, 9)]
        states = np.concatenate([env.states for env in envs]).view(envs[0].game.state_dtype)
        _, improved = Searcher(16, margin=(0.5, 8.0)).search(envs[0].game, states, np.arange(3), generators(0, 3))
        assert np.add.reduceat(np.exp(improved.log_policy), improved.starts[:-1]) == pytest.approx([1] * 3, abs=1e-5)


def test_gumbel_moves_its_policy_and_value_toward_a_win():
    env = one_from_winning()
    _, improved = Searcher(32, considered=16).search(env.game, env.states, np.array([0]), generators(0, 1))
    policy = dict(zip(improved.actions.tolist(), np.exp(improved.log_policy), strict=True))
    assert policy[card("spore", 0, 4)] > 0.9
    assert sum(policy.values()) == pytest.approx(1, abs=1e-5)
    assert 0 < improved.values[0] <= 1


@pytest.mark.parametrize("players", [2, 3, 4, 8])
@given(st.integers(0, 60), st.integers(1, 40), st.integers(0, 2**32 - 1))
@quick
def test_gumbel_prefers_no_move_if_none_changes_any_sides_value(players, steps, simulations, seed):
    """Some moves end the turn, and the next mover's value says little of the root's."""
    env = advance(started("penicillin", players=players), steps)
    worth = np.random.default_rng(seed).uniform(-0.5, 0.5, players).astype(np.float32)
    worth[-1] = -worth[:-1].sum()

    def evaluate(states, rows, roots=None):
        return uniform(env.game, states, rows)._replace(values=worth[states["player"][rows]])

    which = np.arange(1)
    prior = evaluate(env.states, which)
    _, improved = Gumbel(simulations, 2).search(env.game, env.states, which, generators(seed, 1), prior, evaluate)
    assert improved.values == pytest.approx(prior.values, abs=1e-5)
    assert improved.log_policy == pytest.approx(prior.log_policy, abs=1e-3)


def test_gumbel_beats_the_evaluator_that_guides_it():
    match = play_match(make_game("fungal", variant="tiny"), [Searcher(16), petri.load_agent("random")], 200)
    assert match.summary()["agents"][0]["interval"][0] > 0.5


def test_halving_gives_each_phase_an_equal_share():
    assert _schedules(24, 8)[:, 8].tolist() == [0] * 8 + [1] * 4 + [2] * 4 + [3, 3, 4, 4, 5, 5, 6, 6]
    assert _schedules(24, 8)[:, 16].tolist() == _schedules(24, 8)[:, 8].tolist()
    assert _schedules(5, 8)[:, 2].tolist() == [0, 0, 1, 1, 2]


@given(st.integers(1, 200), st.integers(2, 16), st.integers(2, 16))
@quick
def test_halving_always_asks_for_an_edge_that_exists(simulations, considered, edges):
    with_visits = Counter({0: min(edges, considered)})
    for visits in _schedules(simulations, considered)[:, edges].tolist():
        assert with_visits[visits] > 0
        with_visits.update({visits: -1, visits + 1: 1})


def blended(scores, weight, terminated=True):
    scores, values = np.array(scores), np.full(len(scores), np.nan)
    rewards = np.sign(scores[:, None] - scores).sum(axis=1) / (len(scores) - 1)
    shaped_return(rewards, scores, terminated, (weight, 8.0), values)
    return values


def test_the_margin_is_blended_with_the_reward():
    assert blended([12, 4], 0.25) == pytest.approx([0.75 + 0.25 * np.tanh(1), -0.75 - 0.25 * np.tanh(1)])


@given(st.lists(st.integers(0, 140), min_size=2, max_size=8), st.floats(0, 1))
@quick
def test_the_blend_sums_to_zero_and_truncation_is_worth_nothing(scores, weight):
    assert blended(scores, weight).sum() == pytest.approx(0, abs=1e-9)
    assert np.abs(blended(scores, weight)).max() <= 1 + 1e-9
    assert not blended(scores, weight, terminated=False).any()


@pytest.mark.parametrize("name", ["mcts:0", "mcts:", "mcts:1.5", "mcts:-3", "mcts:100001", "mcts:²"])
def test_a_senseless_number_of_simulations_is_refused(name):
    with pytest.raises(petri.InvalidInputError, match="whole number from 1"):
        petri.load_agent(name)
