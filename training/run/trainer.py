"""An algorithm in the midst of its run: built, stepped, checked, saved and restored. It knows no folder."""

import random
import warnings
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np
import torch
from torch import Tensor

from petri.agents.base import Agent
from petri.agents.loading import load_agent
from petri.agents.mixture import Mixture
from petri.compiled.record import Array
from petri.core.spec import GameSpec
from petri.core.usage import Recorder, Usage
from petri.errors import InvalidInputError
from petri.files.schema import validate

from .. import checkpoint
from ..agents.network import NetworkAgent, evaluating
from ..algorithms import distributed
from ..algorithms.base import Algorithm, Context
from ..algorithms.optimisation import DivergedError, check_finite
from ..algorithms.registry import algorithm_class, settings_of
from ..algorithms.state import flatten, unflatten
from ..algorithms.tracking import Role, Tracker, buffers, explain_lost
from ..checkpoint import Metadata, Saved
from ..config import Config
from ..networks.policy import Policy
from .machine import denormals_flushed, keep_freed_memory
from .metrics import as_numbers, is_score

_PROBES = 8
"""Positions in which a network must give numbers before its weights may be saved."""


class WorkerState(NamedTuple):
    json: Any
    changes: Any
    arrays: dict[str, Array]
    usage: Usage | None


class Trainer:
    def __init__(
        self, config: Config, *, trust: bool = False, rank: int = 0, start_weights: dict[str, Tensor] | None = None
    ) -> None:
        self.config, self._trust, self._rank = config, trust, rank
        self.context = Context(config, trust, rank, start_weights)
        _seed_globally(config.seed)  # Every worker begins with the same weights.
        kind, settings = algorithm_class(config.algorithm), settings_of(config)
        self._recorder, self._is_on_record = Recorder(), True
        with self._recorder.recording():
            self.algorithm: Algorithm = kind(settings, self.context)
        if not hasattr(self.algorithm, "steps"):
            raise InvalidInputError(f"the algorithm {config.algorithm} lacks steps")
        if config.start_from is not None and self.context.start_weights is None:
            warnings.warn(
                f"start_from has no effect: {config.algorithm} is built with no context.policy()", stacklevel=2
            )
            self.context.start_weights = {}
        self._probes, self._tracker = self.context.game.start(range(_PROBES)), Tracker(self.algorithm)
        self._lost: dict[str, Role] = {}

    @property
    def steps(self) -> int:
        return int(self.algorithm.steps)

    @property
    def next_steps(self) -> int | None:
        stated = getattr(self.algorithm, "next_steps", None)
        return None if stated is None else int(stated)

    def agent(self) -> Agent:
        """As a checkpoint would play now."""
        agent = self.algorithm.agent()
        if type(agent) is NetworkAgent and (plain := self._plain_policies(agent)):
            return self.context.agent(plain[0], greedy=not agent.temperature)
        return load_agent(agent)

    def agent_of(self, path: Path) -> Agent:
        """The agent of a checkpoint of this run. It imports no code but the config's."""
        saved = checkpoint.read(path)
        _check_same_run(self.config, saved[0], path)
        if saved[0].play == "algorithm":
            return _restored_agent(self.config, saved, path, self._trust)
        return load_agent(path, trust=True)

    def iterate(self) -> dict[str, float]:
        """After DivergedError, the weights are not to be saved."""
        keep_freed_memory()
        before, name = self.steps, f"{self.config.algorithm}.iterate()"
        _seed_globally([self.context.seed, before])  # So resuming needs none of their states, whoever else draws.
        try:
            with denormals_flushed(), self._recorder.recording():
                metrics = as_numbers(self.algorithm.iterate(), f"what {name} returns")
            if distributed.are_present():
                distributed.end_iteration(buffers(self.algorithm))
            check_finite(metrics.get("loss", 0.0))
            self._check_network()
        except DivergedError as error:
            raise DivergedError(f"{error} at step {self.steps:,}") from None
        if self.steps <= before:
            raise InvalidInputError(f"{name} must add to `steps`, which is still {self.steps:,}")
        if taken := [key for key in metrics if key in ("seconds", "cpu_seconds") or is_score(key)]:
            raise InvalidInputError(f"{name} returned {taken[0]}, which the run itself logs; choose another name")
        return metrics

    def _check_network(self) -> None:
        """No loss follows an iteration's last update, and weights that overflow must not replace a checkpoint's."""
        if isinstance(agent := self.algorithm.agent(), NetworkAgent):
            check_finite(*(weight.abs().max().item() for weight in agent.policy.parameters() if weight.numel()))
            check_finite(float(np.abs(self._probed(agent.policy)).max()))

    def _probed(self, policy: Policy) -> Array:
        """A network's outputs in a few positions. Any noise in it is the same at each call."""
        agent = self.context.agent(policy)
        with evaluating(agent), torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            output = agent.actor(self.context.game).forward(self._probes, np.arange(_PROBES))[1]
        return np.concatenate([output.log_policy, output.values])

    def _plain_policies(self, agent: Any) -> list[Policy]:
        """Copies of the networks that an agent plays by, as the config builds them. Empty unless they play as it does.

        A copy has no head that was added for training, and no wrapper from `torch.compile`.
        """
        members, temperatures = (agent.members, (1,)) if type(agent) is Mixture else ([agent], (0, 1))
        copies = []
        for member in members:
            if (
                type(member) is not NetworkAgent
                or member.search
                or member.epsilon
                or member.outputs
                or member.temperature not in temperatures
            ):
                return []
            weights = {_uncompiled(key): it for key, it in member.policy.state_dict().items()}
            with torch.random.fork_rng([]):
                plain = Policy(self.config.network, self.context.game).to(next(member.policy.parameters()).device)
            try:
                plain.load_state_dict({key: weights[_uncompiled(key)] for key in plain.state_dict()})
            except (KeyError, RuntimeError):
                return []
            if not np.allclose(self._probed(plain), self._probed(member.policy), rtol=1e-4, atol=1e-5, equal_nan=True):
                return []
            copies.append(plain.eval())
        return copies

    def saved(self, *, to_resume: bool) -> Saved:
        """A checkpoint that plays. A network needs only its weights for that, and any other agent the whole state."""
        config, agent = self.config, self.algorithm.agent()
        about: dict[str, Any] = {key: getattr(config, key) for key in ("game", "game_version", "algorithm", "value")}
        about |= {"search": config.search, "setups": [game.parameters() for game in self.context.games]}
        policies = self._plain_policies(agent)
        arrays: dict[str, Array] = {}
        for index, policy in enumerate(policies):
            arrays |= checkpoint.arrays_of(policy.state_dict(), checkpoint.policy_name(index))
        if not policies:
            about |= {"play": "algorithm", "config": config.model_dump(mode="json")}
        elif isinstance(agent, Mixture):
            about |= {"play": "mixture", "mixture": agent.weights.tolist()}
        else:
            about |= {"play": "softmax" if cast(NetworkAgent, agent).temperature else "greedy"}
        if to_resume or not policies:
            states: list[WorkerState] = self.of_all_workers("state") if to_resume else [self.state()]
            about |= {"state": states[0].json, "others_states": [state.json for state in states[1:]]}
            about |= {"changes": [state.changes for state in states]}
            about |= {"usage": [state.usage for state in states if to_resume and state.usage is not None]}
            arrays |= {name: array for state in states for name, array in state.arrays.items()}
            arrays |= checkpoint.arrays_of(self.context.start_weights or {}, "start")
        return Metadata(**about, network=config.network, steps=self.steps), arrays

    def state(self) -> WorkerState:
        arrays: dict[str, Array] = {}
        json, changes = (
            flatten(self.algorithm.state_dict(), f"state{self._rank or ''}", arrays),
            self._tracker.changes(),
        )
        self._lost = changes["lost"]
        return WorkerState(json, flatten(changes, f"changes{self._rank or ''}", arrays), arrays, self.usage())

    def usage(self) -> Usage | None:
        """This worker's. None if the run was begun before runs had a record."""
        return self._recorder.usage() if self._is_on_record else None

    def lost(self) -> dict[str, Role]:
        """By path, the attributes that are missing from the state that was last saved or loaded."""
        return self._lost

    def of_all_workers(self, method: str) -> list[Any]:
        """What this method of the trainer returns on each worker."""
        return [getattr(self, method)()]

    @classmethod
    def restored(cls, config: Config, saved: Saved, path: Path, *, trust: bool, rank: int = 0) -> Self:
        """Go on from the checkpoint that was read from `path`. Raises InvalidInputError."""
        metadata, arrays = saved
        _check_same_run(config, metadata, path)
        if metadata.play != "algorithm":  # Its size bounds the network's, before any of that is allocated.
            checkpoint.policy_of(metadata, arrays, path, trust=True)
        start = {key: torch.tensor(array) for key, array in checkpoint.section(arrays, "start").items()}
        trainer = cls(config, trust=trust, rank=rank, start_weights=start)
        with checkpoint.reading(path):
            device, states = trainer.context.device, [metadata.state, *metadata.others_states]
            trainer.algorithm.load_state_dict(unflatten(states[rank], arrays, device))
            if metadata.changes:
                trainer._lost = trainer._tracker.restore(unflatten(metadata.changes[rank], arrays, device))
            trainer._is_on_record = bool(metadata.usage)
            trainer._recorder = Recorder(metadata.usage[rank] if metadata.usage else None)
        if trainer.steps != metadata.steps:
            raise InvalidInputError(
                f"{path} was saved at step {metadata.steps:,}, but {config.algorithm} is at step {trainer.steps:,} "
                "after loading it; its state must hold `steps`"
            )
        return trainer


