"""The PettingZoo parallel environment, for any game."""

from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from petri.aec import Env, Observation
from petri.compiled.record import Array
from petri.core.feature_arrays import FeatureArrays
from petri.core.game import Game
from petri.errors import InvalidInputError, OutOfOrderError

Infos = dict[str, dict[str, Any]]


class Parallel(ParallelEnv[str, Observation, int]):
    """Every seat observes at every step, and only the mover's action counts. It takes the arguments of `Env`.

    `info["active"]` is 1 for the mover. The other seats' masks are all zero, and their actions may be left out.
    """

    def __init__(self, game: str | Game, /, **options: Any) -> None:
        self.aec = Env(game, **options)
        self.metadata = self.aec.metadata
        self.render_mode = self.aec.render_mode
        self.possible_agents = self.aec.possible_agents
        self.observation_spaces = self.aec.observation_spaces
        self.action_spaces = self.aec.action_spaces
        self.state_space = self.aec.state_space
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        self.aec.reset(seed, options)
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(
        self, actions: dict[str, int]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise OutOfOrderError("no game is running; call reset() before step()")
        env, mover = self.aec, self.aec.agent_selection
        if not isinstance(actions, dict) or mover not in actions:
            raise InvalidInputError(f"actions must be a dict with an entry for {mover}, who is to move")
        env.step(actions[mover])
        if env.terminations[mover] or env.truncations[mover]:
            self.agents = []
        return self._observations(), dict(env.rewards), dict(env.terminations), dict(env.truncations), self._infos()

    def _observations(self) -> dict[str, Observation]:
        return {agent: self.aec.observe(agent) for agent in self.possible_agents}

    def _infos(self) -> Infos:
        mover = self.aec.agent_selection if self.agents else None
        return {agent: info | {"active": int(agent == mover)} for agent, info in self.aec.infos.items()}

    def state(self) -> Array:
        return self.aec.state()

    def features(self, version: str | None = None) -> FeatureArrays:
        """As `Env.features`: they are the mover's, and show what only the mover may see."""
        return self.aec.features(version)

    def position(self) -> dict[str, Any]:
        return self.aec.position()

    def render(self) -> str | Array | None:
        return self.aec.render()

    def _repr_svg_(self) -> str | None:
        return self.aec._repr_svg_()

    def close(self) -> None:
        self.aec.close()
