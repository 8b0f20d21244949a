"""What an algorithm provides, and what it is given. `docs/algorithms.md` shows how to write one."""

import copy
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Protocol

import torch
from torch import Tensor

from petri.agents.base import Agent
from petri.agents.loading import load_agent
from petri.agents.names import SHIPPED
from petri.compiled.rng import spawn
from petri.core.game import MAX_BATCH_BYTES, Game
from petri.errors import InvalidInputError
from petri.search.gumbel import Gumbel

from .. import checkpoint
from ..agents.best import shipped_file
from ..agents.network import NetworkAgent
from ..agents.searching import TurnAgent, network_agent
from ..config import Config, League, Search
from ..networks.encoder import Encoder
from ..networks.policy import Acting, Policy, count_weights, layout
from ..rollout.collector import Collector
from ..rollout.openings import Openings
from ..rollout.opponents import OpponentPool

_WORKERS_SEEDS = 8
"""The stream of the run's seed that gives each worker its own."""


class Algorithm(Protocol):
    """The run loop owns the folder, evaluation, signals and resuming, and asks only this of an algorithm."""

    Settings: ClassVar[type[Any]]
    """A pydantic model of its own section of the config."""

    def __init__(self, settings: Any, context: "Context") -> None: ...

    @property
    def steps(self) -> int:
        """The environment steps taken so far, of all seats."""

    def iterate(self) -> Mapping[str, Any]:
        """One round of play and learning, which adds to `steps`. Returns any metrics, by name."""

    def agent(self) -> Agent:
        """What is evaluated and saved."""

    def state_dict(self) -> dict[str, Any]:
        """All that decides the rest of the run: tensors, arrays and plain values, in dicts, lists and tuples."""

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from what `state_dict` gave."""


class Context:
    """The run that an algorithm is part of, and the parts that the config's shared sections describe.

    Attributes:
        games: the game in each of the league's setups. `game` is the first.
        seed: the run's, or one that is made from it for each further worker.
        total_steps: the run's budget.
        overrun: whether the last iteration may pass it.
        device: where networks belong.
        margin: the weight and the scale of the score margin in what a finished game is worth.
    """

    def __init__(
        self, config: Config, trust: bool, rank: int = 0, start_weights: dict[str, Tensor] | None = None
    ) -> None:
        self._config, self._trust = config, trust
        self._opponent: Agent | None = None
        self.games = config.games()
        self.game, self.seed, self.total_steps = self.games[0], config.seed, config.steps
        self.overrun = config.overrun
        if rank:
            self.seed = int(spawn(config.seed, rank, _WORKERS_SEEDS)[-1])
        local_rank = int(os.environ.get("LOCAL_RANK", rank)) if config.workers > 1 else None
        self.device, self.margin = choose_device(config.device, local_rank), config.value.margin
        self.start_weights = start_weights
        """Those of `start_from`, which are read at the first `policy()`. A checkpoint keeps them for later ones."""

    def against(self, opponent: Agent, seed: int, total_steps: int) -> "Context":
        """The context of a run within this one, whose collector's only opponent is this agent."""
        inner = copy.copy(self)
        inner.seed, inner.total_steps, inner._opponent = seed, total_steps, opponent
        return inner

    def policy(self) -> Policy:
        """A new network, as `network` describes it, on the device, with the weights of `start_from` if that is set."""
        network, start_from = self._config.network, self._config.start_from
        if len({layout(network, game) for game in self.games}) > 1:
            raise InvalidInputError("the league's setups differ in their observations or actions")
        copies = 4 + self._config.league.past  # With the gradients and Adam's two moments.
        needed = 4 * copies * count_weights(network, self.game)
        check_memory("the weights, with Adam's moments and the league's past, need", needed, "network.width")
        policy = Policy(network, self.game).to(self.device)
        if self.start_weights is None:
            self.start_weights = read_start(start_from, self.game, self._trust)
        try:
            if self.start_weights:
                policy.load_state_dict(self.start_weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:200]
            raise InvalidInputError(f"start_from: {start_from} has another network ({cause})") from None
        return policy

    def agent(
        self, policy: Policy, *, greedy: bool = False, search: bool = False, outputs: Acting | None = None
    ) -> NetworkAgent:
        """A policy as an agent. It shares the weights, and samples unless it is `greedy`.

        With `search` it searches, as the section `search` describes it. With `outputs`, a function from inputs to
        what `policy.embed` gives, it plays by that.
        """
        settings = self._config.search if search else Search(simulations=0)
        agent = network_agent("learner", policy, self.games, settings, self.margin, float(not greedy), self.seed)
        agent.outputs = outputs
        return agent

    def opponents(self, learner: NetworkAgent) -> OpponentPool:
        """The opponents that `league` describes. Its snapshots play as `learner` does, but never search or explore."""
        if self._opponent is not None:
            return OpponentPool(League(self_play=0, opponents=("given",), past=0), [self._opponent], learner)
        league = self._config.league
        fixed = [load_agent(name, self.seed, trust=self._trust) for name in league.opponents]
        for game in self.games:
            for agent in fixed:
                agent.check(game)
        return OpponentPool(league, fixed, learner)

    def collector(
        self, behaviour: NetworkAgent, num_envs: int, rollout_steps: int, openings: Openings | None = None
    ) -> Collector:
        """Games in which `behaviour` plays itself and the league, for `rollout_steps` steps of each at a time.

        With `openings`, games may begin from positions of earlier ones, and be cut short.
        """
        self.check_rollout(num_envs, rollout_steps)
        if isinstance(behaviour, TurnAgent):
            raise InvalidInputError("a collector plays step by step, so search.method must be gumbel or rollouts")
        if isinstance(behaviour.search, Gumbel):
            needed = num_envs * (behaviour.search.tree_bytes + self.game.state_dtype.itemsize)
            check_memory("the search's trees need", needed, "num_envs or search.simulations")
        pool = self.opponents(behaviour)
        return Collector(
            self.games, behaviour, pool, num_envs, rollout_steps, self.seed, self.margin, self._config.workers, openings
        )

    def check_rollout(self, num_envs: int, rollout_steps: int, more_bytes_a_move: int = 0) -> None:
        """Refuse a rollout that could not fit, before any of it is allocated."""
        if num_envs < len(self.games):
            raise InvalidInputError("num_envs must be at least the number of the league's setups")
        if not self.overrun and (steps := self._config.workers * num_envs * rollout_steps) > self._config.steps:
            cause = f"one rollout takes {steps:,} steps, and the run may take only {self._config.steps:,}"
            raise InvalidInputError(f"{cause}; lower num_envs or rollout_steps")
        network, encoder = self._config.network, Encoder(self.game, self._config.network)
        frame = 4 * encoder.features.summary if encoder.has_features else encoder.view.nbytes
        move = frame * network.stack + (encoder.full_view.nbytes if encoder.full_view else 0) + more_bytes_a_move
        check_memory("a rollout needs", 2 * move * num_envs * rollout_steps, "num_envs or rollout_steps")
        check_memory("the games need", num_envs * self.game.state_dtype.itemsize, "num_envs")


