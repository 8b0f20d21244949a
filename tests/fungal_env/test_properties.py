from collections import Counter

from hypothesis import assume, given
from hypothesis import strategies as st

from fungal_env.reference import DIRECTIONS
from petri.core.registry import make_game
from petri.testing.playing import (
    MOSTLY_CAREFUL,
    assert_refused,
    assert_the_mask_is_the_law,
    legal,
    moves,
    rewards,
    snapshot,
    started,
    through_json,
)
from petri.testing.soak import soak
from tests.playing import quick

seeds = st.integers(0, 2**32)


@st.composite
def shapes(draw, start, sizes):
    """Connected cells, grown one at a time."""
    cells = [start]
    for _ in range(draw(sizes) - 1):
        edge = {(q + dq, r + dr) for q, r in cells for dq, dr in DIRECTIONS} - {*cells}
        cells.append(draw(st.sampled_from(sorted(edge))))
    return cells


@st.composite
def layouts(draw):
    """A ragged shape and its half turn, which is about a cell or about the middle of an edge."""
    across = draw(st.integers(0, 1))
    half = draw(shapes((0, 0), st.integers(5, 20)))
    cells = sorted({*half, *((across - q, -r) for q, r in half)})
    core, control = draw(st.permutations(range(len(cells) // 2)))[:2]
    patterns = draw(st.lists(shapes((2, -1), st.integers(1, 4)), min_size=1, max_size=5))
    counts = [draw(st.integers(2, 5)) for _ in patterns]
    return {
        "cells": draw(st.permutations(cells)),
        "cores": [cells[core], cells[-1 - core]][:: draw(st.sampled_from([1, -1]))],
        "control_areas": [[cells[control]], [cells[-1 - control]]],
        "tiles": draw(st.sampled_from([30, 10, 6, 3, 1])),
        "hand_size": draw(st.integers(1, sum(counts) // 2)),
        "cards": [{"name": f"c{kind}", "cells": it, "count": counts[kind]} for kind, it in enumerate(patterns)],
        "max_turns": draw(st.sampled_from([40, 7, 1])),
    }


def is_chained(core, tiles):
    loose, reached = {(q, r) for q, r in tiles}, [core]
    for q, r in reached:
        near = loose & {(q + dq, r + dr) for dq, dr in DIRECTIONS}
        loose -= near
        reached.extend(near)
    return not loose


@quick
@given(layouts(), seeds)
def test_play_keeps_the_table_sound(layout, seed):
    env = started("fungal", seed, **layout)
    supply = [channel.name for channel in env.view.channels].index("supply")

    def check():
        position = env.position()
        laid = [(q, r) for tiles in position["tiles"] for q, r in tiles]
        assert len(laid) == len({*laid}) == layout["tiles"] - env.state()[0, 0, supply]
        assert env.state_space.contains(env.state())
        assert all(map(is_chained, layout["cores"], position["tiles"]))
        assert [len(hand) for hand in position["hands"]] == [layout["hand_size"]] * 2
        cards = Counter(position["hands"][0] + position["hands"][1] + position["draw_pile"] + position["discards"])
        assert cards == {card["name"]: card["count"] for card in layout["cards"]}
        assert sum(rewards(env)) == 0

    for step, _ in enumerate(moves(env, seed=seed)):
        check()
        assert legal(env)
        if illegal := sorted({*range(env.game.num_actions)} - legal(env)):
            assert_refused(env, illegal[(seed + step) % len(illegal)], "cannot play action")
        assert_the_mask_is_the_law(env)
        assert snapshot(through_json(env)) == snapshot(env)
    check()


@quick
@given(layouts(), seeds)
def test_the_reference_agrees_on_any_layout(layout, seed):
    assert soak("fungal", agents=MOSTLY_CAREFUL, seed=seed, games=2, **layout).games == 2


@quick
@given(layouts(), seeds)
def test_a_batch_keeps_the_invariants_on_any_layout(layout, seed):
    game = make_game("fungal", **layout)
    assume(game.bitboard.capacity == 64)  # Each wider bitboard would compile the batch again.
    assert soak(game, agents=(*MOSTLY_CAREFUL, "heuristic"), seed=seed, games=200, batch=True).games >= 200
