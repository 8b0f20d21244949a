"""The features of the environments and the batch: ragged, padded, by version, and where there are none."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import petri
from fungal_env.game import Fungal
from petri.core.feature_arrays import feature_arrays, feature_versions
from petri.core.features import Columns, Features, group, numbered
from petri.core.registry import game_names
from petri.parallel import Parallel
from petri.testing.playing import advance, features_seen, legal, moves, started
from petri_training.config import Network
from petri_training.networks.encoder import Encoder
from tests.playing import quick

every_game = pytest.mark.parametrize("game", game_names())
RAGGED = ("summary", "pieces", "piece_game", "edge_index", "moves", "move_game", "targets", "actions")


def arrays(features):
    return {name: value for name, value in vars(features).items() if isinstance(value, np.ndarray)}


def same(one, other):
    return all(np.array_equal(array, getattr(other, name)) for name, array in arrays(one).items())


@pytest.fixture(scope="module", params=game_names())
def history(request):
    """A game, and each of its states from the first to the one in which it is over."""
    env = started(request.param)
    states = [env.states.copy() for _ in moves(env, ("heuristic", "careful"))]
    return env.game, np.concatenate([*states, env.states], dtype=env.game.state_dtype)


@quick
@given(st.data())
def test_any_choice_of_games_has_each_ones_own_rows_ragged_and_padded(history, data):
    game, states = history
    last = len(states) - 1
    which = data.draw(st.lists(st.integers(0, last) | st.sampled_from([0, last]), max_size=6))
    ragged = feature_arrays(game, states, which)
    padded = ragged.padded()
    assert len(ragged.summary) == len(padded.summary) == len(which)
    for row, index in enumerate(which):
        alone = feature_arrays(game, states, [index])
        pieces, moves = ragged.piece_game == row, ragged.move_game == row
        first = (ragged.piece_game < row).sum()
        assert np.array_equal(ragged.edge_index[:, pieces[ragged.edge_index[0]]], alone.edge_index + first)
        assert np.array_equal(ragged.targets[moves], np.where(alone.targets < 0, -1, alone.targets + first))
        assert np.array_equal(np.argwhere(padded.adjacency[row]), np.unique(alone.edge_index.T, axis=0))
        for name, rows, mask, padding in [
            ("pieces", pieces, padded.piece_mask[row], 0),
            ("moves", moves, padded.move_mask[row], 0),
            ("actions", moves, padded.move_mask[row], -1),
        ]:
            assert np.array_equal(getattr(ragged, name)[rows], getattr(alone, name))
            assert np.array_equal(np.flatnonzero(mask), range(rows.sum()))
            assert np.array_equal(getattr(padded, name)[row][mask], getattr(alone, name))
            assert (getattr(padded, name)[row][~mask] == padding).all()
        assert padded.targets[row].tolist() == [*alone.targets, *[-1] * (padded.targets.shape[1] - moves.sum())]
        assert ragged.summary[row].tolist() == padded.summary[row].tolist() == alone.summary[0].tolist()


def test_they_are_what_the_pointer_network_reads(history):
    game, states = history
    which = np.arange(len(states) - 1)
    features, inputs = feature_arrays(game, states, which), Encoder(game, Network())(states, which)
    for name in ("summary", "pieces", "moves", "actions"):
        assert np.array_equal(getattr(features, name), getattr(inputs, name))
    assert (inputs.links.dtype, inputs.targets.dtype) == (np.int16, np.int16)


def test_the_types_are_those_of_the_docs(history):
    ragged = feature_arrays(*history, [0, 20])
    assert tuple(arrays(ragged)) == RAGGED
    for name, array in [*arrays(ragged).items(), *arrays(ragged.padded()).items()]:
        flags = name.endswith("mask") or name == "adjacency"
        assert array.dtype == (np.float32 if name in Columns._fields else np.bool_ if flags else np.int64), name


@every_game
def test_the_batch_and_both_environments_agree(game):
    batch = petri.make_batch(game, 3, seed=0, variant="small", copy=False)
    step, parallel = batch.reset(), Parallel(game, variant="small")
    for _ in range(40):
        step = batch.step(batch.sample("careful"))
    features = batch.features()
    mask = np.zeros_like(step.action_mask)
    mask[features.move_game, features.actions] = 1
    assert np.array_equal(mask, step.action_mask)
    for index in range(3):
        parallel.reset(options={"position": batch.position(index)})
        assert same(parallel.features(), started(game, position=batch.position(index), variant="small").features())
        assert np.array_equal(parallel.features().moves, features.moves[features.move_game == index])


@every_game
def test_the_arrays_are_the_callers_to_keep_and_asking_changes_nothing(game):
    env = advance(started(game), 20)
    before, features = env.states.tobytes(), env.features()
    kept = copy.deepcopy(features)
    assert env.states.tobytes() == before
    for array in arrays(features.padded()).values():
        array[...] = 1
    env.step(min(legal(env)))
    env.features()
    assert same(kept, features)
    assert same(pickle.loads(pickle.dumps(features)), features)


def test_a_game_that_is_over_has_no_rows():
    forfeited, truncated = advance(started("penicillin", illegal_action="lose"), 20), started("fungal", max_turns=2)
    forfeited.step(min(set(range(100)) - legal(forfeited)))
    for env in (forfeited, advance(truncated, 2), advance(started("penicillin", variant="small"), 10**6)):
        features, columns = env.features(), env.game.features.columns
        assert features.summary.tolist() == [[0] * len(columns.summary)]
        assert (features.pieces.shape, features.moves.shape) == ((0, len(columns.pieces)), (0, len(columns.moves)))
        assert features.padded(pieces=2, moves=3).actions.tolist() == [[-1] * 3]


def test_padding_takes_a_size_and_never_drops_a_row():
    features = advance(started("penicillin"), 12).features()
    padded = features.padded(pieces=20, moves=14)
    assert (padded.adjacency.shape, padded.moves.shape[:2], padded.piece_mask.sum()) == ((1, 20, 20), (1, 14), 12)
    for sizes, cause in [
        ({"pieces": 11}, "has 12 pieces"),
        ({"moves": 11}, "has 12 moves"),
        ({"moves": 6.5}, "moves must be a whole number"),
        ({"pieces": 10**6}, "the limit is 8 GB"),
    ]:
        with pytest.raises(petri.InvalidInputError, match=cause):
            features.padded(**sizes)


@every_game
def test_there_are_none_before_reset(game):
    for thing in (petri.make(game), Parallel(game), petri.make_batch(game, 2)):
        with pytest.raises(petri.OutOfOrderError, match=r"call reset\(\)"):
            thing.features()


def test_a_game_without_features_says_so():
    game = Fungal()
    game.features = None
    assert feature_versions(game) == {}
    with pytest.raises(petri.InvalidInputError, match="fungal has no features"):
        started(game).features()


def test_features_without_names_have_numbered_columns():
    game = Fungal()
    game.features = Features(game.features.write, game.features.summary, game.features.move)
    features = started(game).features()
    assert (features.columns.moves[:2], len(features.columns.summary)) == (("0", "1"), game.features.summary)
    named = {key: array for key, array in features_seen(started("fungal")).items() if key[0] == "v0"}
    assert features_seen(started(game)) == named


def test_a_later_version_is_given_only_by_name():
    game = Fungal()
    wider = dataclasses.replace(game.features, summary=game.features.summary + 1, names=None, version="v1")
    game.features = dataclasses.replace(game.features, later=(wider,))
    batch = petri.make_batch(game, 2)
    batch.reset()
    for thing in (started(game), batch):
        assert [thing.features(name).padded().version for name in (None, "v0", "V1")] == ["v0", "v0", "v1"]
        assert thing.features("v1").summary.shape[1] == thing.features().summary.shape[1] + 1
        for version in ("v2", 0):
            with pytest.raises(petri.InvalidInputError, match=r"unknown version of the features .*v0, v1"):
                thing.features(version)


@pytest.mark.parametrize("which", [[1], [-1], [0.0], [True], [[0]], 0, "0", [2**64]], ids=str)
def test_indices_are_checked_before_compiled_code_sees_them(which):
    env = started("fungal")
    with pytest.raises(petri.InvalidInputError, match="indices from 0 to 0"):
        feature_arrays(env.game, env.states, which)


def test_another_games_states_are_refused():
    with pytest.raises(petri.InvalidInputError, match="own states"):
        feature_arrays(Fungal(), started("penicillin").states, [0])


@pytest.mark.parametrize("names", [("a",), ("a", "a")])
def test_names_must_match_the_columns_one_for_one(names):
    with pytest.raises(petri.InvalidInputError, match="summary need 2 different names"):
        Features(print, 2, 0, names=Columns(names, (), ()))


def test_a_group_is_numbered_by_its_first_column():
    assert numbered(["a", *group("b", range(3)), "c"])._asdict() == {"a": 0, "b": 1, "c": 4}
