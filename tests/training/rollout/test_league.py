import numpy as np
import pytest
import torch

from petri import PetriError
from petri.agents.base import Agent
from petri_training.algorithms.sb3 import Sb3Trainer
from petri_training.algorithms.trainer import Trainer
from petri_training.rollout.league import SELF
from tests.training.runs import small


def shares(league):
    drawn = league.draw(20_000, np.random.default_rng(0))
    return {opponent: (drawn == opponent).mean() for opponent in np.unique(drawn).tolist()}


@pytest.mark.parametrize("focus", [0, 1])
def test_it_leans_toward_opponents_that_the_learner_loses_to(focus):
    league = Trainer(small(league={"opponents": ["careful", "heuristic"], "self_play": 0.2, "focus": focus})).league
    even = pytest.approx({SELF: 0.2, 0: 0.4, 1: 0.4}, abs=0.02)
    assert shares(league) == even
    league.record(np.tile([0, 1, SELF], 300), np.tile([1, -1, 1], 300))
    after = shares(league)
    assert (after[1] > 3 * after[0] > 0) if focus else (after == even)
    assert after[SELF] == pytest.approx(0.2, abs=0.02)


def test_a_snapshot_is_frozen_and_replaces_the_one_most_surely_beaten():
    trainer = Trainer(small(league={"opponents": [], "past": 2}))
    league, weight = trainer.league, next(trainer.policy.parameters())
    for mark, present in enumerate([{SELF}, {SELF, 0}, {SELF, 0, 1}]):
        assert set(shares(league)) == present
        league.record(np.array([0, 1]), np.array([-1, 1]))
        torch.nn.init.constant_(weight, mark)
        league.snapshot(trainer.policy)
    assert [next(past.parameters()).mean().item() for past in league.past] == [0, 2]


def test_against_one_fixed_opponent_it_learns_from_its_own_seat_and_keeps_score():
    trainer = Trainer(small(league={"self_play": 0, "opponents": ["mcts:30"], "past": 0}, rollout_steps=64))
    table = trainer.tables[0]
    rollout, _ = table.play(None)
    assert set(table.opponents.tolist()) == {0}
    assert set(rollout.inputs.seats.tolist()) == {0, 1}
    assert 0.4 < len(rollout) / (16 * 64) < 0.6
    assert trainer.league.scores[0] < 0.45


class Faulty(Agent):
    def __init__(self, answer):
        super().__init__("faulty", 0)
        self.answer = answer

    def choose(self, game, states, which, rngs):
        masks = game.observe(game.view(), states, which)[1]
        return self.answer(masks.argmax(1), masks.argmin(1))


@pytest.mark.parametrize(("algorithm", "trainer"), [("ppo", Trainer), ("sb3", Sb3Trainer)])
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
def test_an_opponents_faulty_moves_are_refused_by_its_name(algorithm, trainer, answer, cause):
    learning = trainer(small(algorithm=algorithm, league={"self_play": 0, "past": 0}))
    learning.league.fixed[0] = Faulty(answer)
    with pytest.raises(PetriError, match=f"^faulty: .*{cause}"):
        learning.iterate()
