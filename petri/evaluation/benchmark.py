"""A benchmark as data: its tasks, rules, curves and attacks. `docs/benchmark.md` says what each key means.

Those that ship are the files in `tasks/`, and none changes once it is released. Validating a Benchmark imports no
game and no agent, so that a stored one opens anywhere. `load_benchmark` also checks that a user's file can be played.
"""

import contextlib
import functools
import hashlib
import json
import os
import re
import tomllib
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from petri.agents import names
from petri.agents.spec import MAX_SEARCH, AgentSpec
from petri.core.game import Game
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError, MissingExtraError, NewSetupWarning, choose, unknown
from petri.evaluation.match import MAX_GAMES
from petri.files.schema import AnyCase, Count, Model, Natural, Real, Seed, Versioned, fault, fold_keys, validate
from petri.files.yaml import read_text

SHIPPED = ("v2", "v3")
"""The benchmarks that ship, oldest first."""
MAX_SEEDS = 100
NASH_CONV_RANGE = 1e-6, 16.0
"""The least and the most that a scale tells apart."""
_FOLDER = Path(__file__).with_name("tasks")
_KINDS = ("random", "careful", "heuristic", "mcts", "planner")
"""Of built-in agent, as a run's record names them."""


def _printable(name: str) -> str:
    if not name.isprintable():
        raise InvalidInputError(f"the name {name!r} has a character that cannot be printed")
    return unicodedata.normalize("NFC", name)


def _task_name(name: str) -> str:
    """It begins the names of files."""
    if name in ("core", "all"):
        raise InvalidInputError(f"no task can be called {name}, which stands for a group of tasks")
    if not re.fullmatch("[a-z0-9][a-z0-9_-]{0,49}", name):
        raise InvalidInputError(f"{name!r} must be 1 to 50 of the letters a to z, digits, - and _")
    return name


def _frozen_agent(name: str) -> str:
    if (spec := AgentSpec.parse(name)).target == "best":
        raise InvalidInputError(f"{name} changes with each release; name a version, such as best-v2")
    if spec.source == "path" and (os.path.isabs(spec.target) or ".." in Path(spec.target).parts):
        raise InvalidInputError(f"{name} must lie in the benchmark's folder, and be named by its path from there")
    return name


def _petris_agent(name: str) -> str:
    if (spec := AgentSpec.parse(name)).source not in ("built-in", "shipped") or spec.label:
        raise InvalidInputError(f"{name} must be one of Petri's own agents, without a label")
    return _frozen_agent(name.strip().lower())


Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60), AfterValidator(_printable)
]
"""A name that tables show, in any script."""
_Agent = Annotated[str, AfterValidator(_frozen_agent)]
_PetrisAgent = Annotated[str, AfterValidator(_petris_agent)]
_Games = Annotated[Count, Field(le=MAX_GAMES)]
_Simulations = Annotated[Natural, Field(le=MAX_SEARCH)]
_Share = Annotated[Real, Field(ge=0, le=1)]
_Folded = BeforeValidator(lambda table: fold_keys(table) if isinstance(table, dict) else table)


class Scale(Model):
    """The figures of the agents that count as 0 and as 1: scores against the panel, or else NashConv."""

    metric: Annotated[Literal["score", "nash_conv"], AnyCase] = "score"
    random: Annotated[Real, Field(ge=0)]
    best: Annotated[Real, Field(gt=0)]
    best_agent: Label | None = None

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.metric == "score" and not self.random < self.best <= 1:
            raise fault("best", "best must be a higher score than random, and at most 1")
        least, most = NASH_CONV_RANGE
        if self.metric == "nash_conv" and not least <= self.best < self.random <= most:
            raise fault("best", f"best must be a lower NashConv than random, and both from {least:g} to {most:g}")
        return self


