"""An approximate best response: a network that searches, with its opponent's own policy as the model of its moves."""

import numpy as np

from petri.agents.base import Agent, has_memory
from petri.agents.planner import TurnPlan
from petri.agents.spec import MAX_SEARCH, AgentSpec
from petri.compiled.record import Array
from petri.core.checks import check_count
from petri.core.game import ONLY_GAME, Game
from petri.core.ragged import owners
from petri.errors import InvalidInputError
from petri.search.network import Evaluator, NetworkOutput
from petri.search.rollouts import Rollouts
from petri.search.whole_turns import WholeTurns

from .. import checkpoint
from .network import NetworkAgent

_OWN_POSITIONS = 3
"""Valued in a rollout."""


class BestResponder(Agent):
    """The searching attacker. It knows the victim's policy, and neither its hidden cards nor its random numbers.

    Args:
        agent: the path of a run or a checkpoint, whose network proposes the moves and values the positions.
        victim: an agent's name. It must have no memory, and state its probabilities once any search is taken off.
        simulations: as in `+search:N`.
        trust: as for `load_agent`.
    """

    _draws_by_seed = True

    def __init__(
        self, agent: str, victim: str, simulations: int = 32, trust: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(f"search against {victim}", seed)
        if (path := AgentSpec.parse(agent).path) is None:
            raise InvalidInputError(f"agent must be the path of a run or a checkpoint, and there is none at {agent}")
        metadata, policy = checkpoint.read_policy(path, trust=trust)
        self._network, self._plan = NetworkAgent(agent, policy, metadata.games(), seed=seed), TurnPlan(seed)
        count, margin = check_count("simulations", simulations, 1, MAX_SEARCH), metadata.value.margin
        self._turns = WholeTurns(count, 0.0, margin, modelled=True)
        self._rollouts = Rollouts(count, 0.0, margin, depth=_OWN_POSITIONS, temperature=1.0, modelled=True)
        spec = AgentSpec.parse(victim)
        if spec.source in ("shipped", "path"):
            spec = AgentSpec.parse(f"{spec}+search:0")
        self._model = spec.load(seed, trust=trust)

    def check(self, game: Game) -> None:
        self._network.check(game)
        self._model.check(game)
        if has_memory(self._model) or self._model.probabilities(game, game.start([0]), ONLY_GAME) is None:
            raise InvalidInputError(f"{self._model.name} remembers, or states no probabilities, so it is no model")

    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        def decide(games: Array, own_rngs: Array) -> Array:
            return self._turns.search(game, states, games, own_rngs, self._evaluator(game, states, games))

        if game.turns is not None:
            self._network.actor(game).see(states, which)
            return self._plan.moves(game, states, which, decide)
        roots = self._network.actor(game).forward(states, which)[1]
        choices, _ = self._rollouts.search(game, states, which, rngs, roots, self._evaluator(game, states, which))
        moves: Array = roots.actions[roots.starts[:-1] + choices]
        return moves

    def _evaluator(self, game: Game, states: Array, which: Array) -> Evaluator:
        own = self._network.actor(game).evaluator(states, which)

        def evaluate(leaves: Array, rows: Array, roots: Array) -> NetworkOutput:
            output = own(leaves, rows, roots)
            theirs = (leaves["player"][rows] - states["player"][which[roots]]) % game.num_teams != 0
            asked = leaves[rows[theirs]]
            asked["seed"] ^= 1  # By the true one, the model of a mixture would know which member plays the game.
            if len(asked) and (stated := self._model.probabilities(game, asked, np.arange(len(asked)))) is not None:
                counts = np.diff(output.starts)
                moves = np.repeat(theirs, counts)
                with np.errstate(divide="ignore"):
                    output.log_policy[moves] = np.log(stated[owners(counts[theirs]), output.actions[moves]])
            return output

        return evaluate
