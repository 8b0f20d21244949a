"""The engine beside the reference."""

import itertools

import pytest

from penicillin_env.reference import Reference
from penicillin_env.state import SIZE_CLASSES
from petri.testing.playing import MOSTLY_CAREFUL, legal, moves, rewards, scores, snapshot, started, through_json
from petri.testing.soak import DifferenceError, compare, soak


@pytest.mark.parametrize("players", [2, 3, 8])
@pytest.mark.parametrize("variant", ["standard", "letter", "small"])
@pytest.mark.parametrize(("agent", "event"), [("random", "sacrifice"), ("careful", "triangle")])
def test_every_preset(agent, event, variant, players):
    tally = soak("penicillin", agents=[agent], seed=players, games=1, variant=variant, players=players)
    assert tally.events[event]


@pytest.mark.parametrize(
    ("parameters", "events"),
    [
        ({}, ["double triangle", "kill", "dead corner", "skipped player", "breeding", "sacrifice"]),
        ({"allow_pass": True, "players": 3}, ["triangle"]),
        ({"allow_pass": True, "starting_spots": 1}, ["end by passing"]),
        ({"max_feelers": 2, "starting_spots": 3}, ["triangle"]),
        ({"max_feelers": 6, "random_setup": True}, ["double triangle"]),
        ({"max_feelers": 8, "starting_spots": 5}, ["double triangle"]),
        ({"spot_mm": 20}, ["graze", "breeding"]),
        ({"spot_mm": 10, "paper_mm": (90, 90)}, ["kill", "breeding"]),
        ({"spot_mm": 0.12, "pitch_mm": 0.1, "paper_mm": (0.9, 1.1)}, ["wound"]),
        ({"paper_mm": (60, 60), "players": 3, "random_setup": True}, ["setup cut short"]),
    ],
    ids=str,
)
def test_every_parameter(parameters, events):
    tally = soak("penicillin", agents=MOSTLY_CAREFUL, seed=0, steps=2000, variant="small", **parameters)
    assert [event for event in events if not tally.events[event]] == []


def test_the_reference_refuses_a_random_setup_that_could_not_happen():
    env = started("penicillin", random_setup=True)
    position = env.position()
    position["spots"][1]["cell"] = position["spots"][0]["cell"]
    with pytest.raises(DifferenceError, match="setup cannot have placed"):
        Reference(env.game.parameters(), position)


SHEETS = [({}, 140), ({"paper_mm": (270, 270)}, 169), ({"paper_mm": (230, 230), "spot_mm": 10}, 529)]
"""One for each size class, with the spots that it holds when packed."""


@pytest.mark.parametrize(("size_class", "sheet"), [*zip(SIZE_CLASSES, SHEETS, strict=True)], ids=str)
def test_a_sheet_packed_as_densely_as_the_lattice_allows(size_class, sheet):
    parameters, spots = sheet
    env = started("penicillin", starting_spots=1000, observation="spots", **parameters)
    assert env.states["cell"].shape[1] == size_class[1]
    reference = Reference(env.game.parameters(), env.position())
    for _ in range(spots):
        last = min(legal(env))
        env.step(last)
        reference.step(last, {})
    assert sum(scores(env)) == spots
    assert env.position()["phase"] == "action"

    first_end = max(legal(env))  # A link from the last row, where spots have the highest numbers.
    env.step(first_end)
    reference.step(first_end, {})
    compare(env, reference, env.position())

    for step, _ in enumerate(moves(env, ("careful",))):
        if step == 2 * spots:
            assert snapshot(through_json(env)) == snapshot(env)
    assert step > 2 * spots
    assert env.observation_space("player_0").contains(env.observe("player_0"))
    assert sum(rewards(env)) == 0


@pytest.mark.parametrize("parameters", [sheet for sheet, _ in SHEETS[1:]], ids=str)
def test_the_larger_size_classes_play_by_the_same_rules(parameters):
    env = started("penicillin", starting_spots=4, random_setup=True, observation="spots", **parameters)
    reference = Reference(env.game.parameters(), env.position())
    for action in itertools.islice(moves(env, ("careful",)), 150):
        compare(env, reference, env.position())
        reference.step(action, {})
    assert reference.events["breeding"]
