"""One small example for each rule and ruling. Places are (row, col), 10 mm apart."""

import pytest

import petri
from petri.testing.playing import assert_refused, legal, over, play, rewards, scores, started
from tests.penicillin_env.sheets import (
    FAR,
    PASS,
    A,
    B,
    C,
    cell,
    link,
    open_triangle,
    place,
    sacrifice,
    sheet,
    spot,
    spot_on,
    strengthen,
    turn,
)

# The paper and the setup


@pytest.mark.parametrize(("variant", "rows", "cols"), [("standard", 28, 20), ("letter", 27, 20), ("small", 13, 13)])
def test_the_lattice_keeps_every_spot_on_the_sheet(variant, rows, cols):
    env = petri.make("penicillin", variant=variant)
    assert env.view.shape[:2] == (rows, cols)
    assert env.action_space("player_0").n == 4 * rows * cols + 1


def test_the_default_is_two_players_on_a4():
    parameters = petri.make("penicillin").game.parameters()
    assert (parameters["players"], parameters["paper_mm"], parameters["max_feelers"]) == (2, [210, 297], 5)


@pytest.mark.parametrize(("spot_mm", "has_room"), [(20, True), (20.01, False)])
def test_spots_may_touch_but_not_overlap(spot_mm, has_room):
    env = play(sheet(phase="setup", spot_mm=spot_mm), place((5, 5)))
    assert (place((5, 7)) in legal(env)) == has_room
    assert_refused(env, place((6, 6)), "no room: it would overlap the spot on r5c5")


def test_setup_goes_in_seat_order_and_then_player_0_begins():
    env, movers = started("penicillin", players=3, starting_spots=2), []
    while turn(env)[1] == "setup":
        assert_refused(env, PASS, "in setup, place a spot")
        movers.append(turn(env)[0])
        env.step(min(legal(env)))
    assert movers == [0, 1, 2, 0, 1, 2]
    assert turn(env) == (0, "action")


def test_setup_ends_early_when_no_cell_has_room():
    env = play(started("penicillin", paper_mm=(60, 20)), 0, 2, 4)
    assert scores(env) == [2, 1]
    assert turn(env) == (0, "action")


def test_the_seed_plays_a_random_setup():
    first, same, other = (started("penicillin", seed, random_setup=True) for seed in (1, 1, 2))
    assert (turn(first), scores(first)) == ((0, "action"), [6, 6])
    assert first.position() == same.position() != other.position()


def test_a_random_setup_chooses_uniformly():
    batch = petri.make_batch("penicillin", 1000, seed=0, paper_mm=(60, 20), random_setup=True)
    batch.reset()
    firsts = [batch.position(game)["spots"][0]["cell"] for game in range(1000)]
    assert [firsts.count(first) for first in range(5)] == pytest.approx([200] * 5, abs=50)


# Strengthening and linking


@pytest.mark.parametrize("cap", [2, 5, 6, 8])
def test_a_spot_is_strengthened_up_to_max_feelers(cap):
    env = sheet(spot(A, feelers=cap - 1), spot(B, feelers=cap), spot(FAR, 1), max_feelers=cap)
    assert_refused(env, strengthen(B), f"already has {cap} feelers")
    assert spot_on(play(env, strengthen(A)), A)["feelers"] == cap


def test_only_living_spots_of_your_own_can_act():
    env = sheet(spot(A), spot(B, damage=2), spot(FAR, 1))
    assert legal(env) == {strengthen(A)}
    assert_refused(env, strengthen(B), "that spot is dead")
    assert_refused(env, strengthen(FAR), "belongs to player_1")
    assert_refused(env, strengthen(C), "no spot on that cell")
    assert_refused(env, link(A), "has no partner")


def test_after_the_first_end_only_a_second_end_is_legal():
    env = play(sheet(spot(A), spot(B), spot(C), allow_pass=True), link(A))
    assert legal(env) == {link(B), link(C)}
    assert_refused(env, link(A), "two different spots")
    assert_refused(env, PASS, "choose the second end")


def test_a_line_uses_a_feeler_for_good_even_when_the_other_end_dies():
    env = sheet(spot(A), spot(B, damage=2), spot(C), spot((12, 12)), lines=[(A, B)])
    assert_refused(env, link(A), "no free feeler")


def test_two_spots_are_joined_only_once():
    env = play(sheet(spot(A, feelers=2), spot(B, feelers=2), spot(C), lines=[(A, B)]), link(A))
    assert_refused(env, link(B), "already joined")


