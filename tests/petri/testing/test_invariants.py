"""Play breaks no invariant, and each invariant can be broken."""

import importlib

import numpy as np
import pytest

import petri
from petri.compiled.record import members, store
from petri.testing.invariants import Inspector
from petri.testing.playing import MOSTLY_CAREFUL
from petri.testing.soak import soak
from tests.playing import PRESETS


@pytest.mark.parametrize(("game", "variant"), PRESETS)
def test_every_preset_keeps_them(game, variant):
    tally = soak(game, variant=variant, agents=(*MOSTLY_CAREFUL, "heuristic"), seed=0, games=100, batch=True)
    assert tally.steps > tally.games >= 100


def after_spoiling(game, spoil, own=True):
    """What the inspector says of a sound batch, in mid-game, once `spoil(state, step)` has been at its last game."""
    batch = petri.make_batch(game, 3, seed=0)
    inspector = Inspector(batch, importlib.import_module(f"{game}_env.invariants") if own else None)
    step = batch.reset()
    for _ in range(60 if game == "penicillin" else 6):
        step = batch.step(batch.sample("careful"))
    assert inspector.first_broken(step) is None
    spoil(batch.states[2], step)
    index, invariant = inspector.first_broken(step)
    assert index == 2
    return invariant


def put(field, at, value):
    def spoil(state, step):
        target = getattr(step, field)[2:] if field in step._fields else state[field]
        target[at] = value(state, step) if callable(value) else value

    return spoil


def change(field, by):
    def spoil(state, step):
        state[field] += by

    return spoil


def toggle(field, seat, chosen):
    def spoil(state, step):
        stored = state[field] if seat is None else state[field][seat]
        store(stored, {*members(stored)} ^ {*chosen(state)})

    return spoil


def crowd(state, step):
    for field in ("cell", "row", "col"):
        state[field][1] = state[field][0]
    state["cell"][1] += 1 if state["col"][0] == 0 else -1
    state["col"][1] += 1 if state["col"][0] == 0 else -1


def move_a_mark(state, step):
    mask = step.action_mask[2]
    mask[[mask.argmax(), mask.argmin()]] = 0, 1


def no_offers(state, step):
    for field in ("can_strengthen", "can_link", "can_sacrifice", "can_place"):
        store(state[field], [])
    state["phase"] = 1


def unfair_end(state, step):
    step.terminated[2], step.rewards[2] = True, (1, 0)


def out_of_bounds(state, step):
    state["passes"] = 99
    step.observation[2, ..., 6] = 99 * (step.observation[2, ..., 4] > 0)


def purple_everywhere(state, step):
    state["network"][0]["words"] = ~state["network"][1]["words"]


FAULTS = [
    ("fungal", change("status", 1), "the game is running"),
    ("fungal", put("player", 0, 1), "names its mover"),
    ("penicillin", no_offers, "there is a legal action"),
    ("fungal", put("action_mask", 0, 1), "the mask holds"),
    ("fungal", move_a_mark, "the mask holds"),
    ("fungal", put("rewards", 0, (1, -1)), "paid only at the end"),
    ("fungal", unfair_end, "sum to zero"),
    ("fungal", put("scores", 0, 3), "the scores"),
    ("penicillin", put("observation", (0, -1, -1, -1), 1), "updated in place"),
    ("penicillin", out_of_bounds, "its channels' bounds"),
    ("penicillin", put("row", 0, 28), "on the sheet"),
    ("penicillin", put("owner", 0, 2), "has an owner"),
    ("penicillin", crowd, "never overlap"),
    ("penicillin", put("feelers", 0, 6), "max_feelers"),
    ("penicillin", change("lines", -1), "a line joins"),
    ("penicillin", put("line_ends", 0, (0, 1)), "a line joins"),
    ("penicillin", put("damage", 0, 2), "living spots"),
    ("penicillin", change("living", 1), "living spots"),
    ("penicillin", toggle("can_link", None, lambda state: [1 - state["player"]]), "only their own"),
    ("penicillin", toggle("can_place", None, lambda state: [state["cell"][0]]), "cells with room"),
    ("fungal", toggle("network", 0, lambda state: members(state["network"][1])), "one colour"),
    ("fungal", toggle("network", 1, lambda state: members(state["network"][1])), "a core keeps its own"),
    ("fungal", purple_everywhere, "no more tiles"),
    ("fungal", toggle("network", 0, lambda state: [petri.make("fungal").game.bitboard.bit((0, 5))]), "a chain"),
    ("fungal", put("discards", 0, 11), "cards are conserved"),
    ("fungal", toggle("holds", 1, lambda state: [0]), "each hand is full"),
    ("fungal", change("turn", 150), "has had its turns"),
]


@pytest.mark.parametrize(("game", "spoil", "invariant"), FAULTS, ids=[f"{game}: {it}" for game, _, it in FAULTS])
def test_a_fault_breaks_its_invariant(game, spoil, invariant):
    assert invariant in after_spoiling(game, spoil)


def test_a_game_without_invariants_of_its_own_is_held_to_the_rest():
    assert "rewards" in after_spoiling("fungal", put("rewards", 0, np.nan), own=False)
