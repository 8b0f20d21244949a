"""A tuning's plan: the config on each of its tasks, the search space and the judges."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from petri.agents.spec import AgentSpec
from petri.core.checks import check_count
from petri.errors import InvalidInputError, choose
from petri.evaluation.benchmark import MAX_SEEDS, Benchmark, BenchmarkLike
from petri.exact.tree import game_tree
from petri.files.schema import Count, Model, Natural, Versioned, fault, fold_keys, validate
from petri.files.storage import read_saved
from petri.files.yaml import Source

from .. import given
from ..algorithms.registry import algorithm_class, ignored_settings, resolve_config
from ..config import Config
from ..run.loading import ConfigLike, load_config
from ..study import rules
from ..study.config import StudyConfig, short_key
from ..study.plan import on_task
from ..study.results import TRACKS, MethodName, StoredBenchmark
from ..sweep.config import Cell, Plan, Run, dotted
from .judges import NASH_CONV, check_judges, scored_with, usual_judges
from .space import Dimension, Space, is_number, read_space, value_at

PLAN = "tuning.json"
MAX_TRIALS = 2_000
FINAL_SEED, FIRST_SEED = MAX_SEEDS, 1_000
"""Of the finalists' runs, and of the first trial. A study's seeds are below both."""

Judges = dict[str, Annotated[Count, Field(le=100_000)]]


class Effort(Model):
    """It may change when a tuning goes on."""

    trials: Annotated[Count, Field(le=MAX_TRIALS)] = 40
    finalists: Annotated[Count, Field(le=100)] = 4
    seeds: Annotated[Count, Field(le=MAX_SEEDS)] = 3


class _Given(Model):
    judges: Annotated[Judges, Field(min_length=1, max_length=32)]


class Tuning(Versioned):
    benchmark: StoredBenchmark | None
    """None if the config is tuned on its own game."""
    base: Plan
    """The config's own settings. Each cell is named after its task, or after the game."""
    judges: dict[str, Judges]
    """By cell. One that has none is judged by NashConv."""
    space: Annotated[Space, Field(min_length=1)]
    at_once: Count
    method: MethodName | None
    whole_budget: bool
    earlier_trials: Natural
    """Those that the config's own settings had."""
    effort: Effort

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        names = {cell.name for cell in self.base.cells}
        if names != self.judges.keys() or (self.benchmark and not names <= self.benchmark.tasks.keys()):
            raise fault("base", "its cells are not those of the judges and the tasks")
        return self

    @property
    def runs_code(self) -> bool:
        return self._code is not None

    @property
    def _code(self) -> str | None:
        named = [name for cell in self.base.cells for name in (*cell.checked.names, *self.judges[cell.name])]
        named += _texts([it.choices for it in self.space.values()])
        return next((name for name in named if AgentSpec.parse(name).runs_code), None)

    def check_trust(self, source: Path, trust: bool) -> None:
        if self._code and not trust:
            remedy = "If you trust it, pass --trust (trust=True)"
            raise InvalidInputError(f"{source} imports {self._code}, which runs code. {remedy}")

    def is_same(self, stored: "Tuning") -> bool:
        """But for the effort. It imports nothing that only `stored` names."""
        own, other = (
            (it.benchmark and it.benchmark.fingerprint, it.model_dump(exclude={"benchmark", "base", "effort"}))
            for it in (self, stored)
        )
        return own == other and self.base.is_same(stored.base)

    def own_settings(self) -> dict[str, Any]:
        return {key: value_at(self.base.cells[0].checked, key) for key in self.space}

    def config(self, cell: Cell, settings: Mapping[str, Any]) -> Config:
        """Raises InvalidInputError if the settings do not go together."""
        changes = {key: it for key, it in settings.items() if it != value_at(cell.checked, key)}
        with warnings.catch_warnings(action="ignore"):  # One setting may leave another with no effect.
            return resolve_config(load_config(cell.config, changes, trust=True))

    def run(self, cell: Cell, settings: Mapping[str, Any], seed: int) -> Run:
        """Its only evaluation is a token one, which makes its judges travel with it as any opponents do."""
        config = self.config(cell, settings).model_dump(mode="json", exclude={"seed"})
        config["evaluation"] = {
            "every": config["steps"],
            "games": 1,
            "opponents": [*self.judges[cell.name]] or ["random"],
        }
        return Run(Cell(name=cell.name, base=cell.base, settings={}, config=config), seed)


def _texts(value: Any) -> list[str]:
    if isinstance(value, list | dict):
        return [text for it in (value.values() if isinstance(value, dict) else value) for text in _texts(it)]
    return [value] if isinstance(value, str) else []


def read_tuning(folder: Path) -> Tuning:
    if not (folder / PLAN).is_file():
        raise InvalidInputError(f"{folder} is not a tuning's folder: it has no {PLAN}")
    return read_saved(folder / PLAN, None, lambda data: validate(Tuning, data, ""), "begin the tuning again")


