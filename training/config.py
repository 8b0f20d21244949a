"""A training run's config: what the YAML may say, and where it comes from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from petri.agents.names import FIRST_BEST, IMPORT_PATH, pinned, runs_code
from petri.compiled.threads import MAX_THREADS
from petri.core.game import Game
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError, choose
from petri.files.configs import read_config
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
    validate,
)
from petri.search.gumbel_tree import MAX_EDGES

MAX_STEPS = 10**15

Share = Annotated[Real, Field(ge=0, le=1)]
Positive = Annotated[Real, Field(gt=0)]
Weight = Annotated[Real, Field(ge=0)]
Agents = Annotated[
    tuple[str, ...], Field(max_length=32), BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]


def _network_name(name: str) -> str:
    return (
        name
        if IMPORT_PATH.fullmatch(name)
        else choose("network", name, ("auto", "pointer", "observation", "mlp", "extractor"))
    )


class Network(Model):
    name: Annotated[str, AfterValidator(_network_name)] = "auto"
    width: Annotated[Count, Field(le=4096)] = 64
    depth: Annotated[Count, Field(le=16)] = 2
    observation: str | None = None
    stack: Annotated[Count, Field(le=16)] = 1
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
    for key in ("stack", "per_seat", "central_critic", "options"):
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


class Evaluation(Model):
    every: Count = 250_000
    games: Annotated[Count, Field(le=100_000)] = 200
    opponents: Annotated[Agents, Field(min_length=1)] = ("careful", "heuristic")


class Config(GameSpec, Versioned):
    """`docs/training.md` says what each key means."""

    algorithm: Annotated[Literal["ppo", "alphazero", "sb3"], AnyCase] = "ppo"
    steps: Annotated[Count, Field(le=MAX_STEPS)] = 1_000_000
    seed: Seed = 0
    device: Annotated[Literal["cpu", "cuda", "auto"], AnyCase] = "auto"
    threads: Annotated[Count, Field(le=MAX_THREADS)] = 1
    start_from: str | None = None

    num_envs: Annotated[Count, Field(le=65_536)] = 256
    rollout_steps: Annotated[Count, Field(le=4096)] = 32
    gamma: Share = 0.997
    gae_lambda: Share = 0.9
    epochs: Annotated[Count, Field(le=100)] = 1
    minibatch: Count = 512
    lr: Positive = 2e-3
    final_lr_share: Share = 0.05
    max_grad_norm: Positive = 1.0
    clip: Positive = 0.2
    entropy: Weight = 0.02
    final_entropy_share: Share = 0.1
    value_weight: Weight = 1.0

    network: Annotated[Network, AfterValidator(_for_algorithm)] = Field(default_factory=Network, validate_default=True)
    value: Value = Field(default_factory=Value)
    search: Search = Field(default_factory=Search)
    league: League = Field(default_factory=League)
    evaluation: Evaluation = Field(default_factory=Evaluation)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.num_envs * self.rollout_steps > 2**20:
            raise fault("rollout_steps", "num_envs times rollout_steps is past the limit of 1,048,576 steps a rollout")
        if self.algorithm == "alphazero" and not self.search.simulations:
            raise fault("search", "alphazero needs search.simulations of at least 1")
        if self.algorithm == "sb3" and len(self.league.setups) > 1:
            raise fault("league", "sb3 trains in one setup, so league.setups cannot list more; use ppo for several")
        if self.algorithm == "sb3" and 1 in (self.minibatch, self.num_envs * self.rollout_steps % self.minibatch):
            raise fault("minibatch", "minibatch leaves an update with one move, which sb3 cannot normalise; change it")
        if self.num_envs < len(self.league.setups):
            raise fault("num_envs", "num_envs must be at least the number of the league's setups")
        games = [self.checked_game(**fold_keys(setup)) for setup in self.league.setups]
        if len({game.players for game in games}) > 1:
            raise fault("league", "the league's setups must have one number of players")
        return self

    def lr_at(self, progress: float) -> float:
        """`progress` runs from 0 to 1 over the run."""
        return self.lr * (1 - progress * (1 - self.final_lr_share))

    def entropy_at(self, progress: float) -> float:
        return self.entropy * (1 - progress * (1 - self.final_entropy_share))

    @property
    def code(self) -> str | None:
        """The first name in it that is imported, and so runs code."""
        return next(filter(runs_code, (self.network.name, *self.league.opponents, *self.evaluation.opponents)), None)

    def check_trust(self, source: str | Path, trust: bool) -> None:
        """Refuse a config that somebody else may have written, if it would run code without `trust`."""
        if self.code and not trust:
            raise InvalidInputError(
                f"{source} imports {self.code}, which runs code. If you trust it, pass --trust (trust=True)"
            )

    def games(self) -> list[Game]:
        """The game in each of the league's setups."""
        return [self.make_game(**fold_keys(setup)) for setup in self.league.setups]

    def resolved(self) -> Self:
        """With the game's parameters spelt out and `best` pinned, so that it means the same for ever."""
        config = super().resolved().with_best(None)
        # A setup's own variant would now be hidden by the parameters, so it is spelt out too.
        setups = tuple(
            {k: v for k, v in game.parameters().items() if v != config.parameters[k]} for game in self.games()
        )
        return config.model_copy(update={"league": config.league.model_copy(update={"setups": setups})})

    def with_best(self, best: str | None, sections: Iterable[str] = ("league", "evaluation")) -> Self:
        """With `best` pinned to this name or, for None, to the newest."""
        update = {}
        for key in sections:
            section = getattr(self, key)
            update[key] = section.model_copy(
                update={"opponents": tuple(pinned(name, best) for name in section.opponents)}
            )
        return self.model_copy(update=update)


def load_config(config: str | Path, overrides: dict[str, Any] | None = None) -> Config:
    """Read a YAML file or a ready config. An override's key may be dotted: `league.past`."""
    overrides = overrides or {}
    loaded = validate(Config, *read_config(config, overrides, "train"))
    if Path(config).name != "config.yaml" or not (Path(config).parent / "run.json").is_file():
        return loaded
    stored = [key for key in ("league", "evaluation") if not {key, f"{key}.opponents"} & overrides.keys()]
    return loaded.with_best(FIRST_BEST, stored)
