"""What every registered game promises, in every preset."""

import copy
import itertools
import pickle
import subprocess
import sys

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as checks

import petri
from petri.core.registry import game_names, make_game
from petri.parallel import Parallel
from tests.playing import PRESETS, advance, assert_refused, legal, moves, over, rewards, snapshot, started, through_json

every_preset = pytest.mark.parametrize(("game", "variant"), PRESETS)
every_game = pytest.mark.parametrize("game", game_names())


@every_preset
@pytest.mark.filterwarnings("error")
def test_pettingzoos_own_checks(game, variant, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")  # No window, on a machine with a screen.

    def make(**options):
        return petri.make(game, variant=variant, **options)

    for observation in make().game.views:
        checks.api_test(make(observation=observation), num_cycles=200)
    checks.seed_test(make, num_cycles=50)
    checks.render_test(make)
    # These sample without the mask.
    checks.state_test(make(illegal_action="lose"), Parallel(game, variant=variant, illegal_action="lose"))
    checks.parallel_seed_test(lambda: Parallel(game, variant=variant, illegal_action="lose"))
    checks.parallel_api_test(Parallel(game, variant=variant), num_cycles=200)


@every_preset
def test_the_parallel_environment_plays_the_same_game(game, variant):
    env, parallel = started(game, variant=variant), Parallel(game, variant=variant)
    _, infos = parallel.reset(seed=0)
    for action in moves(env):
        assert [agent for agent, info in infos.items() if info["active"]] == [env.agent_selection]
        _, paid, terminations, truncations, infos = parallel.step({env.agent_selection: action})
    assert (paid, terminations, truncations) == (env.rewards, env.terminations, env.truncations)
    assert (parallel.position(), parallel.agents) == (env.position(), [])


@every_preset
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"])
def test_a_copy_in_mid_game_goes_on_alike_and_apart(game, variant, clone):
    env = advance(started(game, variant=variant), 2 if variant == "tiny" else 31 if game == "penicillin" else 15)
    twin, before = clone(env), snapshot(env)
    assert not over(env)
    actions = list(moves(env))
    assert snapshot(twin) == before
    for action in actions:
        twin.step(action)
    assert snapshot(twin) == snapshot(env)
    env.reset()
    twin.reset()
    assert snapshot(twin) == snapshot(env)


@every_preset
def test_every_position_of_a_game_survives_json(game, variant):
    env = started(game, variant=variant)
    for action in moves(env):
        twin = through_json(env)
        assert snapshot(twin) == snapshot(env)
        if not env.game.hidden:
            ahead = copy.deepcopy(env)
            ahead.step(action)
            twin.step(action)
            assert snapshot(twin) == snapshot(ahead)


@every_preset
def test_every_position_of_a_game_renders(game, variant):
    env = started(game, variant=variant, render_mode="ansi")
    texts = [env.render() for _ in moves(env)] + [env.render()]
    assert all(before != after for before, after in itertools.pairwise(texts))
    assert "over" in texts[-1]


@every_preset
def test_the_parameters_rebuild_the_game(game, variant):
    made = make_game(game, variant=variant.upper())
    assert make_game(game, **made.parameters()).boards.tobytes() == made.boards.tobytes()


@every_game
def test_returned_arrays_are_the_callers_to_keep(game):
    env = started(game)
    arrays = []
    for _ in itertools.islice(moves(env), 3):
        arrays += [*env.last()[0].values(), *env.observe("player_1").values(), env.state()]
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations([*arrays, env.states], 2))


@every_game
def test_every_seat_collects_its_reward_and_leaves(game):
    env, agents, collected = started(game), [petri.load_agent(name, seed=0) for name in ("heuristic", "random")], {}
    for name in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        collected[name] = collected.get(name, 0) + reward
        env.step(None if terminated or truncated else agents[env.possible_agents.index(name)].act(env))
    assert collected == {"player_0": 1, "player_1": -1}


@every_game
@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="PettingZoo has had a registry since 1.27")
def test_pettingzoos_registry_knows_the_game(game):
    variant = make_game(game).variants[-1]
    env = pettingzoo.make("aec", f"petri/{game}_v0", variant=variant)
    env.reset(seed=0)
    assert snapshot(env.unwrapped) == snapshot(started(game, variant=variant))
    assert isinstance(pettingzoo.make("parallel", f"petri/{game}_v0").unwrapped, Parallel)