def _check_same_run(config: Config, metadata: Metadata, path: Path) -> None:
    with checkpoint.reading(path):
        stored, wanted = ([GameSpec.of(game) for game in each.games()] for each in (metadata, config))
    if (stored, metadata.network) != (wanted, config.network) or metadata.algorithm not in (None, config.algorithm):
        raise InvalidInputError(f"{path} is of another game or network or algorithm than its config")


def _uncompiled(key: str) -> str:
    return key.replace("_orig_mod.", "")


def algorithms_agent(saved: Saved, path: Path, *, trust: bool) -> Agent:
    """The agent of a checkpoint that plays by `algorithm`."""
    config = validate(Config, (saved[0].config or {}) | {"device": "cpu"}, str(path))
    config.check_trust(path, trust)
    states = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([]):  # Loading an agent leaves the caller's generators alone.
            return _restored_agent(config, saved, path, trust)
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _restored_agent(config: Config, saved: Saved, path: Path, trust: bool) -> Agent:
    """It may do without a library's object, such as the algorithm's environments, but not without what was learnt."""
    trainer = Trainer.restored(config, saved, path, trust=trust)
    if needed := [name for name, role in trainer.lost().items() if role != "opaque"]:
        raise InvalidInputError(f"{path} cannot play: {explain_lost(config.algorithm, needed)}")
    return trainer.agent()


def _seed_globally(seed: int | list[int]) -> None:
    word = int(np.random.SeedSequence(seed).generate_state(1)[0])
    random.seed(word)
    np.random.seed(word)
    torch.manual_seed(seed if isinstance(seed, int) else word)
