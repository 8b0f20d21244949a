"""Policy-space response oracles (Lanctot et al., 2017).

PPO trains a best response to a mixture of the population, and it joins the population. Matches fill in its payoffs,
and a meta-solver gives the next mixture, which is the agent. One population serves every seat.
"""

import contextlib
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from petri.agents.base import Agent
from petri.agents.labelled import Labelled
from petri.agents.mixture import Mixture
from petri.compiled.record import Array
from petri.compiled.rng import spawn
from petri.core.game import Game
from petri.errors import InvalidInputError
from petri.evaluation.match import play_match
from petri.evaluation.records import GameRecords
from petri.files.schema import AnyCase, Count

from ..agents.network import frozen
from ..checkpoint import checked
from ..config import Weight
from ..networks.policy import Policy
from .base import Context
from .meta_solvers import SOLVERS
from .ppo import PPO, PPOSettings

_SEEDS = 7
"""The stream of the run's seed that gives each epoch its own."""


class PSROSettings(PPOSettings):
    """PPO's settings are those of the oracle, whose rates fall over each response."""

    entropy: Weight = 0.05
    oracle_steps: Count = 200_000
    payoff_games: Annotated[Count, Field(le=100_000)] = 1000
    meta_solver: Annotated[Literal["auto", "nash", "uniform", "replicator"], AnyCase] = "auto"
    """`auto` is `nash` for two players or teams, and else `replicator`."""
    warm_start: bool = False
    """Whether a response begins with the weights of the one before."""


class PSRO:
    Settings = PSROSettings
    search_space = PPO.search_space | {
        "oracle_steps": {"low": 15_000, "high": 400_000, "log": True},
        "payoff_games": {"low": 8, "high": 200, "log": True},  # Their steps count against the budget.
        "meta_solver": ["auto", "uniform"],
        "warm_start": [False, True],
    }
    untracked = ("population", "oracle")  # `state_dict` has them.

    def __init__(self, settings: PSROSettings, context: Context) -> None:
        self.settings, self.context, two = settings, context, context.game.num_teams == 2
        if settings.meta_solver == "nash" and not two:
            raise InvalidInputError("meta_solver: nash is for two players or two teams; use replicator or uniform")
        self.solve = SOLVERS[settings.meta_solver.replace("auto", "nash" if two else "replicator")]
        self.population = [frozen(context.policy())]
        self.payoffs, self.weights = np.zeros((1, 1)), np.ones(1)
        self.earlier_steps = 0
        """Those of the finished responses, and of the payoffs' games."""
        self.row_steps = 0
        """Those of the games of the table's newest row."""
        self.next_steps = settings.num_envs * settings.rollout_steps
        """The payoffs' games keep within the run's steps by themselves."""
        self.oracle = self._new_oracle()

    @property
    def steps(self) -> int:
        return self.earlier_steps + self.oracle.steps

    def agent(self, *, together: bool = False) -> Mixture:
        members = [self.context.agent(policy) for policy in self.population]
        return Mixture("learner", members, self.weights.tolist(), self.context.seed, together=together)

    def iterate(self) -> dict[str, float]:
        metrics = self.oracle.iterate()
        if self.oracle.steps < self.oracle.context.total_steps:
            return metrics
        self.earlier_steps += self.oracle.steps
        with contextlib.suppress(_OutOfStepsError):
            metrics |= self._admit(frozen(self.oracle.policy))
        self.oracle = self._new_oracle()
        return metrics

    def _admit(self, response: Policy) -> dict[str, float]:
        before, payoffs = self.earlier_steps, np.pad(self.payoffs, (0, 1))
        for other, member in enumerate(self.population):  # Against itself a member gets 0, since the seats take turns.
            payoffs[-1, other] = won = self._payoff(response, member)
            payoffs[other, -1] = -won if self.context.game.num_teams == 2 else self._payoff(member, response)
        gain = float(payoffs[-1, :-1] @ self.weights)
        self.population.append(response)
        self.payoffs, self.weights, self.row_steps = payoffs, self.solve(payoffs), self.earlier_steps - before
        return {"population": len(self.population), "support": int(np.count_nonzero(self.weights)), "gain": gain}

    def _seed(self, members: int) -> int:
        return int(spawn(self.context.seed, members, _SEEDS)[-1])

    def _new_oracle(self) -> PPO:
        """One member holds all the other seats of a game, as in the payoff table."""
        seed = self._seed(len(self.population))
        oracle = PPO(self.settings, self.context.against(self.agent(together=True), seed, self._oracle_steps()))
        if self.settings.warm_start:
            oracle.policy.load_state_dict(self.population[-1].state_dict())
        return oracle

    def _oracle_steps(self) -> int:
        """In a run that may not pass its steps, the last response takes what its row of the table leaves of them."""
        usual, members, total = self.settings.oracle_steps, len(self.population), self.context.total_steps
        if self.context.overrun:
            return usual
        if members == 1:  # Nothing tells yet what a row costs.
            return min(usual, max(1, total // 2))
        row = 2 * self.row_steps * members // (members - 1)  # Games may grow longer.
        room = total - self.earlier_steps - row - self.next_steps
        return room if 0 < room < 1.5 * usual + row else usual

    def _payoff(self, one: Policy, rest: Policy) -> float:
        rewards, seed = [], self._seed(len(self.population) + 1)
        for game in self.context.games:
            agents = [_Counted(self.context.agent(it), self._spend) for it in [one] + [rest] * (game.num_teams - 1)]
            count = -(-self.settings.payoff_games // game.num_teams) * game.num_teams
            games = GameRecords.of(play_match(game, agents, count, seed, keep_actions=False).games).rows
            rewards.append(games["rewards"][np.arange(count), games["seats"][:, 0]].mean())
        return float(np.mean(rewards))

    def _spend(self, steps: int) -> None:
        if not self.context.overrun and self.earlier_steps + steps > self.context.total_steps:
            raise _OutOfStepsError
        self.earlier_steps += steps

    def state_dict(self) -> dict[str, Any]:
        tables = {key: getattr(self, key) for key in ("payoffs", "weights", "earlier_steps", "row_steps")}
        return tables | {"population": [it.state_dict() for it in self.population], "oracle": self.oracle.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.population = [frozen(self.population[0]) for _ in state["population"]]
        for policy, weights in zip(self.population, state["population"], strict=True):
            policy.load_state_dict(weights)
        count, self.earlier_steps = len(self.population), int(state["earlier_steps"])
        self.row_steps = int(state.get("row_steps", 0))
        self.payoffs = checked(state, "payoffs", np.float64, (count, count), -1, 1)
        self.weights = checked(state, "weights", np.float64, (count,), 0, 1)
        self.oracle = self._new_oracle()
        self.oracle.load_state_dict(state["oracle"])


class _OutOfStepsError(Exception):
    """The run's steps have run out in the games of a row, so its response does not join."""


class _Counted(Labelled):
    def __init__(self, agent: Agent, spend: Callable[[int], None]) -> None:
        super().__init__(agent.name, agent)
        self._spend = spend

    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        self._spend(len(which))
        return super().choose(game, states, which, rngs)
