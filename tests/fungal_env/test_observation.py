"""Every channel is worked out here from the position alone."""

import random

import numpy as np
import pytest

import petri
from petri.testing.playing import moves, seen, started
from tests.fungal_env.tables import hexagon, table


def expected(env, view, seat):
    layout, position = env.game.parameters(), env.position()
    low, high = np.min(layout["cells"], axis=0), np.max(layout["cells"], axis=0)

    def plane(cells):
        out = np.zeros(view.grid, int)
        for q, r in cells:
            out[r - low[1], q - low[0]] = 1
        assert out.shape == tuple(high - low + 1)[::-1]
        return out[::-1, ::-1] if seat else out

    values = {
        "own": plane([layout["cores"][seat], *position["tiles"][seat]]),
        "theirs": plane([layout["cores"][1 - seat], *position["tiles"][1 - seat]]),
        "core": plane(layout["cores"]),
        "control": plane(cell for area in layout["control_areas"] for cell in area),
        "on_board": plane(layout["cells"]),
        "to_move": (position["to_move"] - seat) % 2,
        "supply": min(127, layout["tiles"] - sum(map(len, position["tiles"]))),
        "turn_high": position["turn"] // 128,
        "turn_low": position["turn"] % 128,
    }
    heaps = {
        "hand": position["hands"][seat],
        "their_hand": position["hands"][1 - seat],
        "discards": position["discards"],
    }
    for heap, names in heaps.items():
        values |= {f"{heap}_{card['name']}": names.count(card["name"]) for card in layout["cards"]}
    return np.stack([np.broadcast_to(values[channel.name], view.grid) for channel in view.channels], axis=-1)


@pytest.mark.parametrize(
    "layout",
    [{}, {"variant": "tiny"}, hexagon(5) | {"variant": "small", "tiles": 150, "max_turns": 140}],
    ids=["standard", "tiny", "large hexagon"],
)
def test_every_channel_says_what_the_position_says(layout):
    env = started("fungal", **layout)
    full = env.game.full_view(env.view)

    def check():
        for seat, agent in enumerate(env.possible_agents):
            np.testing.assert_array_equal(env.observe(agent)["observation"], expected(env, env.view, seat))
            assert env.observation_space(agent).contains(env.observe(agent))
        np.testing.assert_array_equal(env.state(), expected(env, full, 0))
        assert env.state_space.contains(env.state())

    for _ in moves(env):
        check()
    check()


def test_the_largest_turn_fits_the_bounds():
    env = table(turn=16_382, max_turns=16_383)
    env.step(env.game.num_actions - 1)
    np.testing.assert_array_equal(env.observe("player_0")["observation"], expected(env, env.view, 0))
    assert env.observation_space("player_0").contains(env.observe("player_0"))


@pytest.mark.parametrize("seat", [0, 1])
def test_nothing_changes_when_the_opponents_hand_is_swapped_with_the_draw_pile(seat):
    env, other, rng, swaps = started("fungal"), started("fungal"), random.Random(0), 0
    agent = env.possible_agents[seat]
    for _ in moves(env):
        position = env.position()
        unseen = position["hands"][1 - seat] + position["draw_pile"]
        rng.shuffle(unseen)
        position["hands"][1 - seat], position["draw_pile"] = unseen[:3], unseen[3:]
        other.reset(seed=1, options={"position": position})
        assert seen(other, agent) == seen(env, agent)
        if env.agent_selection == agent:
            for name in ("random", "careful", "heuristic"):
                assert petri.load_agent(name, seed=0).act(other) == petri.load_agent(name, seed=0).act(env)
        swaps += not np.array_equal(other.state(), env.state())
    assert swaps > 10


def test_positions_with_different_futures_look_different():
    envs = [
        table(),
        table([(1, 0)]),
        table([], [(3, 4)]),
        table(hands=(["spore", "line"], ["spore", "pair"])),
        table(discards=["line"]),
        table(discards=["line", "line"]),
        table(to_move=1),
        table(turn=1),
        table(turn=129),
    ]
    assert len({env.observe("player_0")["observation"].tobytes() for env in envs}) == len(envs)


def test_the_text_shows_tiles_and_hides_the_idle_hand():
    text = table([(1, 0)], [(3, 4)], hands=(["spore", "spore"], ["hook", "hook"]), render_mode="ansi").render()
    rows = text.splitlines()
    assert (rows[0].split(), rows[4].split()) == (["P", "p", ".", ".", "[.]"], ["[.]", ".", ".", "g", "G"])
    assert "spore" in text
    assert "hook" not in text
