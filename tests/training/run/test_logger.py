"""A loop of one's own in a report."""

import json

import numpy as np
import pytest

import petri
from petri import InvalidInputError, OutOfOrderError
from petri_training import Logger
from tests.commands import command
from tests.players import First
from tests.training.runs import train

TINY = petri.make_game("fungal", variant="tiny")


def logged(folder, seed, lr=0.1):
    with Logger(folder, "$my method$", TINY, seed=seed, settings={"lr": lr}, opponents="careful", games=10) as logger:
        for steps in (0, 100):
            logger.log({"loss": np.float32(seed + 1)}, steps)
            scores = logger.evaluate(First() if seed else "heuristic", steps)
    return scores["score/careful"]


def test_seeds_are_averaged_under_their_own_name_beside_a_run_of_petris(tmp_path):
    scores = [logged(tmp_path / "mine" / f"{seed}", seed) for seed in (0, 1)]
    logged(tmp_path / "mine" / "faster", 0, lr=0.2)
    folders = tmp_path / "mine", train(tmp_path / "ppo")
    groups = json.loads(command("report", *folders, "--json", "--out", tmp_path / "a.svg").out)["groups"]
    assert [(group["variant"], group["label"], len(group["runs"])) for group in groups] == [
        ("tiny", "$my method$ lr=0.1", 2),
        ("tiny", "$my method$ lr=0.2", 1),
        ("tiny", "ppo", 1),
    ]
    assert (groups[0]["final"]["steps"], groups[0]["final"]["mean"]) == (100, pytest.approx(np.mean(scores)))
    assert (
        json.loads(command("report", folders[0], "--metric", "loss", "--json").out)["groups"][0]["final"]["mean"] == 1.5
    )
    assert "$my method$ lr=0.1 (2 seeds)" in (tmp_path / "a.svg").read_text("utf-8")


def test_a_loop_that_fails_is_reported_as_unfinished(tmp_path):
    with pytest.raises(ZeroDivisionError), Logger(tmp_path, "mine", TINY, games=2) as logger:
        logger.evaluate("random", 5)
        logger.log({"loss": 1 / 0}, 6)
    assert "mine (unfinished)" in command("report", tmp_path).out
    with pytest.raises(OutOfOrderError, match="closed"):
        logger.log({}, 7)
    with pytest.raises(InvalidInputError, match="never overwritten"):
        Logger(tmp_path, "mine", TINY)


@pytest.mark.parametrize(
    ("numbers", "steps", "cause"),
    [({"loss": 1}, 4, "steps must be a whole number from 5"), ({"loss": "low"}, 5, "must be one number")],
)
def test_a_bad_row_is_refused_and_loses_nothing(numbers, steps, cause, tmp_path):
    with Logger(tmp_path, "mine", TINY) as logger:
        logger.log({"loss": 2}, 5)
        with pytest.raises(InvalidInputError, match=cause):
            logger.log(numbers, steps)
    assert (tmp_path / "metrics.csv").read_text() == "steps,loss\n5,2\n"
