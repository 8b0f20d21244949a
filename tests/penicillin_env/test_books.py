"""The books of openings: what they hold, and how matches and agents use them."""

import hashlib
import itertools
import runpy
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import petri
from penicillin_env.books import read_book
from penicillin_env.params import BOOKS
from petri.core.chance import Node, find_chance
from petri.evaluation.match import Match
from petri.testing.playing import started
from petri.tournament.playing import PairingResult
from petri.tournament.ratings import rate, surely_beats

DIGESTS = {
    "openings": "6914547513b08ca6",
    "openings-test": "3e1afd34fc5afbcd",
    "small-openings": "afd5bd8f2412d7ea",
    "small-openings-test": "c457dfa7b30b45fa",
    "four-openings": "5d9dc41c64f1b3f4",
    "four-openings-test": "8819a439b011085d",
    "teams-openings": "e5235bfd8da332ee",
    "teams-openings-test": "f6505006f5d59af9",
}
TEST = petri.make_game("penicillin", variant="small-openings-test")


@pytest.mark.parametrize("name", BOOKS)
def test_a_book_is_frozen(name):
    assert len(book := read_book(name)) == (200 if name.endswith("-test") else 1000)
    assert hashlib.sha256(book.astype("<i2").tobytes()).hexdigest()[:16] == DIGESTS[name]


@pytest.mark.parametrize("name", BOOKS)
def test_every_opening_is_a_whole_and_legal_setup(name):
    game, book = petri.make_game("penicillin", variant=name), read_book(name).astype(np.int64)
    empty, every = petri.make_game(game, book="none"), np.arange(len(book))
    placed, begun = empty.start(every), game.start(game.seeds_on(every, every))
    empty.play(placed, np.repeat(every, book.shape[1]), book.ravel())
    assert not placed["status"].any()
    assert not begun["steps"].any()
    assert (game.position(begun)["phase"], game.position(begun)["to_move"]) == ("action", 0)
    for view in game.views.values():
        assert all(map(np.array_equal, game.observe(view, begun, every), empty.observe(view, placed, every)))


@pytest.mark.parametrize("name", [name for name in BOOKS if not name.endswith("-test")])
def test_no_opening_is_within_one_spot_of_an_image_of_another(name):
    both, owners = np.concatenate([read_book(name), read_book(f"{name}-test")]), {}
    for symmetry in (game := petri.make_game("penicillin", variant=name)).symmetries():
        for number, cells in enumerate(symmetry.actions[both].tolist()):
            spots = frozenset(zip(cells, itertools.cycle(range(game.players))))
            assert {owners.setdefault(spots - {spot}, number) for spot in spots} == {number}


def test_the_seeds_draw_the_openings_evenly():
    counts = np.bincount(petri.make_game(TEST).drawn_boards(range(20_000)))
    assert (len(counts), counts.min() > 60, counts.max() < 140) == (200, True, True)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"book": "small-openings"}, r"needs paper_mm to be \(140, 140\)"),
        ({"variant": "small-openings", "players": 3}, "needs players to be 2, not 3"),
        ({"variant": "small-openings", "random_setup": True}, "needs random_setup to be False"),
        ({"variant": "four", "book": "teams-openings"}, "needs teams to be 2, not 0"),
        ({"book": "../small-openings"}, "unknown book"),
        ({"book": 3}, "unknown book"),
    ],
)
def test_a_book_that_does_not_fit_is_refused(parameters, cause):
    with pytest.raises(petri.InvalidInputError, match=cause):
        petri.make_game("penicillin", **parameters)


def test_a_book_is_named_in_any_case_and_left_out_by_none():
    assert petri.make_game("penicillin", variant="small", Book=" Small-Openings ").num_boards == 1000
    for nothing in (None, "None"):
        assert started(petri.make_game(TEST, book=nothing)).position()["spots"] == []


def test_a_match_plays_every_opening_once_from_each_seat():
    match = petri.play_match(TEST, ["careful", "heuristic"], 400, seed=3)
    assert Counter((game.opening, game.seats) for game in match.games) == Counter(
        itertools.product(range(200), [(0, 1), (1, 0)])
    )
    shorter, other = (petri.play_match(TEST, ["careful", "heuristic"], 20, seed) for seed in (3, 4))
    assert shorter.games == match.games[:20]
    assert [game.opening for game in other.games] != [game.opening for game in shorter.games]
    played = match.games[7]
    replayed = petri.Replay(TEST, played.seed, played.actions).env()
    assert (replayed.board, tuple(replayed.rewards.values())) == (played.opening, played.rewards)


def test_an_opening_that_is_played_again_is_still_one_sample():
    match = petri.play_match(TEST, ["careful", "heuristic"], 400)
    again = [type(game)(**vars(game) | {"seed": game.seed + turn}) for turn in range(4) for game in match.games]
    assert Match(match.names, again).interval() == pytest.approx(match.interval())
    assert len(petri.play_match(TEST, ["careful", "random"], 1000, keep_actions=False).games.samples()[1]) == 1000
    assert petri.play_match(TEST, ["careful", "random"], 1000).games.samples()[1].max() == 199


def test_a_tournament_takes_an_opening_as_one_sample_too():
    won = np.where(np.arange(20) < 13, 1.0, -1.0)[:, None, None] * np.array([[1, -1], [1, -1]])
    once, seeds, openings = (
        [PairingResult((0, 1), np.tile(won, (times, 1, 1)), 40 * times, openings=size)]
        for times, size in ((1, 0), (10, 0), (10, 20))
    )
    assert [surely_beats(results, 0, 1) for results in (once, seeds, openings)] == [False, True, False]
    widths = [np.ptp(rate(results, 2, 1, 0)[1][0]) for results in (once, seeds, openings)]
    assert widths[2] == pytest.approx(widths[0], rel=0.15)
    assert widths[1] < widths[0] / 2


def test_chance_picks_the_opening_in_one_event():
    root, env = Node.root(find_chance(TEST)), started(TEST)
    assert root.odds == dict.fromkeys(range(200), 1 / 200)
    assert (TEST.position(root.after(env.board).states), root.after(env.board).odds) == (env.position(), {})


def test_agents_of_a_sheet_play_it_with_any_book_and_without_a_warning(tmp_path):
    runs = pytest.importorskip("tests.training.runs")
    folder = runs.train(tmp_path / "run", game="penicillin", variant="small-openings", steps=runs.ROLLOUT)
    with warnings.catch_warnings(action="error"):
        for game in (TEST, petri.make_game(TEST, book="none")):
            assert len(petri.play_match(game, [folder, "best+search:0"], 2).games) == 2


@pytest.mark.heavy
def test_the_script_goes_on_where_it_stopped(tmp_path):
    main = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "generate_openings.py"))["main"]
    sheet = main.__globals__["SHEETS"]["small"]._replace(candidates=150)
    main.__globals__.update(TRAINING=8, TEST=2, SHEETS={"small": sheet})
    with pytest.raises(SystemExit, match="of 10 openings so far"):
        main("small", tmp_path / "parts", "1")
    for folder in ("parts", "whole"):
        main("small", tmp_path / folder)
    for name, size in (("small-openings.txt", 8), ("small-openings-test.txt", 2)):
        assert np.loadtxt(tmp_path / "parts" / name).shape == (size, 8)
        assert (tmp_path / "parts" / name).read_text() == (tmp_path / "whole" / name).read_text()