def test_using_an_environment_imports_no_heavy_library():
    script = """
import sys
from fungal_env import fungal_v0
from penicillin_env import penicillin_v0
import petri

for env in (fungal_v0.env(render_mode="rgb_array"), penicillin_v0.raw_env()):
    env.reset(seed=0)
    env.step(petri.load_agent("careful").act(env))
    assert env._repr_svg_()
    batch = petri.make_batch(env.game, 2)
    batch.reset()
    batch.step(batch.sample())
print(sorted({"torch", "stable_baselines3", "shapely", "matplotlib", "PIL", "pygame", "flask"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


# Bad input


def an_illegal_action(env):
    return min(set(range(env.game.num_actions)) - legal(env))


@every_game
def test_a_bad_action_is_refused_and_changes_nothing(game):
    env = advance(started(game), 20)
    assert_refused(env, an_illegal_action(env), f"{env.agent_selection} cannot play action")
    for action in (-1, env.game.num_actions, 2**70, np.uint64(2**63)):
        assert_refused(env, action, "out of range", petri.InvalidInputError)
    good = min(legal(env))
    for action in (None, float(good), str(good), True, np.True_, [good], np.array([good, good])):
        assert_refused(env, action, "one integer", petri.InvalidInputError)


@every_game
@pytest.mark.parametrize("kind", [np.int32, np.uint16, np.array])
def test_any_integer_scalar_is_an_action(game, kind):
    env, plain = started(game), started(game)
    env.step(kind(max(legal(env))))
    plain.step(max(legal(plain)))
    assert snapshot(env) == snapshot(plain)


@pytest.mark.parametrize(
    ("game", "options", "paid"), [("fungal", {}, [1, -1]), ("penicillin", {"players": 3}, [0.5, -1, 0.5])]
)
def test_with_lose_an_illegal_action_forfeits(game, options, paid):
    env = advance(started(game, illegal_action="lose", **options), 1)
    assert_refused(env, -1, "out of range", petri.InvalidInputError)
    assert not any(info["illegal"] for info in env.infos.values())
    env.step(an_illegal_action(env))
    assert rewards(env) == paid
    assert all(env.terminations.values())
    assert not any(env.truncations.values())
    assert all(info["illegal"] == 1 for info in env.infos.values())
    assert not legal(env)


@every_game
@pytest.mark.parametrize(
    ("call", "arguments"),
    [("step", [0]), ("observe", ["player_0"]), *((call, []) for call in ("last", "state", "position", "render"))],
)
def test_a_call_before_reset_is_refused(game, call, arguments):
    with pytest.raises(petri.OutOfOrderError, match=rf"reset\(\) before {call}"):
        getattr(petri.make(game, render_mode="ansi"), call)(*arguments)


@every_game
def test_a_step_after_the_end_is_refused(game):
    env = advance(started(game), 10**6)
    assert_refused(env, 0, "the only action is None", petri.OutOfOrderError)
    for _ in env.agent_iter():
        env.step(None)
    with pytest.raises(petri.OutOfOrderError, match="every agent has left"):
        env.step(None)


@every_game
def test_the_parallel_environment_refuses_a_step_that_it_cannot_take(game):
    parallel = Parallel(game)
    with pytest.raises(petri.OutOfOrderError, match="call reset"):
        parallel.step({"player_0": 0})
    parallel.reset(seed=0)
    with pytest.raises(petri.InvalidInputError, match="entry for player_0"):
        parallel.step({"player_1": 0})


@every_game
@pytest.mark.parametrize(
    ("option", "value"),
    [("variant", "standart"), ("observation", "plane"), ("illegal_action", "loose"), ("render_mode", "ascii")],
)
def test_an_unknown_name_is_refused_with_the_nearest(game, option, value):
    with pytest.raises(petri.InvalidInputError, match=f"unknown {option} '{value}'; did you mean"):
        petri.make(game, **{option: value})


def test_an_unknown_game_is_refused_with_the_nearest():
    with pytest.raises(petri.InvalidInputError, match="did you mean 'fungal'"):
        petri.make("fungus")


@every_game
def test_a_bad_reset_changes_nothing(game):
    env = advance(started(game), 5)
    before = snapshot(env)
    for seed in (-1, 2**63, 1.5, "1", True):
        with pytest.raises(petri.InvalidInputError, match="a seed is a whole number"):
            env.reset(seed=seed)
    for position in ("text", [], 3, {}):
        with pytest.raises(petri.InvalidInputError, match=r"position: .*(should be a mapping|is missing)"):
            env.reset(options={"position": position})
    assert snapshot(env) == before


@pytest.mark.parametrize(("game", "key"), [("fungal", "Tiles"), ("penicillin", "Starting_Spots")])
def test_a_parameter_in_any_letter_case_overrides_the_preset(game, key):
    assert make_game(game, variant="small", **{key: 3}).parameters()[key.lower()] == 3
