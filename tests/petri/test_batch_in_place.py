"""With copy=False the batch updates its last outputs. They must equal those that are written whole."""

import pickle

import numpy as np
import pytest

import petri
from petri.core.registry import game_names, make_game
from tests.fungal_env.tables import hexagon
from tests.playing import PRESETS

GAMES = {f"{game} {variant}": (game, {"variant": variant}) for game, variant in PRESETS} | {
    "three who may pass": ("penicillin", {"variant": "small", "players": 3, "allow_pass": True}),
    "eight at random": ("penicillin", {"players": 8, "starting_spots": 3, "random_setup": True}),
    "36 cells": ("penicillin", {"paper_mm": (70, 70), "starting_spots": 3, "allow_pass": True}),
    "64 cells": ("penicillin", {"paper_mm": (90, 90), "starting_spots": 3, "random_setup": True}),
    "hexagon": ("fungal", hexagon(2) | {"variant": "small", "max_turns": 12}),
}
CASES = [(name, view) for name, (game, options) in GAMES.items() for view in make_game(game, **options).views]


def assert_same(updated, whole):
    for name in whole._fields:
        assert np.array_equal(getattr(updated, name), getattr(whole, name)), name


@pytest.mark.parametrize(("name", "view"), CASES)
def test_updated_outputs_equal_whole_ones(name, view):
    """Games 0 and 1 are played uniformly, 2 and 3 carefully, 4 and 5 by the heuristic; 6 and 7 are often forfeited."""
    game, options = GAMES[name]
    updated, whole = (
        petri.make_batch(game, 8, seed=0, copy=copy, observation=view, illegal_action="lose", **options)
        for copy in (False, True)
    )
    step, generator = whole.reset(), np.random.default_rng(0)
    assert_same(updated.reset(), step)
    endings, forfeits, count = np.zeros(8, int), 0, 0
    while count < 250 or endings.min() < 1:
        count += 1
        actions = whole.sample("careful")
        actions[:2], actions[4:6] = whole.sample("random")[:2], whole.sample("heuristic")[4:6]
        actions[6:] = np.where(generator.random(2) < 0.03, step.action_mask[6:].argmin(axis=1), actions[6:])
        step = whole.step(actions)
        assert_same(updated.step(actions), step)
        endings, forfeits = endings + (step.terminated | step.truncated), forfeits + step.illegal.sum()
        if count == 30:
            step = whole.reset()
            assert_same(updated.reset(), step)
        if count % 100 == 0:
            updated = pickle.loads(pickle.dumps(updated))
    assert forfeits > 0


@pytest.mark.parametrize("game", game_names())
def test_a_refused_step_leaves_the_outputs_fit_to_update(game):
    updated, whole = (petri.make_batch(game, 4, seed=0, copy=copy, variant="small") for copy in (False, True))
    shown, step = updated.reset(), whole.reset()
    for _ in range(20):
        actions = whole.sample("careful")
        with pytest.raises(petri.IllegalActionError):
            updated.step([*actions[:3], step.action_mask[3].argmin()])
        assert_same(shown, step)
        shown, step = updated.step(actions), whole.step(actions)


@pytest.mark.parametrize("game", game_names())
def test_only_reused_outputs_are_read_only(game):
    for copy in (True, False):
        batch = petri.make_batch(game, 2, seed=0, copy=copy)
        for step in (batch.reset(), batch.step(batch.sample())):
            assert step.observation.flags.writeable == step.action_mask.flags.writeable == copy


@pytest.mark.parametrize("game", game_names())
@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_a_tensor_made_once_follows_every_step(game):
    torch = pytest.importorskip("torch")
    updated, whole = (petri.make_batch(game, 4, seed=0, copy=copy) for copy in (False, True))
    tensors = [torch.from_numpy(array) for array in updated.reset()[:2]]
    whole.reset()
    for _ in range(5):
        actions = whole.sample("careful")
        updated.step(torch.from_numpy(actions))
        for tensor, array in zip(tensors, whole.step(actions), strict=False):
            assert torch.equal(tensor, torch.from_numpy(array))
