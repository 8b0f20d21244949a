import json

import pytest

import petri
from petri.testing.playing import snapshot, started
from tests.fungal_env.tables import deck, hexagon, table

ROW = [[q, 0] for q in range(4)]


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ({"variant": "tinny"}, "did you mean 'tiny'"),
        ({"variant": "absent.yaml"}, "no such file"),
        ({"tile": 3}, "did you mean 'tiles'"),
        ({"tiles": 0}, "tiles: .* 1"),
        ({"tiles": "many"}, "tiles: expected a number"),
        ({"hand_size": 0}, "hand_size: .* 1"),
        ({"hand_size": 8}, "15 cards are too few for two hands of 8"),
        ({"max_turns": 0}, "max_turns: .* 1"),
        ({"max_turns": 16_384}, "max_turns: .* 16383"),
        (hexagon(7), "cells: .*at most 128"),
        ({"cells": []}, "no cells"),
        ({"cells": [[0, 0], [0, 0]]}, r"lists \[0, 0\] twice"),
        ({"cells": [[0, 0], [4, 4]]}, "not connected"),
        (
            {"cells": [*ROW, [0, 1]], "cores": [ROW[0], ROW[3]], "control_areas": [[ROW[1]], [ROW[2]]]},
            "map the board onto itself",
        ),
        ({"cores": [[0, 0], [9, 9]]}, "not on the board"),
        ({"cores": [[0, 0], [3, 4]]}, "swap the cores"),
        ({"cores": [[2, 2], [2, 2]]}, "twice"),
        ({"control_areas": [[], [[2, 2]]]}, "a control area is empty"),
        ({"control_areas": [[[0, 0]], [[4, 4]]]}, "cannot be a core"),
        ({"control_areas": [[[4, 0]], [[1, 3]]]}, "control cells onto control cells"),
        ({"cards": []}, "too few"),
        ({"cards": deck(0)}, r"cards\[0\].count"),
        ({"cards": deck(128)}, "count: .* 127"),
        ({"cards": deck(6, gap=[[0, 0], [1, 1]])}, "'gap' is not connected"),
        ({"cards": deck(6, blank=[])}, "'blank' is empty"),
        ({"cards": deck(6, dot=[[0, 0]], Dot=[[0, 0]])}, "two cards are named"),
        ({"cards": deck(**{f"card{kind}": [[0, 0]] for kind in range(65)})}, "cards: .*at most 64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_senseless_layout_is_refused_with_its_cause(layout, cause):
    with pytest.raises(petri.InvalidInputError, match=cause):
        petri.make("fungal", **{"variant": "small"} | layout)


WON = [[1, 0], [2, 0], [3, 0], [4, 0], [3, 1], [0, 1], [0, 2], [0, 3], [1, 3], [0, 4]]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tiles": [[[-1, 0]], []]}, "off the board"),
        ({"tiles": [[[0, 0]], []]}, "is a core"),
        ({"tiles": [[[1, 0]], [[1, 0]]]}, "holds two tiles"),
        ({"tiles": [[], [[2, 2]]]}, "green has no chain"),
        ({"tiles": [WON, []]}, "purple holds both control areas"),
        ({"tiles": [WON[:-1], [[4, 3], [4, 2]]]}, "11 tiles are on the board, but the game has 10"),
        ({"tiles": [WON[:-1], [[4, 3]]]}, "neither player could place"),
        ({"tiles": [[]]}, r"tiles\[1\]: is missing"),
        ({"hands": [["spore"], ["spore", "pair"]]}, "purple's hand has 1 cards"),
        ({"discards": ["spore"]}, "3 cards named 'spore', but the deck has 2"),
        ({"draw_pile": []}, "0 cards named 'line'"),
        ({"discards": ["spoor"]}, "did you mean 'spore'"),
        ({"to_move": 2}, "to_move"),
        ({"turn": -1}, "turn"),
        ({"turn": 150}, "already over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_impossible_position_is_refused_and_changes_nothing(changes, cause):
    env = table(tiles=10)
    before = snapshot(env)
    with pytest.raises(petri.InvalidInputError, match=cause):
        env.reset(options={"position": env.position() | changes})
    assert snapshot(env) == before


CLEAN = """\
cells: [[0, 0], [1, 0], [2, 0], [3, 0]]
cores: [[0, 0], [3, 0]]
control_areas: [[[1, 0]], [[2, 0]]]
tiles: 2
hand_size: 1
max_turns: 1000
cards:
  - {name: spore, cells: [[0, 0]], count: 3}
"""
MEANING = {
    "cells": ROW,
    "cores": [ROW[0], ROW[3]],
    "control_areas": [[ROW[1]], [ROW[2]]],
    "tiles": 2,
    "hand_size": 1,
    "max_turns": 1000,
    "cards": deck(3, spore=[[0, 0]]),
}
TYPED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "quoted numbers": CLEAN.replace("1000", '"1000"').replace("3", "'3'").encode(),
    "exponent": CLEAN.replace("1000", "1e3").encode(),
    "underscores": CLEAN.replace("1000", "1_000").encode(),
    "letter case": CLEAN.replace("tiles", "Tiles").replace("count", "COUNT").encode(),
    "CR alone": CLEAN.replace("\n", "\r").encode(),
    "comments and spaces": ("---\n" + CLEAN.replace("\n", "  # why\n  \n").rstrip()).encode(),
    "whole numbers with a point": CLEAN.replace("1000", "1000.0").encode(),
    "an alias": CLEAN.replace("cells: [[0, 0], [1", "cells: [&o [0, 0], [1").replace("[[0, 0]]", "[*o]").encode(),
    "JSON": json.dumps(MEANING).encode(),
}


@pytest.mark.parametrize("style", TYPED)
def test_a_layout_file_means_the_same_however_it_was_typed(tmp_path, style):
    path = tmp_path / "mine.yaml"
    path.write_bytes(TYPED[style])
    meaning = MEANING | {"boards": "fixed", "num_boards": 0}
    assert petri.make("fungal", variant=path).game.parameters() == meaning
    assert petri.make("fungal", variant=str(path), tiles=1).game.parameters() == meaning | {"tiles": 1}


ALIASES = "a0: &a0 [0]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
BROKEN = {
    "line 9: the key 'tiles' is already on line 4": CLEAN + "tiles: 3\n",
    "line 9: the key 'TILES' is already on line 4": CLEAN + "TILES: 3\n",
    r"line 8: .*found character '\\t'": CLEAN.replace("  -", "\t-"),
    "line 4: tiles: expected a number": CLEAN.replace("tiles: 2", "tiles: two"),
    r"line 8: cards\[0\].count": CLEAN.replace("count: 3", "count: 2.5"),
    "line 5: .*did you mean 'hand_size'": CLEAN.replace("hand_size", "handsize"),
    "line 2: .*not on the board": CLEAN.replace("cores: [[0, 0]", "cores: [[7, 0]"),
    "tiles: is missing": CLEAN.replace("tiles: 2\n", ""),
    "line 4: .*constructor": CLEAN.replace("tiles: 2", "tiles: !!python/object/apply:int [2]"),
    "line 4: the tag !!set is not plain data": CLEAN.replace("tiles: 2", "tiles: !!set {2}"),
    "line 4: cannot read the value '0xfff": CLEAN.replace("tiles: 2", "tiles: 0x" + "f" * 5000),
    "line 4: cannot read the value 'two'": CLEAN.replace("tiles: 2", "tiles: !!bool two"),
    "line 4: tiles: expected a number of at most 30 digits": CLEAN.replace("tiles: 2", "tiles: " + "9" * 40),
    "line 8: cannot read the value": CLEAN.replace("spore", '"\\ud800"'),
    "line 8: .*cannot be printed": CLEAN.replace("spore", '"\\e[2J"'),
    "line 6: tiles: expected a number, got '1,000'": CLEAN.replace("tiles: 2\n", "").replace(
        "cards", "tiles: 1,000\ncards"
    ),
    "line 4: unacceptable character": CLEAN.replace("tiles: 2", "tiles: \x1b"),
    "simple key on line 4, could not find expected ':'": CLEAN.replace("tiles: 2", "tiles:2"),
    "flow sequence on line 2, expected": CLEAN.replace("[3, 0]]\ncontrol", "[3, 0]\ncontrol"),
    "line 1: .*found character '`'": f"```yaml\n{CLEAN}```\n",
    "line 9: expected a single document": CLEAN + "---\n" + CLEAN,
    "line 9: version: should be 1, got 2; a later format needs a newer Petri": CLEAN + "version: 2\nriver: []\n",
    "it is empty": "",
    "expected lines of `key: value`": "- 1\n",
    "nested more than 16 deep": "cells: " + "[" * 50 + "]" * 50,
    "with aliases expanded": ALIASES,
    "values, with aliases expanded": f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 100}]",
    "larger than the limit": CLEAN + "#" * 300_000,
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_layout_file_gets_its_name_the_line_and_the_cause(tmp_path, cause):
    path = tmp_path / "mine.yaml"
    path.write_text(BROKEN[cause], "utf-8")
    with pytest.raises(petri.InvalidInputError, match=f"mine.yaml.*{cause}"):
        petri.make("fungal", variant=path)


