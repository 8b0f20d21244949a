"""A training run's config: the keys that every algorithm shares. An algorithm's own are in `settings`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from petri.agents.names import IMPORT_PATH
from petri.agents.spec import AgentSpec
from petri.compiled.threads import MAX_THREADS
from petri.core.game import Game
from petri.core.registry import plugins
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError, choose
from petri.files.schema import (
    AnyCase,
    Count,
    Model,
    Natural,
    Real,
    Seed,
    Versioned,
    fault,
    fold_keys,
)
from petri.search.gumbel_tree import MAX_EDGES

from . import given

MAX_STEPS = 10**15

Share = Annotated[Real, Field(ge=0, le=1)]
Positive = Annotated[Real, Field(gt=0)]
Weight = Annotated[Real, Field(ge=0)]
Agents = Annotated[tuple[str, ...], Field(max_length=32), BeforeValidator(given.agent_names)]
BUILT_IN = ("ppo", "mmd", "klent", "nfsp", "psro", "alphazero", "sb3", "attacker", "expert")
NOTES = ("method", "tuning_trials", "whole_budget", "search_space", "judges")
"""Keys for a study or a tuning. A run passes over them, unless its algorithm has a setting of that name."""


def algorithm_names() -> list[str]:
    """A package adds one by an entry point in the group `petri.algorithms`."""
    return [*BUILT_IN, *sorted(plugins("petri.algorithms").keys() - BUILT_IN)]


def method_name(algorithm: str) -> str:
    """What a report calls an algorithm: `examples.dqn:DQN` is `DQN`."""
    return algorithm.rpartition(":")[2].rpartition(".")[2]


def _algorithm_name(name: str) -> str:
    return name if IMPORT_PATH.fullmatch(name) else choose("algorithm", name, algorithm_names())


def _network_name(name: str) -> str:
    return (
        name
        if IMPORT_PATH.fullmatch(name)
        else choose("network", name, ("auto", "pointer", "observation", "mlp", "extractor"))
    )


class Network(Model):
    name: Annotated[str, AfterValidator(_network_name), BeforeValidator(given.name_of)] = "auto"
    width: Annotated[Count, Field(le=4096)] = 64
    depth: Annotated[Count, Field(le=16)] = 2
    observation: str | None = None
    features: str | None = None
    stack: Annotated[Count, Field(le=16)] = 1
    memory: Annotated[Literal["gru"], AnyCase] | None = None
    per_seat: bool = False
    central_critic: bool = False
    options: dict[str, Any] = {}

    @property
    def is_imported(self) -> bool:
        return ":" in self.name


def _for_algorithm(network: Network, info: ValidationInfo) -> Network:
    if info.data.get("algorithm") != "sb3":
        return network
    if network.name not in ("auto", "extractor"):
        raise fault("name", f"sb3 trains only the network extractor, not {network.name}; leave name out, or use ppo")
    for key in ("features", "stack", "memory", "per_seat", "central_critic", "options"):
        if getattr(network, key) != Network.model_fields[key].default:
            raise fault(key, f"{key} does not apply to sb3; leave it out, or use ppo")
    return network.model_copy(update={"name": "extractor"})


class Value(Model):
    """What the value head learns to predict."""

    margin_weight: Share = 0.5
    margin_scale: Positive = 8.0

    @property
    def margin(self) -> tuple[float, float]:
        return self.margin_weight, self.margin_scale


class Search(Model):
    method: Annotated[Literal["gumbel", "rollouts", "turns"], AnyCase] = "gumbel"
    simulations: Annotated[Natural, Field(le=1024)] = 16
    considered: Annotated[Count, Field(ge=2, le=MAX_EDGES)] = 8
    scale: Positive = 0.3


class League(Model):
    self_play: Share = 0.6
    opponents: Agents = ("careful", "heuristic")
    past: Annotated[Natural, Field(le=64)] = 3
    snapshot_every: Count = 200_000
    focus: Annotated[Weight, Field(le=10)] = 1.0
    setups: Annotated[tuple[dict[str, Any], ...], Field(min_length=1, max_length=8)] = ({},)

    @model_validator(mode="after")
    def _has_opponents(self) -> Self:
        if self.self_play < 1 and not self.opponents and not self.past:
            raise fault("self_play", "self_play is below 1, but there are no opponents and no past checkpoints")
        return self


def _league_for(league: League, info: ValidationInfo) -> League:
    """NFSP is self-play by definition, so it meets opponents only where the config asks for some."""
    if info.data.get("algorithm") != "nfsp" or "self_play" in league.model_fields_set:
        return league
    asks = any(getattr(league, key) for key in league.model_fields_set & {"opponents", "past"})
    return league if asks else league.model_copy(update={"self_play": 1.0})


class Evaluation(Model):
    every: Count = 250_000
    games: Annotated[Count, Field(le=100_000)] = 200
    opponents: Annotated[Agents, Field(min_length=1)] = ("careful", "heuristic")
    setups: Annotated[tuple[dict[str, Any], ...], Field(max_length=8)] = ()
    """Played besides the league's. They have no say in which checkpoint is the best."""


