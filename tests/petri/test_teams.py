"""Teams in matches, ratings, replays, the single-agent environments and OpenSpiel."""

import gymnasium
import numpy as np
import pyspiel
import pytest

import petri
import petri.adapters.open_spiel
from petri.core.rewards import seat_returns
from petri.evaluation.replay import Replay
from tests.commands import command

TEAMS = {"variant": "teams"}
pytestmark = pytest.mark.filterwarnings("ignore:Seats changes self.seats")


class Seats:
    """Plays carefully, and notes where it sat."""

    def __init__(self):
        self.agent, self.seats = petri.load_agent("careful", seed=0), set()

    def act(self, env):
        self.seats.add(env.possible_agents.index(env.agent_selection))
        return self.agent.act(env)


def test_a_teams_win_is_a_whole_win():
    match = petri.play_match("penicillin", ["heuristic", "random"], 8, **TEAMS)
    assert [(row["wins"], row["draws"], row["score"]) for row in match] == [(8, 0, 1), (0, 0, 0)]


def test_an_agent_that_is_given_a_team_plays_both_its_seats():
    one, other = Seats(), Seats()
    petri.play_match("penicillin", [one, other], 1, **TEAMS)
    assert (one.seats, other.seats) == ({0, 2}, {1, 3})


def test_with_an_agent_for_each_seat_the_partners_stay_together():
    match = petri.play_match("penicillin", ["heuristic", "random", "careful", "random"], 16, **TEAMS)
    assert all((game.seats[0] - game.seats[2]) % 2 == 0 for game in match.games)
    assert {game.seats[0] for game in match.games} == {0, 1, 2, 3}
    assert match.score(0) == match.score(2) == 1 - match.score(1) > 0.9


def test_another_number_of_agents_is_refused():
    with pytest.raises(petri.InvalidInputError, match="4 seats in 2 teams, but there are 3 agents"):
        petri.play_match("penicillin", ["careful"] * 3, 3, **TEAMS)


def test_the_command_scores_teams_and_its_replays_name_every_seat(tmp_path):
    ran = command(
        "match", "penicillin", "heuristic", "random", "--variant", "teams", "--games", 2, "--record", tmp_path
    )
    assert "team 0 scores 0.500, team 1 scores 0.500" in ran.out
    assert list(Replay.load(tmp_path / "game-0002.json").players) == ["random", "heuristic"] * 2


def test_a_tournament_rates_whole_teams():
    ratings = petri.play_tournament("penicillin", ["heuristic", "random"], 4, workers=1, quiet=True, **TEAMS)
    assert ratings["cross_table"] == [[None, 1], [0, None]]


def test_mixed_partners_take_no_points_from_each_other():
    """Whoever is with `heuristic` wins, and draws with it would lift that one's score against it."""
    agents = {"heuristic": "heuristic", "a": "random", "b": "random", "c": "random"}
    ratings = petri.play_tournament("penicillin", agents, 48, partners="mixed", workers=1, quiet=True, **TEAMS)
    assert ratings["agents"][0]["name"] == "heuristic"
    assert ratings["cross_table"][0] == [None, 1, 1, 1]


def test_the_shaped_return_goes_by_the_teams_margin():
    paid, scores = np.array([[1.0, -1, 1, -1]]), np.array([[9, 3, 1, 5]])
    returns = seat_returns(paid, scores, np.array([True]), (0.5, 4.0), 2)
    assert returns[0] == pytest.approx((0.5 + 0.5 * np.tanh(2 / 4)) * paid[0])


@pytest.mark.parametrize(("with_partner", "learners"), [(True, {1}), (False, {1, 3})])
def test_a_lone_learner_has_a_partner_or_moves_for_it(with_partner, learners):
    opponent, partner, learner = Seats(), Seats(), Seats()
    options = {"opponent": opponent, "partner": partner if with_partner else None, "seat": 1}
    env, ended = gymnasium.make("petri:Penicillin-v0", **options, **TEAMS).unwrapped, False
    env.reset(seed=0)
    while not ended:
        _, reward, ended, _, _ = env.step(learner.act(env.aec))
    assert (opponent.seats, learner.seats, partner.seats) == ({0, 2}, learners, {1, 3} - learners)
    assert reward == env.aec.game.results(env.aec.states)[0][0, 1]


def test_a_partner_needs_teams():
    with pytest.raises(petri.InvalidInputError, match="partner needs a game with teams"):
        gymnasium.make("petri:Penicillin-v0", partner="careful")


def test_open_spiel_pays_partners_alike():
    state = pyspiel.load_game("petri_penicillin(variant=teams)").new_initial_state()
    agents = [petri.load_agent(name, seed=0) for name in ("heuristic", "random")]
    while not state.is_terminal():
        state.apply_action(agents[state.current_player() % 2].act(state))
    assert state.returns() == [1, -1, 1, -1]
