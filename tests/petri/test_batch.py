import copy
import hashlib
import itertools
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import petri
from petri.compiled.threads import run_slices
from petri.core.registry import game_names
from petri.testing.playing import over, rewards, scores, started
from tests.playing import PRESETS

every_game = pytest.mark.parametrize("game", game_names())


@pytest.mark.parametrize(
    ("game", "options"),
    [
        *((game, {"variant": variant}) for game, variant in PRESETS),
        ("penicillin", {"variant": "small", "players": 3, "random_setup": True, "observation": "spots"}),
    ],
    ids=str,
)
def test_the_batch_agrees_with_the_environment_at_every_step(game, options):
    batch = petri.make_batch(game, 3, seed=0, **options)
    step, finished = batch.reset(), 0
    envs = [started(game, seed, **options) for seed in batch.seeds]
    for count in itertools.count():
        states, idle = batch.state(), batch.observe(1)
        for index, env in enumerate(envs):
            assert env.possible_agents[step.player[index]] == env.agent_selection
            seen, other = env.last()[0], env.observe("player_1")
            assert np.array_equal(step.observation[index], seen["observation"])
            assert np.array_equal(step.action_mask[index], seen["action_mask"])
            assert all(np.array_equal(idle[key][index], other[key]) for key in other)
            assert np.array_equal(states[index], env.state())
        if finished > 3:
            break
        actions = batch.sample("careful" if count % 4 else "random")
        step = batch.step(actions)
        for index, env in enumerate(envs):
            env.step(actions[index])
            assert step.rewards[index].tolist() == np.float32(rewards(env)).tolist()
            assert step.scores[index].tolist() == scores(env)
            assert step.terminated[index] == env.terminations["player_0"]
            assert step.truncated[index] == env.truncations["player_0"]
            if over(env):
                finished += 1
                env.reset(seed=batch.seeds[index])
    assert [batch.position(index) for index in range(3)] == [env.position() for env in envs]


@every_game
@pytest.mark.parametrize(("threads", "copy"), [(1, True), (2, False)])
def test_stepping_by_an_agent_is_stepping_by_its_sample(game, threads, copy):
    options = {"seed": 0, "variant": "small", "dense_reward": 0.1}
    fused, plain = (
        petri.make_batch(game, 300, threads=threads, copy=copy, **options),
        petri.make_batch(game, 300, **options),
    )
    fused.reset(), plain.reset()
    ended = 0
    for agent in ["careful"] * 150 + ["mcts:2"]:
        step, expected = fused.step(agent), plain.step(actions := plain.sample(agent))
        np.testing.assert_equal((fused.actions, *step), (actions, *expected))
        ended += step.terminated.sum()
    assert ended > 0


def test_a_truncated_game_keeps_its_last_observation():
    batch = petri.make_batch("fungal", 256, seed=0, threads=2, variant="tiny")
    batch.reset()
    envs = [started(batch.game, seed) for seed in batch.seeds]
    for _ in range(6):
        actions = batch.sample()
        step = batch.step(actions)
        assert len(step.final_observation) == step.truncated.sum()
        for env, action in zip(envs, actions, strict=True):
            if not over(env):
                env.step(action)
    last = [env.last()[0]["observation"] for env in envs if env.truncations["player_0"]]
    assert 0 < len(last) < 256
    for _ in range(6):
        batch.step(batch.sample())
    assert np.array_equal(step.final_observation, last)


def fingerprint(batch, steps):
    """A hash of all that some steps return."""
    digest = hashlib.sha256()
    for count in range(steps):
        for array in batch.step(batch.sample("careful" if count % 4 == 0 else "random")):
            digest.update(array.tobytes())
    return digest.hexdigest()


def run(game, seed=0, **options):
    """Long enough for many games to end and restart."""
    batch = petri.make_batch(game, 515, seed=seed, variant="small", **options)
    batch.reset()
    seeds = batch.seeds
    result = fingerprint(batch, 80)
    assert (batch.seeds != seeds).sum() > 10
    return result


@every_game
def test_only_the_seed_decides_the_games(game):
    assert run(game) == run(game, threads=2) == run(game, threads=4, copy=False) != run(game, seed=1)


@every_game
def test_two_callers_can_use_threads_at_once(game):
    expected = [run(game, seed) for seed in (0, 1)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda seed: run(game, seed, threads=2, copy=False), (0, 1))) == expected


@every_game
def test_threads_work_beside_torch(game):
    torch = pytest.importorskip("torch")
    results, before = [], torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        for threads in (1, 2):
            batch = petri.make_batch(game, 512, seed=0, threads=threads, variant="small")
            batch.reset()
            for _ in range(10):
                seen = torch.from_numpy(batch.step(batch.sample("careful")).observation).flatten(1).double()
                results.append((seen @ seen[:16].T).sum().item())
    finally:
        torch.set_num_threads(before)
    assert results[:10] == results[10:]


def test_an_error_on_another_thread_reaches_the_caller():
    def work(first, stop):
        if first:
            raise KeyError(first)

    with pytest.raises(KeyError, match="5"):
        run_slices(work, 10, 2)
    assert run_slices(range, 10, 3) == [range(3), range(3, 6), range(6, 10)]