class Config(GameSpec, Versioned):
    """`docs/training.md` says what each key means."""

    algorithm: Annotated[str, AfterValidator(_algorithm_name), BeforeValidator(given.name_of)] = "ppo"
    steps: Annotated[Count, Field(le=MAX_STEPS)] = 1_000_000
    overrun: bool = True
    seed: Seed = 0
    device: Annotated[Literal["cpu", "cuda", "auto"], AnyCase] = "auto"
    threads: Annotated[Count, Field(le=MAX_THREADS)] = 1
    workers: Annotated[Count, Field(le=MAX_THREADS)] = 1
    start_from: Annotated[str | None, BeforeValidator(given.path_as_text)] = None

    settings: dict[str, Any] = {}
    """The algorithm's own. `petri_training.algorithms.registry` checks them, since that imports the algorithm."""
    network: Annotated[Network, AfterValidator(_for_algorithm)] = Field(default_factory=Network, validate_default=True)
    value: Value = Field(default_factory=Value)
    search: Search = Field(default_factory=Search)
    league: Annotated[League, AfterValidator(_league_for)] = Field(default_factory=League, validate_default=True)
    evaluation: Evaluation = Field(default_factory=Evaluation)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        """A key that is not shared is one of the algorithm's settings, written outside their section."""
        if not isinstance(data, Mapping) or not isinstance(section := fold_keys(data).get("settings") or {}, Mapping):
            return data
        own = {key: value for key, value in fold_keys(data).items() if key not in cls.model_fields}
        for key in own.keys() & fold_keys(section).keys():
            raise fault(key, f"{key} is also given under settings")
        shared = {key: value for key, value in fold_keys(data).items() if key not in own}
        return super()._known_keys(shared | {"settings": fold_keys(section) | own})  # type: ignore[operator]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.algorithm == "alphazero" and not self.search.simulations:
            raise fault("search", "alphazero needs search.simulations of at least 1")
        if self.search.method == "turns" and self.checked_game().turns is None:
            raise fault("search", f"search.method is turns, but {self.game} has no turns of many steps to plan")
        if self.algorithm == "sb3" and len(self.league.setups) > 1:
            raise fault("league", "sb3 trains in one setup, so league.setups cannot list more; use ppo for several")
        games = [self.checked_game(**fold_keys(setup)) for setup in self.league.setups]
        if len({(game.players, game.num_teams) for game in games}) > 1:
            raise fault("league", "the league's setups must have one number of players, and of teams")
        for setup in self.evaluation.setups:
            self.checked_game(**fold_keys(setup))
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """Of the algorithm, the network and the opponents."""
        return self.algorithm, self.network.name, *self.league.opponents, *self.evaluation.opponents

    @property
    def code(self) -> str | None:
        """The first name in it that is imported, and so runs code."""
        return next((name for name in self.names if AgentSpec.parse(name).runs_code), None)

    def check_trust(self, source: str | Path, trust: bool) -> None:
        """Refuse a config that somebody else may have written, if it would run code without `trust`."""
        if self.code and not trust:
            raise InvalidInputError(
                f"{source} imports {self.code}, which runs code. If you trust it, pass --trust (trust=True)"
            )

    def games(self) -> list[Game]:
        """The game in each of the league's setups."""
        return [self.make_game(**fold_keys(setup)) for setup in self.league.setups]

    def held_out_games(self) -> list[Game]:
        """The game in each of the evaluation's own setups."""
        return [self.make_game(**fold_keys(setup)) for setup in self.evaluation.setups]

    def resolved(self) -> Self:
        """With the game's parameters spelt out and `best` pinned, so that it means the same for ever."""
        config, sections = super().resolved().with_best(None), {}
        # A setup's own variant would now be hidden by the parameters, so it is spelt out too.
        for key, games in (("league", self.games()), ("evaluation", self.held_out_games())):
            setups = tuple({k: v for k, v in game.parameters().items() if v != config.parameters[k]} for game in games)
            sections[key] = getattr(config, key).model_copy(update={"setups": setups})
        return config.model_copy(update=sections)

    def with_best(self, best: str | None, sections: Iterable[str] = ("league", "evaluation")) -> Self:
        """With `best` pinned to this name or, for None, to the newest."""
        update = {}
        for key in sections:
            section = getattr(self, key)
            update[key] = section.model_copy(
                update={"opponents": tuple(str(AgentSpec.parse(name).pinned(best)) for name in section.opponents)}
            )
        return self.model_copy(update=update)
