"""A user's own object as an agent."""

from typing import Any

import numpy as np

from petri.aec import Env, whole_action
from petri.agents.base import Agent
from petri.compiled.record import Array
from petri.core.game import Game


class UserAgent(Agent):
    """Lets any object with `act(env)` play in batches, matches and training. It gets a copy of each game."""

    def __init__(self, name: str, player: Any) -> None:
        super().__init__(name, 0)
        self._player = player
        self._env: Env | None = None

    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        if self._env is None or self._env.game is not game:
            self._env = Env(game, observation=getattr(self._player, "observation", None))
        moves = np.empty(len(which), np.int64)
        for row, index in enumerate(which):
            self._env.adopt(states[index : index + 1].copy())
            action = whole_action(self._player.act(self._env))
            if action not in game.legal_actions(states, index):
                raise game.refusal(states[index : index + 1], action, f"{self.name}: ")
            moves[row] = action
        return moves
