"""Labels and arguments in agents' names, and the names that a folder shadows."""

import json
import sys
import types
import warnings
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import petri
from petri import InvalidInputError, load_agent
from petri.agents import spec as specs
from petri.agents.arguments import parse_arguments
from petri.agents.spec import AgentSpec
from tests.players import First, Fixed, Uniform

TINY = petri.make_game("fungal", variant="tiny")
parse = AgentSpec.parse


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory, in which a trained agent tells what it was loaded from."""

    def load_trained(spec, *_):
        agent = load_agent(First())
        agent.name, agent.loaded = spec.unlabelled, (spec.path, list(spec.options))
        return agent

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("petri_training.plugin.load_trained", load_trained)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "shown", "base", "options", "code"),
    [
        ("heuristic", "heuristic", "heuristic", [], False),
        ("mine=runs/a+search:8+Greedy", "mine", "runs/a", ["search:8", "greedy"], False),
        ("PPO + search = runs/a", "PPO + search", "runs/a", [], False),
        ("runs/lr=1", "runs/lr=1", "runs/lr=1", [], False),
        ("m:C(x=1e+3)", "m:C(x=1e+3)", "m:C", [], True),
        ("a=m.n:C(x='b=c')", "a", "m.n:C", [], True),
        ("a= m:C", "a", "m:C", [], True),
        ("a=mcts:10", "a", "mcts:10", [], False),
    ],
)
def test_what_a_name_says(here, name, shown, base, options, code):
    spec = parse(name)
    assert (str(spec), spec.name, spec.target, list(spec.options), spec.runs_code) == (name, shown, base, options, code)


def test_best_is_pinned_behind_a_label():
    assert [str(parse(name).pinned()) for name in ("old=best+greedy", "a=best", "m:C(x=best)")] == [
        "old=best-v3+greedy",
        "a=best-v3",
        "m:C(x=best)",
    ]


@pytest.mark.parametrize("folder", ["lr=0.1-seed0", "old=best", "a+b=c", "m:C(x=1)", "a=m:C"])
def test_a_path_that_exists_wins_over_the_syntax(here, folder):
    (here / folder).mkdir()
    name = f"{folder}+greedy"
    assert (parse(name).name, str(parse(name).pinned()), parse(name).path) == (name, name, Path(folder))
    assert load_agent(name).loaded == (Path(folder), ["greedy"])
    labelled = load_agent(f"mine={name}")
    assert (labelled.name, labelled.agent.loaded) == ("mine", (Path(folder), ["greedy"]))
    assert str(parse(f"mine={name}").with_path("copy")) == "mine=copy+greedy"


def test_a_folder_does_not_hide_that_a_name_may_import(here):
    (here / "a=m:C").mkdir()
    assert parse("a=m:C").runs_code


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["m:C", "a", "=", "(", ")", "x=1", "+", "greedy", " ", "\n", "/", ",", "."]), max_size=6)
)
def test_whatever_imports_is_reported(parts):
    name, imported = "".join(parts), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(specs, "import_object", lambda path: imported.append(path) or (lambda **_: First()))
        patch.setattr("petri_training.plugin.load_trained", lambda *_: load_agent(First()))
        try:
            load_agent(name)
        except InvalidInputError as error:
            cause = str(error)
        else:
            cause = None
    assert parse(name).runs_code or not imported, cause


def test_a_class_is_given_its_arguments_and_the_seed():
    name = "tests.players:Takes(checkpoint=runs/a b.pt, temperature=5e-1, sizes=[1, 2], note='a, b)', run=exit(3))"
    agent = load_agent(name, 7)
    assert agent.name == name
    assert agent._player.given == {
        "checkpoint": "runs/a b.pt",
        "temperature": 0.5,
        "seed": 7,
        "sizes": [1, 2],
        "note": "a, b)",
        "run": "exit(3)",
    }
    assert load_agent("mine=tests.players:Takes(checkpoint=a, seed=1)", 7)._player.given["seed"] == 1


SCALARS = st.none() | st.booleans() | st.integers(-999, 999) | st.text("a ,=()[]'\"\\#:", max_size=6)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from("abc"), SCALARS | st.lists(SCALARS, max_size=3)))
def test_quoted_arguments_come_through_unchanged(arguments):
    text = ", ".join(f"{key}={json.dumps(value)}" for key, value in arguments.items())
    assert parse_arguments(f"({text})", "m:C") == arguments


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tests.players:Takes", "missing a required argument: 'checkpoint'"),
        ("tests.players:Fixed(action=1, b=2)", "unexpected keyword argument 'b'"),
        ("tests.players:Fixed(action=1", "closing bracket"),
        ("tests.players:Fixed(3)", "key=value, not '3'"),
        ("tests.players:Fixed(action=1,024)", "key=value, not '024'"),
        ("tests.players:Fixed(action=)", "key=value"),
        ("tests.players:Fixed(action=1, action=2)", "twice"),
        ("tests.players:Fixed(action={a: 1})", "one value or a list"),
        ("tests.players:Fixed(action=!!python/name:os.system )", "the argument action"),
        (f"tests.players:Fixed(action={'1' * 5000})", "limit of 4,096"),
        ("heuristic=random", "the label must"),
        ("a=b=random", "unknown agent 'b=random'"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_name_is_refused(name, cause):
    with pytest.raises(InvalidInputError, match=cause):
        load_agent(name)


def test_a_label_changes_the_name_and_no_move():
    plain, labelled = (
        petri.play_match(TINY, [load_agent(name), load_agent("random")], 10) for name in ("heuristic", "a=heuristic")
    )
    assert (labelled.names, labelled.games) == (("a", "random"), plain.games)
    assert load_agent("a=heuristic").thread_safe


def test_a_labelled_best_finds_its_weights():
    agent = load_agent("old=best+search:0")
    agent.check(petri.make_game("fungal", variant="small"))
    assert agent.name == "old"


def test_classes_and_objects_are_named_by_their_own_name():
    assert [load_agent(each).name for each in (First, Fixed(0), Uniform, Uniform())] == [
        "First",
        "Fixed",
        "uniform",
        "uniform",
    ]


def test_an_agent_that_somebody_holds_keeps_its_name(monkeypatch):
    held = load_agent("careful")
    monkeypatch.setitem(sys.modules, "holder", types.SimpleNamespace(get=lambda: held))
    assert (load_agent("mine=holder:get").name, load_agent("holder:get").name) == ("mine", "holder:get")
    assert load_agent(held) is held
    assert held.name == "careful"


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch])
@pytest.mark.parametrize(
    ("name", "entry"),
    [(name, name) for name in ("random", "careful", "heuristic", "mcts:5", "best", "best-v1", "Best")]
    + [("old=best+greedy", "best"), ("a=random", "random")],
)
def test_a_shadowed_name_warns_and_plays_the_built_in_agent(here, name, entry, make):
    expected = load_agent(name).name
    make(here / entry)
    with pytest.warns(UserWarning, match=rf"write \./{entry}$"):
        agent = load_agent(name)
    assert (agent.name, parse(name).path) == (expected, None)
    with warnings.catch_warnings(action="error"):
        assert load_agent(f"./{entry}").loaded == load_agent(Path(entry)).loaded == (Path(entry), [])


def test_a_config_warns_as_it_pins_best(here):
    (here / "best").mkdir()
    with pytest.warns(UserWarning, match=r"write \./best$"):
        assert str(parse("best+greedy").pinned()) == "best-v3+greedy"