def read_start(start_from: str | None, game: Game, trust: bool) -> dict[str, Tensor]:
    """The weights of a run, a checkpoint or a shipped agent such as `best-v2`."""
    if start_from is None:
        return {}
    is_shipped = start_from in SHIPPED and not os.path.exists(start_from)
    if (path := shipped_file(start_from, game) if is_shipped else Path(start_from)) is None:
        raise InvalidInputError(f"start_from: {start_from} has no network for this variant of {game.name}")
    return checkpoint.read_policy(path, trust=trust)[1].state_dict()


def check_memory(what: str, needed: int, keys: str) -> None:
    if needed > MAX_BATCH_BYTES:
        raise InvalidInputError(
            f"{what} {needed / 2**30:,.1f} GB; the limit is {MAX_BATCH_BYTES // 2**30} GB. Lower {keys}"
        )


def choose_device(name: str, local_rank: int | None = None) -> torch.device:
    """A worker touches only the card of its `local_rank`, and workers share the cards if there are too few.

    A card counts only if it runs a kernel: torch also finds those that it was built without kernels for.
    """
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise InvalidInputError("device is cuda, but torch finds no CUDA device; use cpu or auto")
    device = torch.device("cuda" if local_rank is None else f"cuda:{local_rank % torch.cuda.device_count()}")
    try:
        if local_rank is not None:
            torch.cuda.set_device(device)
        torch.ones(1, device=device).add_(1).item()
    except RuntimeError as error:
        cause = f"this torch cannot run on the CUDA device ({str(error).splitlines()[0]})"
        if name == "cuda":
            raise InvalidInputError(f"device is cuda, but {cause}; install a build for that card, or use cpu") from None
        warnings.warn(f"{cause}, so the run uses the CPU", stacklevel=2)
        return torch.device("cpu")
    return device
