"""Each limit of `docs/limits.md` lets its largest value through, and refuses more before allocating much."""

import contextlib
import tracemalloc

import pytest

import petri
from petri.core.registry import make_game
from petri.evaluation.match import play_match
from petri.files.yaml import parse_yaml, read_yaml
from petri.testing.playing import started
from petri.tournament.config import load_tournament
from petri_training import load_config
from tests.fungal_env.tables import deck


@contextlib.contextmanager
def refused_cheaply(cause):
    """NumPy reports its arrays to tracemalloc, even those whose pages are never touched."""
    tracemalloc.start()
    try:
        with pytest.raises(petri.InvalidInputError, match=cause):
            yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20 * 2**20


def sheet(cols, rows):
    return {"paper_mm": (cols, rows), "spot_mm": 1, "pitch_mm": 1}


def strip(cells):
    """A board that is one row."""
    row = [[q, 0] for q in range(cells)]
    return {"cells": row, "cores": [row[0], row[-1]], "control_areas": [[row[1]], [row[-2]]]}


def kinds(count):
    return {"cards": deck(**{f"card{kind}": [[0, 0]] for kind in range(count)})}


def line(cells):
    return {"cards": deck(6, line=[[q, 0] for q in range(cells)])}


@pytest.mark.parametrize(
    ("game", "largest", "one_more", "far_more", "cause"),
    [
        ("penicillin", sheet(64, 64), sheet(64, 65), sheet(10**5, 10**5), "limit of 4096 cells"),
        ("penicillin", sheet(128, 1), sheet(129, 1), sheet(10**5, 1), "128 a side"),
        ("penicillin", {"players": 8}, {"players": 9}, {"players": 10**12}, "players"),
        ("penicillin", {"max_feelers": 8}, {"max_feelers": 9}, {"max_feelers": 10**12}, "max_feelers"),
        ("fungal", strip(128), strip(129), {"cells": [[0, 0]] * 10**6}, "cells: .*at most 128"),
        ("fungal", kinds(64), kinds(65), {"cards": deck() * 10**5}, "cards: .*at most 64"),
        ("fungal", line(128), line(129), line(10**4), "cells: .*at most 128"),
        ("fungal", {"cards": deck(127)}, {"cards": deck(128)}, {"cards": deck(10**12)}, "count: .*127"),
        ("fungal", {"cards": deck(127), "hand_size": 127}, {"hand_size": 128}, {"hand_size": 10**12}, "hand_size.*127"),
        ("fungal", {"tiles": 10**6}, {"tiles": 10**6 + 1}, {"tiles": 10**20}, "tiles"),
        ("fungal", {"max_turns": 16_383}, {"max_turns": 16_384}, {"max_turns": 10**20}, "max_turns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_game(game, largest, one_more, far_more, cause):
    assert make_game(game, **largest).num_actions > 1
    for parameters in (one_more, far_more):
        with refused_cheaply(cause):
            make_game(game, **parameters)


@pytest.mark.parametrize(
    ("game", "changes", "cause"),
    [
        ("penicillin", {"spots": [{"cell": 0, "owner": 0}] * 10**6}, "spots: .*at most 4096"),
        ("penicillin", {"lines": [[0, 1]] * 10**6}, "lines: .*at most 16384"),
        ("fungal", {"tiles": [[[1, 0]] * 10**6, []]}, "at most 128"),
        ("fungal", {"draw_pile": ["spore"] * 10**6}, "draw_pile: .*at most 8128"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_position(game, changes, cause):
    env = started(game)
    with refused_cheaply(cause):
        env.reset(options={"position": env.position() | changes})


@pytest.mark.parametrize(("game", "fits"), [("penicillin", 200_000), ("fungal", 1_400_000)])
def test_a_batch(game, fits):
    made = make_game(game)
    made.check_memory(fits, 2 * made.view().nbytes + made.num_actions)
    for games in (fits * 5 // 4, 2**31):
        with refused_cheaply("the limit is 8 GB"):
            petri.make_batch(game, games)
    with refused_cheaply("threads"):
        petri.make_batch(game, 1, threads=257)


def test_a_file(tmp_path):
    path = tmp_path / "large.yaml"
    path.write_bytes(b"a: 1 #".ljust(256 * 1024, b"."))
    assert read_yaml(path)[0] == {"a": 1}
    for size in (256 * 1024 + 1, 2**28):
        with path.open("r+b") as file:
            file.truncate(size)
        with refused_cheaply("larger than the limit of 256 KB"):
            read_yaml(path)
    with refused_cheaply("not a plain file"):
        read_yaml(tmp_path)


def test_nesting():
    assert str(parse_yaml("[" * 16 + "]" * 16, "text")[0]) == "[" * 16 + "]" * 16
    for text in ("[" * 17 + "]" * 17, "- " * 10**5, "&loop [*loop]"):
        with refused_cheaply("nested more than 16 deep"):
            parse_yaml(text, "text")


def test_aliases():
    def values(hundreds):
        return f"[&a [{'0, ' * 99}], {'*a, ' * (hundreds - 1)}]"

    assert len(parse_yaml(values(499), "text")[0]) == 499
    with refused_cheaply("more than 50,000 values"):
        parse_yaml(values(500), "text")


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda: petri.load_agent("mcts:100001"), "100,000"),
        (lambda: play_match(make_game("fungal"), [petri.load_agent("random")] * 2, 10**6 + 1), "1,000,000"),
        (lambda: load_config("fungal-quick", {"num_envs": 65_537}), "num_envs: .*65536"),
        (lambda: load_config("fungal-quick", {"num_envs": 1024, "rollout_steps": 1025}), "1,048,576"),
        (lambda: load_tournament("fungal-ladder", {"agents": [f"mcts:{n}" for n in range(1, 66)]}), "at most 64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_count(ask, cause):
    with refused_cheaply(cause):
        ask()