@pytest.mark.parametrize("third", [{}, {"damage": 2}, {"bred": True}], ids=["living", "dead", "just bred"])
def test_any_third_spot_of_yours_blocks_a_line(third):
    env = play(sheet(spot(A), spot(B), spot(C), spot((2, 7), **third), phase="paid_action"), link(A))
    assert_refused(env, link(B), "would touch a third spot")


@pytest.mark.parametrize(("spot_mm", "blocked"), [(20, True), (19.99, False)])
@pytest.mark.parametrize(("end", "third"), [((2, 12), (3, 7)), ((8, 10), (4, 3))], ids=["level", "slanted"])
def test_a_line_that_just_grazes_a_spot_is_blocked(end, third, spot_mm, blocked):
    env = play(sheet(spot(A), spot(end), spot(third), spot_mm=spot_mm), link(A))
    assert (link(end) not in legal(env)) == blocked


def test_opponents_spots_and_lines_never_block():
    own, theirs = ((0, 4), (4, 4)), ((0, 10), (4, 10))
    others = [spot((2, 7), 1), *(spot(at) for at in own), *(spot(at, 1) for at in theirs)]
    env = play(sheet(spot(A), spot(B), *others, lines=[own, theirs]), link(A), link(B))
    assert [cell(A), cell(B)] in env.position()["lines"]


# Triangles


def test_a_line_is_checked_only_when_drawn():
    env = play(open_triangle(spot((2, 7))), link(B), link(C))
    assert turn(env) == (0, "breed")


def test_a_triangle_both_attacks_and_breeds():
    env = play(open_triangle(spot((4, 8), 1)), link(B), link(C))
    assert spot_on(env, (4, 8))["damage"] == 1
    assert spot_on(play(env, place((4, 4))), (4, 4)) == spot((4, 4), bred=True)


def test_an_attack_spares_no_opponent_and_never_hurts_its_maker():
    env = open_triangle(spot((4, 4), 1), spot((4, 7), 2, damage=1), spot((7, 4), 0), spot((9, 9), 1), players=3)
    play(env, link(B), link(C))
    assert [spot_on(env, at)["damage"] for at in ((4, 4), (4, 7), (7, 4), (9, 9))] == [1, 2, 0, 0]
    assert scores(env) == [4, 3, 0]


@pytest.mark.parametrize(("spot_mm", "damage"), [(20, 1), (19.99, 0)])
def test_a_disc_that_just_touches_the_border_is_hit(spot_mm, damage):
    env = play(open_triangle(spot((1, 7), 1), spot_mm=spot_mm), link(B), link(C))
    assert spot_on(env, (1, 7))["damage"] == damage


def test_a_dead_corner_spoils_a_triangle():
    env = play(open_triangle(spot((4, 8), 1), corner_damage=2), link(B), link(C))
    assert spot_on(env, (4, 8))["damage"] == 0
    assert turn(env) == (0, "sacrifice")


def test_three_spots_in_a_row_make_no_triangle():
    beyond = (2, 18)
    spots = spot(A, feelers=2), spot(B, feelers=2), spot(beyond, feelers=2), spot((2, 15), 1)
    env = play(sheet(*spots, lines=[(A, B), (A, beyond)]), link(B), link(beyond))
    assert spot_on(env, (2, 15))["damage"] == 0


def double_triangle():
    """The line from B to C closes one triangle with A and one with D. An opponent's spot lies on that line."""
    d = (12, 12)
    spots = spot(d, feelers=2), spot(A, feelers=2), spot(B, feelers=3), spot(C, feelers=3), spot((7, 7), 1)
    return play(sheet(*spots, lines=[(d, B), (d, C), (A, B), (A, C)]), link(B), link(C))


def test_a_spot_under_two_new_triangles_takes_two_damage():
    assert spot_on(double_triangle(), (7, 7))["damage"] == 2


@pytest.mark.parametrize("first", [place((4, 4)), PASS], ids=["bred", "declined"])
def test_triangles_breed_one_by_one_in_the_order_of_their_third_corners(first):
    env = double_triangle()
    assert_refused(env, place((10, 10)), "wholly inside the triangle")
    env.step(first)
    assert_refused(env, place((3, 7)), "wholly inside the triangle")
    assert turn(play(env, place((10, 10)))) == (0, "sacrifice")


