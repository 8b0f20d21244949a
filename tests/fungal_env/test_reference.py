"""The engine beside the reference."""

import pytest

from fungal_env.reference import Reference
from petri.testing.playing import MOSTLY_CAREFUL, started
from petri.testing.soak import DifferenceError, soak
from tests.fungal_env.tables import cross, hexagon


@pytest.mark.parametrize("agent", ["random", "careful"])
@pytest.mark.parametrize("variant", ["standard", "small", "mini", "tiny"])
def test_every_preset(variant, agent):
    tally = soak("fungal", agents=[agent], seed=0, games=25, variant=variant)
    events = ["cut", "flip", "empty supply", "reshuffle", "redraw", "win", "truncation"]
    if variant == "mini":  # Its pile runs out only if five of its six turns are redraws.
        events.remove("reshuffle")
    assert [event for event in events if not tally.events[event]] == []


@pytest.mark.parametrize(
    ("layout", "events"),
    [
        ({"tiles": 8}, ["deadlock", "empty supply"]),
        ({"hand_size": 15, "max_turns": 20}, ["reshuffle", "truncation"]),
        (hexagon(2), ["cut", "win"]),
        (hexagon(6) | {"tiles": 90, "control_areas": [[[0, -6]], [[0, 6]]]}, ["cut", "empty supply"]),
    ],
    ids=["few tiles", "no draw pile", "hexagon", "127 cells"],
)
def test_other_layouts(layout, events):
    tally = soak("fungal", agents=MOSTLY_CAREFUL, seed=0, steps=400, **layout)
    assert [event for event in events if not tally.events[event]] == []


@pytest.mark.parametrize(("layout", "capacity"), [(hexagon(5), 128), (cross(10, 1), 256)], ids=["hexagon", "cross"])
def test_boards_of_several_words(layout, capacity):
    layout = layout | {"variant": "small", "tiles": 100}
    assert started("fungal", **layout).game.bitboard.capacity == capacity
    tally = soak("fungal", agents=MOSTLY_CAREFUL, seed=0, steps=400, **layout)
    assert [event for event in ("cut", "flip") if not tally.events[event]] == []


def test_the_reference_refuses_a_card_that_was_not_in_the_pile():
    env = started("fungal", variant="tiny")
    position = env.position()
    reference = Reference(env.game.parameters(), position)
    with pytest.raises(DifferenceError, match="but the pile holds"):
        reference.step(env.game.num_actions - 1, position)  # A redraw cannot bring the same card back yet.
