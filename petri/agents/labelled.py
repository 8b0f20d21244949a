"""An agent under another name."""

from typing import Any

from petri.agents.base import Agent
from petri.compiled.record import Array
from petri.core.game import Game


class Labelled(Agent):
    """Plays exactly as `agent`, which keeps its own name: it may be the caller's, or read that name."""

    def __init__(self, name: str, agent: Agent) -> None:
        super().__init__(name, 0)
        self.agent, self.thread_safe, self.remembers = agent, agent.thread_safe, agent.remembers

    def check(self, game: Game) -> None:
        self.agent.check(game)

    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        return self.agent.choose(game, states, which, rngs)

    def probabilities(self, game: Game, states: Array, which: Array) -> Array | None:
        return self.agent.probabilities(game, states, which)

    def values(self, game: Game, states: Array, which: Array, rngs: Array) -> Array | None:
        return self.agent.values(game, states, which, rngs)

    def mixture(self) -> list[tuple[float, Agent]] | None:
        return self.agent.mixture()

    def act(self, env: Any) -> int:
        return self.agent.act(env)
