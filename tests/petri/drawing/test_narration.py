"""What the artists say of a game, held against its positions."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from penicillin_env.drawing import last_triangles
from petri.core.registry import game_names, make_game
from petri.drawing.svg import to_icon
from petri.testing.playing import moves, started
from tests.playing import quick

SEEDS = st.integers(0, 999)


def steps(env, agents):
    """Of a whole game: the state before each action, the action, and the state after it."""
    artist = env.game.artist()
    return [(env.states.copy(), action, artist.after(env.states, action)) for action in moves(env, agents)]


def cells(pattern, words):
    told = " ".join(re.findall(pattern, words))
    return {13 * int(row) + int(col) for row, col in re.findall(r"r(\d+)c(\d+)", told)}


@settings(quick, max_examples=4)
@given(seed=SEEDS, players=st.integers(2, 4))
def test_penicillin_tells_every_change_and_nothing_else(seed, players):
    env = started("penicillin", seed, variant="small", players=players, max_feelers=3)
    artist, out = env.game.artist(), set()
    for before, action, after in steps(env, ("heuristic", "careful")):
        old, new = env.game.position(before), env.game.position(after)
        was, now = ({spot["cell"]: spot for spot in position["spots"]} for position in (old, new))
        words, mover = artist.account(before, action, after).words, old["to_move"]
        hit = {cell for cell in was if now[cell]["damage"] > was[cell]["damage"]}
        assert cells(r"(?:Placed|Bred)[^.]*", words) == now.keys() - was.keys()
        assert cells(r"Strengthened[^.]*", words) == {at for at in was if now[at]["feelers"] > was[at]["feelers"]}
        assert cells(r"Wounded[^.]*|\w+, wounding", words) == {cell for cell in hit if now[cell]["damage"] == 1}
        assert cells(r"Killed[^.]*|\w+, killing", words) == {cell for cell in hit if now[cell]["damage"] == 2}
        for seat in set(range(players)) - {mover}:
            theirs = {cell for cell in hit if now[cell]["owner"] == seat}
            assert cells(f"{artist.seat_name(seat)}'s[^.]*", words) == theirs
        line = next(iter(new["lines"][len(old["lines"]) :]), [])
        assert cells(r"Linked[^.]*", words) == set(line)
        closed = [corners for corners in last_triangles(new, 13) if list(corners[:2]) == line]
        assert re.findall(r"closing (\d+)", words) == [str(len(closed))] * bool(closed)

        assert mover not in out
        if not after["status"][0]:
            out |= {seat for seat in range(players) if seat != new["to_move"] and artist.is_out(after, seat)}
            skipped = {(mover + ahead) % players for ahead in range(1, (new["to_move"] - mover - 1) % players + 1)}
            assert artist.ends_turn(before, after) or new["to_move"] == mover
            assert skipped <= out or not artist.ends_turn(before, after)
    assert artist.ending(env.states).startswith("Nobody has an action left")


@settings(quick, max_examples=4)
@given(seed=SEEDS)
def test_fungal_feud_counts_what_was_laid_flipped_and_cut_off(seed):
    env = started("fungal", seed, variant="small", max_turns=40)
    artist = env.game.artist()
    for before, action, after in steps(env, ("heuristic", "random")):
        old, new = ([set(map(tuple, tiles)) for tiles in env.game.position(at)["tiles"]] for at in (before, after))
        own, theirs = int(before["player"][0]), 1 - int(before["player"][0])
        changes = {
            "laid": new[own] - old[own] - old[theirs],
            "flipped": new[own] & old[theirs],
            "cut off": old[theirs] - new[theirs] - new[own],
        }
        told = re.findall(r"(laid|flipped|cut off) (\d+)", artist.account(before, action, after).words)
        assert told == [(verb, str(len(tiles))) for verb, tiles in changes.items() if tiles]


def test_the_rarer_ends_give_their_reasons():
    passing = started("penicillin", variant="small", allow_pass=True, random_setup=True)
    for _ in range(2):
        passing.step(passing.action_number("pass"))
    assert passing.game.artist().ending(passing.states).startswith("Everybody who could act has passed")
    stuck = started("fungal", variant="tiny", tiles=1, cards=[{"name": "spore", "cells": [[0, 0]], "count": 2}])
    stuck.step(stuck.action_number("spore at 2,0"))
    assert stuck.status
    assert stuck.game.artist().ending(stuck.states).startswith("No card of the deck fits anywhere")


@pytest.mark.parametrize("game", game_names())
def test_every_symbol_of_the_legend_lies_in_its_icon(game):
    legend = make_game(game).artist().legend()
    assert len(legend) >= 5
    for symbol in legend:
        icon = ElementTree.fromstring(to_icon(symbol.shapes, symbol.centre, symbol.reach))
        left, top, width, height = map(float, icon.get("viewBox").split())
        for part in icon:
            start = part.get("points", "").split()[:1] or [",".join(list(part.attrib.values())[:2])]
            x, y = map(float, start[0].split(","))
            assert (left <= x <= left + width, top <= y <= top + height) == (True, True)
        assert len(icon) == len(symbol.shapes) > 0
