"""One small example for each rule and ruling. `table` draws the board."""

from collections import Counter

from petri.testing.playing import assert_refused, legal, over, play, rewards, scores, started
from tests.fungal_env.tables import REDRAW, card, deck, table, tiles

TOP_ROW = [(1, 0), (2, 0), (3, 0)]
GREEN_ARM = [(4, 3), (4, 2), (4, 1), (3, 1), (2, 1)]


def test_purple_moves_first_from_a_full_hand_on_an_empty_board():
    position = started("fungal").position()
    assert (position["to_move"], position["turn"], position["tiles"], position["discards"]) == (0, 0, [[], []], [])
    assert [len(heap) for heap in (*position["hands"], position["draw_pile"])] == [3, 3, 24]


def test_the_cores_are_not_among_the_tiles():
    assert tiles(play(table(tiles=2), card("pair", 1, 0)), 0) == {(1, 0), (2, 0)}


def test_a_pattern_is_laid_from_its_smallest_offset_and_never_turned():
    env = play(table(hands=(["hook", "hook"], ["spore", "spore"])), card("hook", 1, 0))
    assert tiles(env, 0) == {(1, 0), (2, 0), (2, 1)}


def test_the_same_number_is_the_same_move_from_greens_chair():
    env = play(table(hands=(["spore", "spore"], ["hook", "hook"]), to_move=1), card("hook", 1, 0))
    assert tiles(env, 1) == {(3, 4), (2, 4), (2, 3)}


def test_new_tiles_support_each_other():
    env = play(table(hands=(["line", "line"], ["spore", "spore"])), card("line", 1, 0))
    assert tiles(env, 0) == set(TOP_ROW)


def test_a_placement_needs_the_card_the_board_and_a_neighbour():
    env = table(TOP_ROW)
    assert_refused(env, card("line", 0, 1), "not in your hand")
    assert_refused(env, card("pair", 4, 0), "leave the board")
    assert_refused(env, card("pair", 3, 0), "tile of your own colour")
    assert_refused(env, card("spore", 2, 2), "next to a cell of your colour")


def test_a_core_keeps_its_colour_for_good():
    env = table([(0, 1), (0, 2), (0, 3), (1, 3), (2, 3), (3, 3), (4, 3)])
    assert_refused(env, card("spore", 4, 4), "cover a core")
    assert_refused(env, card("spore", 0, 0), "cover a core")


def test_a_pattern_is_never_laid_in_part():
    assert_refused(table(tiles=1), card("pair", 1, 0), "needs 2 new tiles, and the supply holds 1")


def test_a_flip_needs_no_tile():
    env = table(TOP_ROW, GREEN_ARM, tiles=8)
    assert legal(env) == {card("spore", 2, 1), card("spore", 3, 1), card("pair", 2, 1), card("pair", 3, 1), REDRAW}
    assert (2, 1) in tiles(play(env, card("spore", 2, 1)), 0)


def test_what_is_cut_off_returns_to_the_supply():
    env = play(table(TOP_ROW, GREEN_ARM, tiles=8), card("spore", 3, 1))
    assert tiles(env, 1) == {(4, 3), (4, 2), (4, 1)}
    assert (3, 4) in tiles(play(env, card("spore", 1, 0)), 1)


def test_freed_tiles_come_too_late_to_pay_for_the_same_placement():
    green = [(4, 3), (4, 2), (3, 2), (2, 2), (2, 1)]
    flip_and_cut = card("pair", 1, 2)
    assert_refused(table([(0, 1), (1, 1)], green, tiles=7), flip_and_cut, "supply holds 0")
    assert (2, 1) not in tiles(play(table([(0, 1), (1, 1)], green, tiles=8), flip_and_cut), 1)


def test_a_played_card_is_discarded_and_replaced():
    position = play(table(), card("spore", 1, 0)).position()
    assert position["discards"] == ["spore"]
    assert Counter(position["hands"][0]) in (Counter(["pair", "line"]), Counter(["pair", "hook"]))


def test_a_redraw_is_legal_even_when_a_card_could_be_played():
    env = table()
    assert len(legal(env)) > 1
    position = play(env, REDRAW).position()
    assert sorted(position["discards"]) == ["pair", "spore"]
    assert set(position["hands"][0]) <= {"line", "hook"}
    assert (position["to_move"], position["turn"]) == (1, 1)


def test_the_discards_are_shuffled_only_when_a_card_must_be_drawn():
    env = play(table(discards=["line", "line", "hook"]), card("spore", 1, 0))
    assert (env.position()["draw_pile"], len(env.position()["discards"])) == ([], 4)
    env.step(card("spore", 1, 0))
    assert (len(env.position()["draw_pile"]), env.position()["discards"]) == (4, [])


def test_a_redraw_takes_the_last_of_the_pile_and_may_get_its_own_cards_back():
    hands = {
        tuple(sorted(play(table(discards=["line", "line", "hook"], seed=seed), REDRAW).position()["hands"][0]))
        for seed in range(30)
    }
    assert hands == {("hook", "hook"), ("hook", "line"), ("hook", "pair"), ("hook", "spore")}


NEARLY_WON = [*TOP_ROW, (4, 0), (3, 1), (0, 1), (0, 2), (0, 3), (1, 3)]


def test_filling_both_control_areas_wins():
    env = table(NEARLY_WON)
    assert scores(env) == [3, 0]
    env.step(card("spore", 0, 4))
    assert (scores(env), rewards(env), all(env.terminations.values())) == ([4, 0], [1, -1], True)


def test_a_win_comes_before_a_deadlock_and_before_the_turn_limit():
    env = play(table(NEARLY_WON, tiles=10, turn=149), card("spore", 0, 4))
    assert (rewards(env), any(env.truncations.values())) == ([1, -1], False)


def test_a_deadlock_is_a_draw_and_comes_before_the_turn_limit():
    env = play(table(tiles=1, turn=149), card("spore", 1, 0))
    assert (rewards(env), all(env.terminations.values()), any(env.truncations.values())) == ([0, 0], True, False)


def test_a_deadlock_looks_at_the_whole_deck_and_not_at_the_hands():
    env = play(table(hands=(["line", "line"], ["hook", "hook"]), tiles=1), REDRAW)
    assert legal(env) == {REDRAW}
    assert not over(env)


def test_a_game_that_begins_in_a_deadlock_ends_after_its_first_turn():
    env = started("fungal", variant="small", tiles=1, cards=deck(6, pair=[[0, 0], [1, 0]]))
    assert not over(env)
    assert all(play(env, *legal(env)).terminations.values())


def test_the_turn_limit_truncates_and_pays_nothing():
    env = play(table(NEARLY_WON, turn=148), REDRAW)
    assert not over(env)
    env.step(REDRAW)
    assert (rewards(env), any(env.terminations.values()), all(env.truncations.values())) == ([0, 0], False, True)