def test_a_layout_file_in_another_encoding_is_refused(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_bytes(CLEAN.replace("spore", "spöre").encode("latin-1"))
    with pytest.raises(petri.InvalidInputError, match="line 8: not UTF-8"):
        petri.make("fungal", variant=path)


@pytest.mark.parametrize(
    ("typed", "name"),
    [("spo\u0308re", "spöre"), ("2024-13-45", "2024-13-45"), ("👩\u200d🎨", "👩\u200d🎨"), ("菌", "菌")],
    ids=["accent apart", "like a date", "joined emoji", "Chinese"],
)
def test_a_card_may_have_any_name_that_prints(tmp_path, typed, name):
    path = tmp_path / "mine.yaml"
    path.write_text(CLEAN.replace("spore", typed), "utf-8")
    env = started("fungal", variant=path)
    env.reset(options={"position": env.position() | {"draw_pile": [typed]}})
    assert env.position()["draw_pile"] == [name]


@pytest.mark.parametrize("name", ["1", "007", "1.10", "1e3", "true"])
def test_a_name_that_looks_like_a_number_is_kept_as_typed(tmp_path, name):
    path = tmp_path / "mine.yaml"
    path.write_text(CLEAN.replace("spore", name))
    assert petri.make_game("fungal", variant=path).parameters()["cards"][0]["name"] == name


def test_cards_may_be_numbered_in_python():
    env = started("fungal", **MEANING | {"cards": [{"name": 1, "cells": [[0, 0]], "count": 3}]})
    env.reset(options={"position": env.position() | {"draw_pile": [1]}})
    assert env.position()["draw_pile"] == ["1"]


def test_a_position_means_the_same_however_it_was_typed():
    env = table(purple=[[1, 0]], turn=10)
    clean = env.position()
    typed = {key.upper(): value for key, value in clean.items()}
    typed |= {"TILES": [[["1", 0.0]], []], "TURN": "1e1", "HANDS": [["Pair", " spore "], ["SPORE", "pair"]]}
    env.reset(options={"position": typed})
    assert env.position() == clean
