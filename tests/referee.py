"""What the games behind a single-seat adapter really paid, to hold a library's training rows against."""

import numpy as np
import pytest

SEATS = [
    pytest.param(game, {"variant": "small", "seat": seat, **options}, id=f"{game}-{seat}")
    for game, seats, options in [("fungal", 2, {}), ("penicillin", 3, {"players": 3, "starting_spots": 2})]
    for seat in range(seats)
]


class Referee:
    """Reads each result from the state of a `Solo`'s game as it ends."""

    def __init__(self, solo):
        self.results, self.ended_by_others = [[] for _ in range(solo.num_envs)], 0
        step = solo.step

        def watched(actions):
            before = solo.states["steps"].copy()
            outcome = step(actions)
            for index in np.flatnonzero(solo.states["status"]):
                result = solo.game.results(solo.states)[0][index, solo.seats[index]]
                self.results[index].append(result)
                self.ended_by_others += result != 0 and solo.states["steps"][index] > before[index] + 1
            return outcome

        solo.step = watched


def game_sums(rewards, ended):
    """The rewards of one environment's rows, added up for each finished game."""
    return np.diff(np.cumsum(rewards)[np.asarray(ended)], prepend=0).tolist()
