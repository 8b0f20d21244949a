"""Penicillin's only chance: under `random_setup`, where each starting spot falls."""

from collections.abc import Sequence

from penicillin_env.game import Penicillin
from penicillin_env.state import SETUP
from petri.compiled.record import Array
from petri.core import chance
from petri.core.registry import make_game


class Chance(chance.Chance):
    """A random setup is a chosen one in which chance takes the seats' turns. An outcome is a cell."""

    def __init__(self, game: Penicillin) -> None:
        super().__init__(game)
        params = game.params
        self._chosen = make_game(game, random_setup=False)
        if params.random_setup:
            self.outcomes, self.most_events = params.rows * params.cols, params.max_spots
        # An action adds a feeler or uses two. Around it come at most a second end, a choice for each triangle,
        # the choice to sacrifice, and a round of passes.
        actions = params.max_spots * (params.max_feelers - 1) + params.max_spots * params.max_feelers // 2
        self.most_moves = params.max_spots + actions * (2 + params.max_feelers + params.players) + params.players

    def start(self) -> Array:
        return self._chosen.start([0])

    def odds(self, states: Array) -> dict[int, float]:
        if not self.outcomes or states["phase"][0] != SETUP:
            return {}
        cells = self.game.legal_actions(states).tolist()
        return dict.fromkeys(cells, 1 / len(cells))

    def fall(self, states: Array, outcome: int) -> Sequence[str]:
        return self.move(states, outcome)

    def outcome_name(self, outcome: int) -> str:
        return self.game.action_name(outcome, 0)
