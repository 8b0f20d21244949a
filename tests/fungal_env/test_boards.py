"""Boards that are drawn for each game: the two sets, and a user's own list."""

import hashlib
import json
import runpy
from pathlib import Path

import numpy as np
import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st

import petri
import petri.adapters.open_spiel
from fungal_env.params import board_set
from petri.evaluation.replay import Replay
from petri.exact.exploitability import exploitability
from petri.testing.playing import MOSTLY_CAREFUL, advance, legal, moves, snapshot, started
from petri.testing.soak import soak
from tests.playing import quick

AREAS = [[[2, 0]], [[0, 2]]]
OPEN, STONE = {"control_areas": AREAS, "tiles": 4}, {"control_areas": AREAS, "tiles": 4, "blocked": [[1, 1]]}


def boards_of(game, seeds):
    states = game.start(seeds)
    return [game.position(states[row : row + 1])["board"] for row in range(len(states))]


@pytest.mark.parametrize(
    ("name", "size", "digest"), [("generated", 1000, "9061584c7f1c8f50"), ("generated-test", 100, "8999952c3def6dec")]
)
def test_the_sets_never_change(name, size, digest):
    text = json.dumps([board.model_dump() for board in board_set(name)])
    assert (len(board_set(name)), hashlib.sha256(text.encode()).hexdigest()[:16]) == (size, digest)


def test_no_two_boards_have_the_same_cells_and_both_sets_have_one_space():
    boards = board_set("generated") + board_set("generated-test")
    assert len({(frozenset(board.blocked), frozenset(board.control)) for board in boards}) == 1100
    train, test = (petri.make_game("fungal", variant=name) for name in ("generated", "generated-test"))
    assert (train.view().space(), train.num_actions) == (test.view().space(), test.num_actions)


def test_the_script_makes_these_boards_and_drops_one_that_cannot_be_won():
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "generate_boards.py"))
    first = next(script["playable"]())
    assert first in board_set("generated") + board_set("generated-test")
    assert not script["is_playable"](first.model_copy(update={"tiles": 3}))


def test_seeds_draw_evenly_among_the_first_boards():
    drawn = boards_of(petri.make_game("fungal", variant="generated", num_boards=3), range(600))
    counts = [drawn.count(board.model_dump(mode="json")) for board in board_set("generated")[:3]]
    assert sum(counts) == 600
    assert min(counts) > 160


@quick
@given(st.integers(0, 2**53))
def test_a_seed_plays_as_it_does_with_only_its_board(seed):
    among = started("fungal", seed, variant="generated")
    alone = started("fungal", seed, variant="generated", boards=[among.position()["board"]])
    for action in moves(among, MOSTLY_CAREFUL):
        assert snapshot(among) == snapshot(alone)
        alone.step(action)


@quick
@given(st.integers(0, 2**53))
def test_both_chairs_see_the_same_board_with_its_blocked_cells_off_it(seed):
    env = started("fungal", seed, variant="generated")
    purple, green = (env.observe(agent)["observation"][..., :5] for agent in env.agents)
    assert (purple == green).all()
    assert np.argwhere(purple[..., 4].T == 0).tolist() == env.position()["board"]["blocked"]


@pytest.mark.parametrize("batch", [False, True])
def test_the_reference_and_the_invariants_hold(batch):
    tally = soak(
        "fungal", agents=MOSTLY_CAREFUL, seed=0, steps=20_000 if batch else 1500, batch=batch, variant="generated"
    )
    assert tally.games > 5


def test_a_batch_draws_a_new_board_for_each_new_game():
    batch = petri.make_batch("fungal", 8, seed=0, variant="generated", max_turns=1)
    batch.reset()
    first = batch.states["board_index"].copy()
    batch.step("careful")
    assert (batch.states["board_index"] == batch.game.start(batch.seeds)["board_index"]).all()
    assert (batch.states["board_index"] != first).any()


def test_a_blocked_cell_cannot_be_covered():
    position = {"tiles": [[], []], "hands": [["spore"], ["pair_e"]], "draw_pile": ["pair_se", "pair_ne"]}
    position |= {"discards": [], "to_move": 0, "turn": 0}
    env = started("fungal", variant="tiny", boards=[OPEN, STONE], position=position | {"board": STONE})
    assert env.action_number("spore at 1,1") not in legal(env)
    assert "#" in env.game.text(env.states)
    with pytest.raises(petri.IllegalActionError, match="would cover a blocked cell"):
        env.step(env.action_number("spore at 1,1"))
    for changes, cause in (
        ({}, "needs the key board"),
        ({"board": STONE | {"tiles": 3}}, "not one of this game's"),
        ({"board": STONE, "tiles": [[[1, 1]], []]}, "on a blocked cell"),
    ):
        with pytest.raises(petri.InvalidInputError, match=cause):
            env.reset(options={"position": position | changes})


def test_a_replay_holds_its_board(tmp_path):
    env = started("fungal", 5, variant="generated")
    Replay(env.game, 5, list(moves(env, MOSTLY_CAREFUL))).save(tmp_path / "game.json")
    assert json.loads((tmp_path / "game.json").read_text())["parameters"]["boards"] == [env.position()["board"]]
    assert Replay.load(tmp_path / "game.json").env().position() == env.position()


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"boards": "generate"}, "did you mean 'generated'"),
        ({"boards": []}, "at least 1"),
        ({"boards": [OPEN], "num_boards": 2}, "there are only 1"),
        ({"boards": [OPEN, OPEN | {"tiles": 5}]}, r"boards\[1\] has 5 tiles"),
        ({"boards": [OPEN | {"blocked": [[0, 1]]}]}, "blocked cells onto blocked cells"),
        ({"boards": [OPEN | {"blocked": [[2, 0], [0, 2]]}]}, "cannot be blocked"),
        ({"boards": [OPEN | {"blocked": [[0, 1], [1, 1], [2, 1]]}]}, "cut the board in two"),
        ({"boards": [OPEN | {"blocked": [[9, 9]]}]}, "not on the board"),
        ({"boards": "generated"}, "not on the board"),
    ],
    ids=str,
)
def test_a_bad_board_is_refused(parameters, cause):
    with pytest.raises(petri.InvalidInputError, match=cause):
        petri.make("fungal", variant="tiny", **parameters)


def test_exploitability_on_several_boards_is_the_mean_of_each():
    def nash_conv(*boards):
        return exploitability(
            petri.make_game("fungal", variant="tiny", max_turns=5, boards=boards), "careful"
        ).nash_conv

    assert nash_conv(OPEN) != pytest.approx(nash_conv(STONE))
    assert nash_conv(OPEN, STONE) == pytest.approx((nash_conv(OPEN) + nash_conv(STONE)) / 2)


def test_open_spiel_draws_the_board_first_and_keeps_it_in_a_resample():
    game = pyspiel.load_game("petri_fungal(variant=generated,num_boards=4,max_turns=6)")
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)
    state = game.new_initial_state()
    assert [odds for _, odds in state.chance_outcomes()] == [0.25] * 4
    while state.is_chance_node():
        state.apply_action(state.chance_outcomes()[-1][0])
    assert state.aec.position()["board"] == board_set("generated")[3].model_dump(mode="json")
    assert state.resample_from_infostate(1, lambda: 0.5).information_state_string(1) == state.information_state_string(
        1
    )


def test_search_plays_on_each_games_own_board():
    assert petri.play_match("fungal", ["mcts:8", "careful"], 20, variant="generated-test").score() > 0.9
    assert "stone" in " ".join(
        it.words for it in advance(started("fungal", variant="generated"), 1).game.artist().legend()
    )