class Task(Model):
    game: str
    game_version: Natural = 0
    variant: str | None = None
    parameters: dict[str, Any] = {}
    core: bool = False
    budget: Count
    """Environment steps of every seat. A search's simulated ones are not counted."""
    scored_on: str | dict[str, Any] | None = None
    """Another preset, or all the parameters of another game, if the agent is not scored on the one it trained on."""
    panel: Annotated[dict[_Agent, _Games], Field(min_length=1)]
    """The opponents, with the games against each."""
    exact: bool = False
    """Whether NashConv is computed."""
    attack_steps: Natural = 0
    """For each attacker, or 0 if the task has no attack."""
    fresh_attack: bool = False
    """Whether the attack is the fresh learner's alone."""
    partners: dict[_Agent, _Games] = {}
    """With the games beside each, against a team of `partners_against`."""
    partners_against: _Agent = ""
    scale: Scale | None = None
    """Without one, the task is ranked by the score as it is."""

    @model_validator(mode="after")
    def _measures_what_it_ranks(self) -> Self:
        if self.scale and self.scale.metric == "nash_conv" and not self.exact:
            raise fault("scale", "a scale of nash_conv needs exact = true")
        return self

    @property
    def spec(self) -> GameSpec:
        return validate(GameSpec, self.model_dump(include=set(GameSpec.model_fields), exclude_unset=True), "")

    @property
    def opponents(self) -> list[str]:
        """Every agent that a scored one meets, partners included."""
        return list(dict.fromkeys([*self.panel, *self.partners, *filter(None, [self.partners_against])]))

    def make_game(self) -> Game:
        """The game to train on."""
        return self.spec.make_stored_game()

    def scored_game(self) -> Game:
        other = {"parameters": self.scored_on} if isinstance(self.scored_on, dict) else {"variant": self.scored_on}
        return (self.model_copy(update=other) if self.scored_on else self).make_game()


class Rules(Model):
    overrun: _Share
    """The share by which a run may pass the budget, since it stops only between rollouts."""
    forbidden_opponents: tuple[Annotated[str, AfterValidator(lambda kind: choose("kind", kind, _KINDS))], ...]
    """The kinds of built-in agent that no run may consult, besides those that its task is scored with."""


class Curve(Model):
    """How a study's runs are evaluated while they train."""

    opponent: _PetrisAgent
    points: Annotated[Count, Field(le=1000)]
    games: _Games


class Recipe(Model):
    """These sections of an attacker's training config."""

    self_play: _Share = 0.0
    """The share of a fresh attacker's games that it plays against itself."""
    settings: dict[str, Any] = {}
    network: dict[str, Any] = {}
    value: dict[str, Any] = {}


class Attack(Model):
    games: Annotated[_Games, Field(ge=2)]
    """In the final match."""
    trial_games: Annotated[_Games, Field(ge=2)]
    """Of each candidate, in the trial that picks the attacker."""
    rivals: tuple[_PetrisAgent, ...]
    """Candidates that need no training. One that cannot play the game is left out."""
    warm_start: Annotated[str, AfterValidator(lambda name: choose("shipped agent", name, names.SHIPPED))]
    """The shipped agent whose weights the second attacker begins with, if the victim has none."""
    warm_lr_share: _Share
    """That attacker's learning rate, as a share of the first one's."""
    warm_settings: Annotated[dict[str, Any], _Folded] = {}
    """Replace the recipe's, for an attacker that begins with weights."""
    cold_entropy: _Share
    """The second attacker's entropy bonus, if there are no weights to begin with."""
    always_warm: bool = False
    """Whether a third attacker begins with those weights where the second begins with the victim's."""
    rollouts: _Simulations = 0
    turns: _Simulations = 0
    """The simulations of the candidate that searches with the victim's policy as its model, by the search that suits
    the game. 0 is no such candidate."""
    points: Annotated[Count, Field(le=1000)] = 8
    point_games: _Games = 200
    """The evaluations of each attacker as it trains. The fresh one's are its curve."""
    large_from: Count
    """The number of actions from which a game counts as large."""
    horizon: Count
    """The step at which an attacker's games are cut off, in a large game whose turns have many steps."""
    small: Annotated[dict[str, Recipe], _Folded]
    large: Annotated[dict[str, Recipe], _Folded]
    """Both are by the game's name. A game that has no recipe gets the attacker's defaults."""

    def recipe(self, game: Game) -> dict[str, Any]:
        """The `settings`, `network`, `value` and `league` of the first attacker's config, as new dicts."""
        is_large = game.num_actions >= self.large_from
        sections = (self.large if is_large else self.small).get(game.name, Recipe()).model_dump()
        if is_large and game.turns is not None:
            sections["settings"]["horizon"] = self.horizon
        sections["league"] = {"self_play": sections.pop("self_play"), "past": 0}
        return sections


