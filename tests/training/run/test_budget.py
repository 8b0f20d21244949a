"""With `overrun: false` a run takes no step past its `steps`, and is finished all the same."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import petri
from petri.core.usage import Usage
from petri_training import Resumable, Settings, checkpoint, resume, summarise
from petri_training.run import loop
from petri_training.run.budget import Strides
from tests.playing import quick
from tests.training.runs import PENICILLIN, ROLLOUT, SHEET, last, metrics, small, train, weights

CONFIG = small()


class Episodic(Resumable):
    """It has a loop of its own, whose iterations vary in length."""

    Settings = Settings
    saved = ("steps",)

    def __init__(self, settings, context):
        self.game, self.steps = context.game, 0

    def iterate(self):
        self.steps += sum(len(it.actions) for it in petri.play_match(self.game, ["random"] * 2, 6, self.steps).games)
        return {}

    def agent(self):
        return "random"


def taken(folder):
    return Usage.total(checkpoint.read(last(folder))[0].usage).steps


@quick
@given(st.integers(1, 10**4), st.integers(1, 100))
def test_equal_iterations_end_at_the_last_that_fits_or_else_the_first_past(steps, stride):
    strides = Strides.of([stride, 2 * stride])
    for overrun, due in ((False, steps // stride), (True, -(-steps // stride))):
        last_start = strides.last_start(CONFIG.model_copy(update={"steps": steps, "overrun": overrun}))
        assert len(range(0, last_start + 1, stride)) == due


@pytest.mark.parametrize(
    "changes",
    [
        {"algorithm": "ppo"},
        {"algorithm": "nfsp", "updates": 1},
        {"algorithm": "sb3"},
        {"algorithm": f"{__name__}:Episodic"},
        {"algorithm": "psro", "oracle_steps": 300, "payoff_games": 4},
        {"algorithm": "psro", "oracle_steps": 10**6, "payoff_games": 10**4},
    ],
    ids=lambda it: " ".join(map(str, it.values())),
)
def test_no_step_passes_them(changes, tmp_path):
    result = loop.train(small(steps=2000, overrun=False, **changes), tmp_path, trust=True, show_progress=False)
    assert 2000 - 3 * ROLLOUT < result.steps == taken(tmp_path) <= 2000
    assert result.finished
    assert metrics(tmp_path)[-1]["score/careful"]
    assert resume(tmp_path, trust=True, show_progress=False).steps == result.steps
    assert summarise([tmp_path])["groups"][0]["runs"][0]["finished"]


def test_a_run_that_is_stopped_before_its_last_iteration_ends_as_any_other(tmp_path):
    def stop(_, steps):
        if steps == 2 * ROLLOUT:
            raise StopIteration

    config = small(steps=4 * ROLLOUT - 1, overrun=False)
    assert not loop.train(config, tmp_path / "a", callbacks=[stop], show_progress=False).finished
    assert resume(tmp_path / "a", show_progress=False).steps == 3 * ROLLOUT
    assert weights(tmp_path / "a") == weights(train(tmp_path / "b", steps=config.steps, overrun=False))


@pytest.mark.parametrize("players", [2, 3])
def test_psros_last_response_is_made_to_fit(players, tmp_path):
    game = PENICILLIN | {"parameters": SHEET | {"players": players}}
    folder = train(tmp_path, **game, algorithm="psro", oracle_steps=10**5, payoff_games=2, steps=6000, overrun=False)
    assert [row["population"] for row in metrics(folder) if row["population"]] == ["2", "3"]
    assert taken(folder) <= 6000


def test_a_rollout_that_cannot_fit_is_refused(tmp_path):
    with pytest.raises(petri.InvalidInputError, match="one rollout takes 128 steps, and the run may take only 100"):
        train(tmp_path, steps=100, overrun=False)


class Wary(Episodic):
    next_steps = 1500


def test_a_report_knows_that_a_run_ended_by_its_algorithms_own_bound(tmp_path):
    config = small(steps=2000, overrun=False, algorithm=f"{__name__}:Wary")
    result = loop.train(config, tmp_path, trust=True, show_progress=False)
    assert result.finished
    assert 500 < result.steps < 1000
    assert summarise([tmp_path])["groups"][0]["runs"][0]["finished"]
