import numpy as np
import pytest
import torch

from petri import PetriError
from petri.agents.base import Agent
from petri_training.rollout.opponents import SELF
from tests.training.runs import algorithm


def shares(league):
    drawn = league.draw(20_000, np.random.default_rng(0))
    return {opponent: (drawn == opponent).mean() for opponent in np.unique(drawn).tolist()}


@pytest.mark.parametrize("focus", [0, 1])
def test_it_leans_toward_opponents_that_the_learner_loses_to(focus):
    league = algorithm(
        league={"opponents": ["careful", "heuristic"], "self_play": 0.2, "focus": focus}
    ).collector.opponents
    even = pytest.approx({SELF: 0.2, 0: 0.4, 1: 0.4}, abs=0.02)
    assert shares(league) == even
    league.record(np.tile([0, 1, SELF], 300), np.tile([1, -1, 1], 300))
    after = shares(league)
    assert (after[1] > 3 * after[0] > 0) if focus else (after == even)
    assert after[SELF] == pytest.approx(0.2, abs=0.02)


def test_a_snapshot_is_frozen_and_replaces_the_one_most_surely_beaten():
    ppo = algorithm(league={"opponents": [], "past": 2})
    league, weight = ppo.collector.opponents, next(ppo.policy.parameters())
    for mark, present in enumerate([{SELF}, {SELF, 0}, {SELF, 0, 1}]):
        assert set(shares(league)) == present
        league.record(np.array([0, 1]), np.array([-1, 1]))
        torch.nn.init.constant_(weight, mark)
        league.snapshot()
    assert [next(league.agents[number].policy.parameters()).mean().item() for number in league.places] == [0, 2]


def test_a_snapshot_that_is_replaced_plays_its_games_to_their_end():
    league = {"self_play": 0, "opponents": [], "past": 1, "snapshot_every": 1}
    collector, met = algorithm(league=league, rollout_steps=1).collector, {}
    matchmaking, pool = collector.batches[0].matchmaking, collector.opponents
    for _ in range(30):
        before = matchmaking.opponents.copy()
        collector.collect()
        for episode, number in zip(matchmaking.episodes, before.tolist(), strict=True):
            assert met.setdefault(episode, pool.agents.get(number)) is pool.agents.get(number)
        assert pool.agents.keys() <= {*before.tolist(), *pool.places}
    assert len(set(met.values())) > 5


def test_against_one_fixed_opponent_it_learns_from_its_own_seat_and_keeps_score():
    collector = algorithm(league={"self_play": 0, "opponents": ["mcts:30"], "past": 0}, rollout_steps=64).collector
    rollout = collector.collect()
    assert set(collector.batches[0].matchmaking.opponents.tolist()) == {0}
    assert set(rollout.inputs.seats.tolist()) == {0, 1}
    assert 0.4 < len(rollout) / (16 * 64) < 0.6
    assert collector.opponents.scores[0] < 0.45


class Faulty(Agent):
    def __init__(self, answer):
        super().__init__("faulty", 0)
        self.answer = answer

    def choose(self, game, states, which, rngs):
        masks = game.observe(game.view(), states, which)[1]
        return self.answer(masks.argmax(1), masks.argmin(1))


@pytest.mark.parametrize("name", ["ppo", "sb3"])
@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda legal, _: legal + 0.5, "must be integers .* not float64"),
        (lambda legal, _: legal[0], r"not int64 of shape \(\)"),
        (lambda legal, _: legal[:, None], r"not int64 of shape \(\d+, 1\)"),
        (lambda legal, _: legal > 0, "not bool"),
        (lambda legal, _: [legal, 0], "must be integers"),
        (lambda *_: None, "not object"),
        (lambda legal, _: legal + 10**9, "out of range"),
        (lambda _, illegal: illegal, "cannot play"),
    ],
)
def test_an_opponents_faulty_moves_are_refused_by_its_name(name, answer, cause):
    learning = algorithm(algorithm=name, league={"self_play": 0, "past": 0})
    getattr(learning, "collector", learning).opponents.agents[0] = Faulty(answer)
    with pytest.raises(PetriError, match=f"^faulty: .*{cause}"):
        learning.iterate()