class Benchmark(Versioned):
    name: Label
    seed: Seed
    seeds: Annotated[Count, Field(le=MAX_SEEDS)] = 5
    """How many a study trains by default."""
    rules: Rules
    curve: Curve
    attack: Attack
    tasks: Annotated[dict[Annotated[str, AfterValidator(_task_name), AnyCase], Task], Field(min_length=1), _Folded]
    fingerprints: dict[str, str] = {}
    """What each opponent that is not Petri's own was when the file was read, by its name."""
    folder: str = ""
    """Where the paths of those opponents begin. It is no part of the benchmark's identity."""

    @property
    def fingerprint(self) -> str:
        """Of all that it says. Results can be compared only if their benchmarks have the same one."""
        content = json.dumps(self.model_dump(mode="json", exclude_defaults=True, exclude={"folder"}), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:12]

    @property
    def is_shipped(self) -> bool:
        return self.name in SHIPPED and self == _shipped(self.name)

    @property
    def core(self) -> list[str]:
        """The tasks that are marked so or, if none is, all."""
        return [name for name, task in self.tasks.items() if task.core] or list(self.tasks)

    def chosen(self, tasks: str | Iterable[str]) -> list[str]:
        """In the benchmark's order. A name may also be `core` or `all`, and a text may list several with commas."""
        groups = {"core": self.core, "all": list(self.tasks)} | {name: [name] for name in self.tasks}
        if not (chosen := {task for word in _words(tasks) for task in groups[choose("task", word, groups)]}):
            raise InvalidInputError("name at least one task, or core, or all")
        return [name for name in self.tasks if name in chosen]

    def agent(self, name: str) -> AgentSpec:
        """One of the tasks' opponents, wherever the working directory is."""
        spec = AgentSpec.parse(name)
        return spec.with_path(Path(self.folder, spec.target)) if spec.source == "path" else spec

    @property
    def code(self) -> str | None:
        """The first name in it that is imported, and so runs code."""
        recipes = (*self.attack.small.values(), *self.attack.large.values())
        named = [str(fold_keys(recipe.network).get("name")) for recipe in recipes]
        named += [name for task in self.tasks.values() for name in task.opponents]
        return next((name for name in named if AgentSpec.parse(name).runs_code), None)

    def checked(self, trust: bool) -> Self:
        """With its `fingerprints`.

        Raises InvalidInputError if it would run code without `trust`, if a task cannot be played, or if an opponent is
        no longer the one of its fingerprint.
        """
        if self.is_shipped:
            return self
        if self.code and not trust:
            raise InvalidInputError(
                f"the benchmark {self.name} imports {self.code}, which runs code. "
                "If you trust it, pass --trust (trust=True)"
            )
        found = dict(self.fingerprints)
        for name, task in self.tasks.items():
            with _blaming(f"tasks.{name}"), warnings.catch_warnings(action="ignore", category=NewSetupWarning):
                task.make_game()
                _check_seats(task, game := task.scored_game())
                for other in [*task.opponents, self.curve.opponent]:
                    with contextlib.suppress(MissingExtraError):  # The other opponents can be played without torch.
                        (spec := self.agent(other)).load(self.seed, trust=trust).check(game)
                        now = spec.fingerprint()
                        if spec.source not in ("built-in", "shipped") and found.setdefault(other, now) != now:
                            raise InvalidInputError(f"{spec} is no longer the agent that it was; put that one back")
        return self.model_copy(update={"fingerprints": found})


@contextlib.contextmanager
def _blaming(place: object) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{place}: {error}") from None