@every_game
def test_a_new_batch_can_adopt_games(game):
    batch = petri.make_batch(game, 4, seed=0)
    states = batch.game.start(range(8))
    for given in (states[:4].copy(), states[::2]):
        mask = batch.adopt(given).action_mask
        actions = batch.sample()
        assert mask[range(4), actions].all()
        batch.step(actions)
        assert batch.states["steps"].tolist() == [1] * 4
    with pytest.raises(petri.InvalidInputError, match="4 running games"):
        batch.adopt(states)


@every_game
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_work_after_a_fork(game):
    expected = run(game, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(run, (game,), {"threads": 2}).get(timeout=300) == expected


@every_game
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))], ids=["copy", "pickle"])
def test_a_copy_in_mid_game_goes_on_alike_and_apart(game, clone):
    batch = petri.make_batch(game, 8, seed=0, variant="small")
    batch.reset()
    fingerprint(batch, 15)
    twin = clone(batch)
    assert fingerprint(batch, 160) == fingerprint(twin, 160)


@every_game
def test_a_seed_repeats_a_reset_and_no_seed_goes_on(game):
    batch = petri.make_batch(game, 4, seed=7)
    seeds = []
    for seed in (None, None, 7):
        batch.reset(seed)
        seeds.append(batch.seeds.tolist())
    assert seeds[0] == seeds[2]
    assert len({*seeds[0], *seeds[1]}) == 8


@every_game
def test_returned_arrays_are_reused_only_on_request(game):
    kept, reused = (petri.make_batch(game, 4, seed=0, copy=flag) for flag in (True, False))
    steps = [kept.reset(), kept.step(kept.sample()), kept.step(kept.sample())]
    arrays = [
        *itertools.chain(*steps),
        kept.state(),
        kept.state(),
        kept.sample(),
        kept.sample(),
        kept.seeds,
        kept.states,
    ]
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(arrays, 2))
    assert np.shares_memory(reused.reset().observation, reused.step(reused.sample()).observation)


def test_careful_never_plays_against_itself():
    batch = petri.make_batch("fungal", 64, seed=0)
    step = batch.reset()
    for _ in range(50):
        actions = batch.sample("careful")
        assert np.array_equal(actions == batch.game.num_actions - 1, step.action_mask.sum(axis=1) == 1)
        step = batch.step(actions)

    batch = petri.make_batch("penicillin", 64, seed=0, variant="small", allow_pass=True)
    step, cells = batch.reset(), 13 * 13
    for _ in range(200):
        actions = batch.sample("careful")
        may_sacrifice = step.action_mask[:, 3 * cells : 4 * cells].any(axis=1)
        assert np.array_equal(actions >= 3 * cells, may_sacrifice)
        assert (actions[may_sacrifice] == 4 * cells).all()
        step = batch.step(actions)


# Bad input


@every_game
def test_one_bad_action_changes_no_game(game):
    batch = petri.make_batch(game, 4, seed=0)
    mask = batch.reset().action_mask
    good, before = batch.sample(), batch.states.tobytes()
    for actions, cause in [
        ([*good[:3], mask[3].argmin()], "game 3: player_0 cannot play"),
        ([*good[:3], -1], "game 3: action -1 is out of range"),
        ([*good[:3], batch.game.num_actions], "game 3: .* out of range"),
        (np.full(4, 2**64 - 1, np.uint64), "game 0: .* out of range"),
        (good.astype(float), "not float64"),
        (good > 0, "not bool"),
        (good[:3], r"shape \(4,\)"),
        (good[:, None], r"shape \(4,\)"),
        ([[0], 1, 2, 3], "array of 4 integers"),
        (None, "must be integers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            batch.step(actions)
        assert batch.states.tobytes() == before


@every_game
def test_with_lose_only_the_offending_game_ends(game):
    batch = petri.make_batch(game, 2, seed=0, illegal_action="lose")
    mask = batch.reset().action_mask
    step = batch.step([mask[0].argmax(), mask[1].argmin()])
    assert step.illegal.tolist() == step.terminated.tolist() == [False, True]
    assert step.rewards.tolist() == [[0, 0], [-1, 1]]
    assert step.action_mask.any(axis=1).all()
    with pytest.raises(petri.InvalidInputError, match="out of range"):
        batch.step([-1, -1])


@every_game
def test_a_batch_refuses_calls_that_make_no_sense(game):
    batch = petri.make_batch(game, 2)
    for call in (lambda: batch.step([0, 0]), batch.sample, batch.state, lambda: batch.observe(0)):
        with pytest.raises(petri.OutOfOrderError, match="reset"):
            call()
    batch.reset()
    for call, cause in [
        (lambda: batch.observe(2), "seat must be"),
        (lambda: batch.position(-1), "index must be"),
        (lambda: batch.sample("carefull"), "did you mean 'careful'"),
        (lambda: petri.make_batch(game, 0), "num_envs must be"),
        (lambda: petri.make_batch(game, 2.5), "num_envs must be"),
        (lambda: petri.make_batch(game, 10**9), "the limit is 8 GB"),
        (lambda: petri.make_batch(game, 2, threads=0), "threads must be"),
        (lambda: petri.make_batch(game, 2, seed=-1), "a seed is"),
    ]:
        with pytest.raises(petri.InvalidInputError, match=cause):
            call()
