"""A number that may mean two things is refused by name, and every other keeps its value."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import petri
from petri.files.schema import Count, Model, Real, validate
from petri.files.storage import write_yaml
from petri.files.yaml import parse_settings, parse_yaml, read_yaml
from petri.tournament.config import load_tournament
from petri_training.sweep.config import load_sweep


class Settings(Model):
    steps: Count = 1
    sizes: list[Count] = []
    rate: Real = 0
    plain: int = 0


def read(text):
    return validate(Settings, *parse_yaml(text, "mine.yaml"))


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("[1,000]", "1,000"),
        ("[512, 1,024]", "1,024"),
        ("[512,1,024]", "512,1,024"),
        ("[512, 1,500]", "1,500"),
        ("[500,000, 1,000,000]", "500,000"),
        ("[1,250,500, 7]", "1,250,500"),
        ("[12,34,567, 7]", "12,34,567"),
        ("[1,234.5, 7]", "1,234.5"),
        ("[0,5, 0,9]", "0,5"),
        ("[0,001]", "0,001"),
        ("[2,5e-4, 1e-3]", "2,5e-4"),
        ("[-1,5, 2]", "-1,5"),
        ("[\n 1,500,\n 2,500]", "1,500"),
        ("[[1, 2], [3,000]]", "3,000"),
        ("[mcts:1,000, careful]", "mcts:1,000"),
        ("{steps: 1,000}", "1,000"),
        ("{steps: 1,500, seed: 2}", "1,500"),
        ("{rate: 0,5}", "0,5"),
    ],
)
def test_a_number_that_commas_may_have_split_is_named(text, number):
    for parse in (lambda: parse_yaml(f"a: 1\nb: {text}", "mine.yaml"), lambda: parse_settings([f"b={text}"])):
        with pytest.raises(petri.InvalidInputError, match=f"line .: '{number}' may be one number or several"):
            parse()


@pytest.mark.parametrize(
    "text",
    [
        *("[512,256]", "[64,128]", "[0,1,2]", "[0,5]", "[100,200,300]", "[0,1,2, 3,4,5]", "[1024,2048,4096]"),
        *("[0.997,0.5]", "[1.5, 2.5]", "[1,0.5]", "[0.5,0.05]", "[1e-3,3e-4]", "[[0,0], [1,0]]", '["1,000", 2]'),
        *('{"a":1,"b":[10,100]}', "[1, 200]", "[1,\n200]"),
    ],
)
def test_an_ordinary_list_keeps_its_items(text):
    assert parse_yaml(text, "")[0] == json.loads(text)


def test_padded_items_and_tight_mappings_are_ordinary():
    assert parse_yaml("[[01,02,03], {a: 1,b: 2}, {1: 5,2: 6}]", "")[0] == [[1, 2, 3], {"a": 1, "b": 2}, {1: 5, 2: 6}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("steps: 200.000", "steps: 200.000 may mean 200000 or 200"),
        ("steps: '200.000'", "200.000 may mean"),
        ("steps: 1.500", "1.500 may mean 1500 or 1.5"),
        ("plain: 200.000", "plain: 200.000 may mean"),
        ("sizes: [1, 2.000]", r"sizes\[1\]: 2.000 may mean"),
        ("steps: 1.000.000", "'1.000.000'; write thousands"),
        ("steps: 200 000", "'200 000'; write thousands"),
        ("rate: 0,5", "'0,5'; .* fractions with a point"),
    ],
)
def test_a_number_with_separators_is_named(text, cause):
    with pytest.raises(petri.InvalidInputError, match=f"mine.yaml, line 1: .*{cause}"):
        read(text)


def test_a_point_is_a_fraction_where_it_can_be_nothing_else():
    assert read("steps: 200.0\nsizes: [1000.000, 1.500e3]\nrate: 1.500") == Settings(
        steps=200, sizes=[1000, 1500], rate=1.5
    )


@pytest.mark.parametrize(
    ("load", "config", "setting"),
    [
        (load_sweep, "fungal-curves", "steps=200.000"),
        (load_sweep, "fungal-curves", "grid.minibatch=[512, 1.024]"),
        (load_tournament, "fungal-ladder", "parameters.max_turns=1.000"),
        (load_tournament, "fungal-ladder", "fewer_games={best: 1.000}"),
    ],
)
def test_the_doubt_reaches_a_key_that_is_checked_later(load, config, setting):
    with pytest.raises(petri.InvalidInputError, match=r"\.0\d\d may mean"):
        load(config, parse_settings([setting]))


@pytest.mark.parametrize(("old", "new"), [('"seed": 7', '"seed": 7.000'), ('"actions": [', '"actions": [1.000,')])
def test_a_replay_has_the_same_doubt(old, new, tmp_path):
    text = petri.Replay(petri.make_game("fungal", variant="tiny"), 7, []).to_json()
    (tmp_path / "game.json").write_text(text.replace(old, new).replace(",]", "]"))
    with pytest.raises(petri.InvalidInputError, match=r"\.000 may"):
        petri.Replay.load(tmp_path / "game.json")


NUMBERS = st.integers(-(10**7), 10**7) | st.floats(-1e7, 1e7)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(NUMBERS, max_size=40))
def test_what_a_program_writes_is_read_back(tmp_path_factory, numbers):
    data, path = {"list": numbers, "nested": [numbers[:2]]}, Path(tmp_path_factory.getbasetemp(), "written.yaml")
    write_yaml(path, data)
    assert read_yaml(path)[0] == data
    for separators in ((",", ":"), (", ", ": ")):
        assert parse_yaml(json.dumps(data, separators=separators), "")[0] == data


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(0, 10**7), min_size=1, max_size=3), st.integers(1000, 10**9))
def test_thousands_among_other_items_are_never_read(others, large):
    with pytest.raises(petri.InvalidInputError, match="may be one number"):
        parse_yaml(f"[{', '.join(f'{number:,}' for number in [*others, large])}]", "")