def plan_tuning(
    config: ConfigLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    benchmark: BenchmarkLike = None,
    tasks: str | Iterable[str] | None = None,
    track: str | None = None,
    at_once: int = 4,
    trust: bool = False,
    **effort: int,
) -> Tuning:
    """Raises InvalidInputError, for an impossible end of a range too. It imports the algorithm."""
    whole, overrides = StudyConfig.read(config), fold_keys(overrides or {})
    added = {key.partition(".")[2]: overrides.pop(key) for key in list(overrides) if key.startswith("search_space.")}
    if (own := whole.changed(overrides)).notes.grid:
        raise InvalidInputError("a grid is for a study; to choose among its values, list them under search_space")
    if tasks is None and benchmark is None:
        chosen, fitted = None, {(config := _on_its_own_game(own, track)).game: (own, config)}
    else:
        tasks = tasks if isinstance(tasks, str) else "core" if tasks is None else list(tasks)
        chosen = whole.benchmark(benchmark, tasks, trust)
        fitted = _on_tasks(whole, overrides, chosen, tasks, None if track is None else choose("track", track, TRACKS))
    first, base = next(iter(fitted.values()))
    cells = [
        Cell(name=name, base=name, settings={}, config=it.model_dump(mode="json", exclude={"seed"}))
        for name, (_, it) in fitted.items()
    ]
    about = {
        "benchmark": chosen,
        "base": Plan(seeds=[FIRST_SEED], cells=cells),
        "judges": {
            name: _judges(it.notes.judges, it.source, config, chosen, name) for name, (it, config) in fitted.items()
        },
        "space": _space(first, base, pinned=whole.changed(overrides).changes, added=added),
        "at_once": check_count("at_once", at_once, 1, MAX_TRIALS),
        "method": first.notes.method,
        "whole_budget": all(chosen and it.steps == chosen.tasks[name].budget for name, (_, it) in fitted.items()),
        "earlier_trials": first.notes.tuning_trials or 0,
    }
    return validate(Tuning, about | {"effort": validate(Effort, effort, "")}, "")


def _on_its_own_game(own: StudyConfig, track: str | None) -> Config:
    if own.notes.varies or "game" not in own.data | own.changes:
        raise InvalidInputError(f"{own.source.name} is for no one game; say which tasks to tune for, with --tasks")
    if track is not None:
        raise InvalidInputError("a track is a benchmark's, so --track needs --tasks")
    return own.loaded()


def _on_tasks(
    whole: StudyConfig, overrides: dict[str, Any], benchmark: Benchmark, tasks: str | Iterable[str], track: str | None
) -> dict[str, tuple[StudyConfig, Config]]:
    fitted, settings = {}, {}
    for task in benchmark.chosen(tasks):
        with on_task(task):
            own = whole.on_task(benchmark, task).changed(overrides)
            fitted[task] = own, (config := own.fitted(benchmark, task, track))
        of_the_task = {"game", "game_version", "variant", "parameters", "evaluation", "steps"}
        settings[task] = dotted(config.model_dump(exclude=of_the_task)) | {"search_space": own.notes.search_space}
    (first, usual), *others = settings.items()
    for task, own_settings in others:
        if key := next((key for key in usual | own_settings if usual.get(key) != own_settings.get(key)), None):
            cause = f"one tuning finds one config for all its tasks, but {first} and {task} differ in {short_key(key)}"
            raise InvalidInputError(f"{cause}; tune them one at a time")
    return fitted


def _judges(written: Any, source: Source, config: Config, benchmark: Benchmark | None, task: str) -> dict[str, int]:
    game = config.games()[0]
    is_exact = isinstance(written, str) and written.strip().lower() == NASH_CONV
    if is_exact or (written is None and benchmark is not None and benchmark.tasks[task].exact):
        for setup in config.games() if is_exact or not (benchmark and benchmark.is_shipped) else ():
            game_tree(setup)  # It refuses a game that is too large.
        return {}
    scored = scored_with(game, benchmark)
    if written is None:
        return usual_judges(game, scored | {it.fingerprint() for it in rules.league_of(config)})
    if not isinstance(written, Mapping):
        form = f"should give the games against each, as in {{careful: 100}}, or be {NASH_CONV}"
        raise InvalidInputError(f"{source.where(('judges',))}: judges {form}")
    named = dict(zip(given.agent_names(list(written)), written.values(), strict=True))
    judges = validate(_Given, {"judges": named}, source).judges
    check_judges(judges, scored)
    return {str(AgentSpec.parse(name).pinned()): games + -games % game.num_teams for name, games in judges.items()}


def _space(own: StudyConfig, config: Config, pinned: Iterable[str], added: dict[str, Any]) -> Space:
    """The config's, or else the algorithm's. A key that the command line sets leaves it, and one that it adds joins."""
    if own.notes.search_space is not None:
        space = read_space(own.notes.search_space, config, own.source)
    else:
        usual = getattr(algorithm_class(config.algorithm), "search_space", {})
        space = read_space(usual, config, Source(config.algorithm))
        is_given = config.network.is_imported or config.start_from is not None
        space = {key: it for key, it in space.items() if not (is_given and key.startswith("network."))}
    space = {key: it for key, it in space.items() if key not in pinned} | read_space(added, config, Source("settings"))
    if not space:
        raise InvalidInputError(f"there is nothing to tune: give the config or {config.algorithm} a search_space")
    return {key: _checked(key, it, config) for key, it in space.items()}


def _checked(key: str, dimension: Dimension, config: Config) -> Dimension:
    """With its choices as the config spells them. Raises InvalidInputError if the config refuses one of its ends."""
    values = []
    for end in dimension.ends():
        try:
            with warnings.catch_warnings(action="ignore"):
                loaded = load_config(config.model_dump(), {key: end}, trust=True)
        except InvalidInputError as error:
            raise InvalidInputError(
                f"search_space.{key} allows {end!r}: {str(error).removeprefix('config: ')}"
            ) from None
        if key in ignored_settings(loaded):
            raise InvalidInputError(f"search_space.{key}: {config.algorithm} has no such setting")
        if (value := value_at(loaded, key)) not in values:
            values.append(value)
    if dimension.range is not None:
        return dimension
    return Dimension(choices=sorted(values) if all(map(is_number, values)) else values)