@pytest.mark.parametrize(("spot_mm", "fits"), [(20, True), (20.01, False)])
def test_a_bred_spot_may_touch_a_side_but_not_cross_it(spot_mm, fits):
    env = play(open_triangle(spot_mm=spot_mm), link(B), link(C))
    assert (place((3, 6)) in legal(env)) == fits


def test_a_bred_spot_may_lie_over_a_line_but_not_over_a_dead_spot():
    ends = (4, 0), (4, 16)
    env = open_triangle(*(spot(at, 1) for at in ends), spot((7, 4), 1, damage=2), lines=[ends])
    assert place((4, 5)) in legal(play(env, link(B), link(C)))
    assert_refused(env, place((6, 4)), "no room")
    assert_refused(env, strengthen(A), "a triangle waits")


def test_a_triangle_without_room_is_skipped_unasked():
    a, b, c = (0, 0), (0, 3), (3, 0)
    env = sheet(*(spot(at, feelers=2) for at in (a, b, c)), lines=[(a, b), (a, c)])
    assert turn(play(env, link(b), link(c))) == (0, "sacrifice")


def test_a_bred_spot_is_not_ready_until_the_next_turn():
    env = play(open_triangle(), link(B), link(C), place((4, 4)), sacrifice(A))
    assert_refused(env, strengthen((4, 4)), "bred in this turn")
    play(env, strengthen(A), PASS, strengthen(FAR), PASS)
    assert strengthen((4, 4)) in legal(env)


# The turn


def test_the_free_action_is_compulsory_and_comes_before_any_sacrifice():
    env = sheet(spot(A), spot(FAR, 1))
    assert_refused(env, PASS, "an action is due")
    assert_refused(env, sacrifice(A), "an action is due")


def test_a_player_who_cannot_act_is_skipped_unasked():
    env = sheet(spot(A), spot(B, 1, feelers=5), spot(C, 2), players=3)
    assert turn(play(env, strengthen(A), PASS)) == (2, "action")


def test_each_sacrifice_buys_one_compulsory_action():
    env = play(sheet(spot(A), spot(B), spot(FAR, 1), allow_pass=True), strengthen(A))
    assert_refused(env, strengthen(A), "sacrifice for another, or pass")
    env.step(sacrifice(B))
    assert_refused(env, PASS, "compulsory")
    play(env, strengthen(A), sacrifice(B), strengthen(A))
    assert (spot_on(env, A)["feelers"], spot_on(env, B)["damage"], scores(env)) == (4, 2, [1, 1])


def test_a_spot_just_bred_may_be_sacrificed():
    env = play(open_triangle(), link(B), link(C), place((4, 4)), sacrifice((4, 4)))
    assert spot_on(env, (4, 4))["damage"] == 1


def test_a_sacrifice_must_leave_an_action_possible():
    env = play(sheet(spot(A, damage=1), spot(B, feelers=5), spot((2, 7), damage=2)), strengthen(A))
    assert legal(env) == {sacrifice(B), PASS}
    assert_refused(env, sacrifice(A), "no action would be possible")


def test_the_turn_ends_unasked_when_no_sacrifice_is_legal():
    assert turn(play(sheet(spot(A, damage=1), spot(FAR, 1)), strengthen(A))) == (1, "action")


def test_with_allow_pass_the_game_ends_when_all_who_could_act_have_passed():
    env = play(sheet(spot(A), spot(B, 1, feelers=5), spot(C, 2), players=3, allow_pass=True), PASS)
    assert turn(env) == (2, "action")
    assert over(play(env, PASS))


def test_an_action_cancels_earlier_passes_and_ending_its_turn_is_no_pass():
    env = play(sheet(spot(A), spot(FAR, 1), allow_pass=True), PASS, strengthen(FAR), PASS, PASS)
    assert turn(env) == (1, "action")
    assert over(play(env, PASS))


# The end


def test_the_game_ends_when_nobody_can_act_and_equal_scores_share():
    env = play(sheet(spot(A, feelers=4), spot(FAR, 1, feelers=5)), strengthen(A))
    assert all(env.terminations.values())
    assert not any(env.truncations.values())
    assert rewards(env) == [0, 0]


def test_a_reward_counts_the_opponents_below_less_those_above():
    spots = spot(A), spot(B), spot(C, 1, damage=1), spot(FAR, 2), spot((12, 12), 3, damage=2)
    env = play(sheet(*spots, players=4, allow_pass=True), PASS, PASS, PASS)
    assert scores(env) == [2, 1, 1, 0]
    assert rewards(env) == [1, 0, 0, -1]