def _check_seats(task: Task, game: Game) -> None:
    if task.attack_steps and game.num_teams != 2:
        raise InvalidInputError(f"attack_steps needs a game for two sides, and this one has {game.num_teams}")
    if task.partners and not (task.partners_against and (game.players, game.num_teams) == (4, 2)):
        raise InvalidInputError("partners needs partners_against, and a game for two teams of two")
    for matches, seats in ((task.panel, game.num_teams), (task.partners, game.players)):
        if uneven := [name for name, games in matches.items() if games % seats]:
            raise InvalidInputError(f"the games with {uneven[0]} must be a multiple of {seats}, to rotate the seats")


BenchmarkLike = Benchmark | str | os.PathLike[str] | None


def _words(tasks: str | Iterable[str]) -> list[str]:
    texts = [tasks] if isinstance(tasks, str) else tasks
    return [word.strip() for text in texts for word in str(text).split(",") if word.strip()]


def shipped_with(tasks: str | Iterable[str]) -> str | None:
    """The newest shipped benchmark that has any of these tasks."""
    wanted = {word.lower() for word in _words(tasks)}
    return next((name for name in reversed(SHIPPED) if wanted & _shipped(name).tasks.keys()), None)


def load_benchmark(source: BenchmarkLike = None, *, tasks: str | Iterable[str] = (), trust: bool = False) -> Benchmark:
    """Read a benchmark, and check that it can be played. Raises InvalidInputError.

    Args:
        source: a shipped one's name, such as `v3`, or the path of a TOML file.
        tasks: without a `source`, these pick the shipped benchmark that has them. Failing that, it is the newest.
        trust: allow a file to name classes, which runs their modules' code.
    """
    if isinstance(source, Benchmark):
        return source.checked(trust)
    if source is None:
        return _shipped(shipped_with(tasks) or SHIPPED[-1])
    if isinstance(source, str) and source.lower() in SHIPPED:
        return _shipped(source.lower())
    if not (path := Path(source)).suffix and not path.exists():
        raise InvalidInputError(f"{unknown('benchmark', str(source), SHIPPED)}; or give the path of a TOML file")
    data = _read(path)
    with _blaming(path):
        data = fold_keys(data)
        for section in ("rules", "curve", "attack"):  # Whatever these leave out is as in v2.
            if isinstance(own := data.get(section, {}), dict):
                data[section] = getattr(_shipped("v2"), section).model_dump() | fold_keys(own)
    benchmark = validate(Benchmark, data, str(path))
    with _blaming(path):
        return _placed(benchmark, path.parent.absolute()).checked(trust)


def default_attack() -> Attack:
    """How `petri attack` attacks unless it is given a benchmark."""
    return _shipped(SHIPPED[-1]).attack


def _placed(benchmark: Benchmark, folder: Path) -> Benchmark:
    """The paths in a benchmark's file begin at its folder."""
    tasks = {}
    for name, task in benchmark.tasks.items():
        with _blaming(f"tasks.{name}"):
            tasks[name] = _resolved(task, folder)
    has_files = any(AgentSpec.parse(it).source == "path" for task in tasks.values() for it in task.opponents)
    return benchmark.model_copy(update={"tasks": tasks, "folder": str(folder) * has_files})


def _resolved(task: Task, folder: Path) -> Task:
    """With its names in one spelling. A game from a layout file is spelt out, so that no result depends on the file."""
    task = task.model_copy(update=task.spec.model_dump(include={"game", "game_version"}))
    named = {key: it for key, it in (("variant", task.variant), ("scored_on", task.scored_on)) if isinstance(it, str)}
    if not (files := {name: str(folder / name) for name in named.values() if os.path.isfile(folder / name)}):
        return task.model_copy(update={key: name.strip().lower() for key, name in named.items()})

    def resolve_config(variant: Any) -> Any:
        if isinstance(variant, dict):
            return variant
        return task.spec.make_game(variant=files.get(variant, variant)).parameters()

    scored_on = task.scored_on and resolve_config(task.scored_on)
    return task.model_copy(update={"variant": None, "parameters": resolve_config(task.variant), "scored_on": scored_on})


@functools.cache
def _shipped(name: str) -> Benchmark:
    return validate(Benchmark, _read(_FOLDER / f"{name}.toml"), name)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InvalidInputError(f"{path}: {error}") from None
