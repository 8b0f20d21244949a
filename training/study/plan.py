"""A study's plan: a config, fitted to each of some tasks at each point of its grid."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from petri.core.checks import check_count
from petri.errors import InvalidInputError, choose, unknown
from petri.evaluation.benchmark import MAX_SEEDS, Benchmark, BenchmarkLike
from petri.exact.tree import game_tree
from petri.files.schema import Model, Natural, fault, validate
from petri.files.storage import read_saved

from ..attack.recipes import attackers
from ..config import BUILT_IN, Config
from ..run.loading import ConfigLike, load_config
from ..sweep.config import Cell, Plan, as_resolved
from . import rules
from .config import StudyConfig
from .results import STUDY, TRACKS, MethodName, StoredBenchmark, Track
from .submissions import usual_name

_VERSION = 3
_LONGEST_NAME = 60


class Planned(Model):
    """The result that one cell of a study's sweep is to give."""

    task: str
    method: MethodName
    track: Track | None
    """What was declared, or what the config tells. The record of what the runs use has the last word."""
    tuning_trials: Natural | None = None


class Study(Model):
    version: Literal[3] = 3
    benchmark: StoredBenchmark
    attacks: Annotated[Natural, Field(le=MAX_SEEDS)]
    simulated_steps: Natural | None = None
    results: list[Planned]
    """One for each cell of the sweep."""
    sweep: Plan

    @model_validator(mode="after")
    def _has_only_tasks(self) -> Self:
        if len(self.results) != len(self.sweep.cells):
            raise fault("results", "there must be one result for each cell")
        for planned in self.results:
            if planned.task not in self.benchmark.tasks:
                raise fault("results", unknown("task", planned.task, self.benchmark.tasks))
        return self

    @property
    def runs_code(self) -> bool:
        return bool(self.benchmark.code or self.sweep.runs_code)

    def result_of(self, cell: Cell) -> Planned:
        return self.results[[it.name for it in self.sweep.cells].index(cell.name)]

    def is_same(self, stored: "Study") -> bool:
        """It imports nothing that only `stored` names."""
        untold = {"results": {index: {"track"} for index, it in enumerate(self.results) if it.track is None}}
        left_out: Any = untold | {"benchmark": True, "sweep": True}
        own, other = ((it.benchmark.fingerprint, it.model_dump(exclude=left_out)) for it in (self, stored))
        return own == other and self.sweep.is_same(stored.sweep)


def read_study(folder: Path) -> Study:
    if not (folder / STUDY).is_file():
        raise InvalidInputError(f"{folder} is not a study's folder: it has no {STUDY}")
    remedy = "begin the study again"
    return read_saved(folder / STUDY, None, lambda it: validate(Study, _upgrade(it), ""), remedy, _VERSION)


def _upgrade(data: dict[str, Any]) -> dict[str, Any]:
    """Version 1 knew only `v2`. Up to version 2 a study had one method, and each cell was named after its task."""
    if data["version"] == 1:
        data = data | {"version": 2, "benchmark": "v2"}
    if data["version"] == 2:
        about = {key: data.pop(key) for key in ("method", "track")}
        data = data | {"version": 3, "results": [about | {"task": cell["name"]} for cell in data["sweep"]["cells"]]}
    return data


def plan_study(
    config: ConfigLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    benchmark: BenchmarkLike = None,
    tasks: str | Iterable[str] = "core",
    seeds: int | None = None,
    attacks: int = 3,
    method: str | None = None,
    track: str | None = None,
    simulated_steps: int | None = None,
    trust: bool = False,
) -> Study:
    """Raises InvalidInputError if the config would break a task's rules. It imports the algorithm."""
    tasks = tasks if isinstance(tasks, str) else list(tasks)
    whole, overrides = StudyConfig.read(config), overrides or {}
    benchmark = whole.benchmark(benchmark, tasks, trust)
    seeds = benchmark.seeds if seeds is None else check_count("seeds", seeds, 1, MAX_SEEDS)
    track = None if track is None else choose("track", track, TRACKS)
    notes, points = (changed := whole.changed(overrides)).notes, changed.points()
    cells, results, names, tracks = [], [], list[str](), dict[str, str | None]()
    for task in benchmark.chosen(tasks):
        with on_task(task):
            own = whole.on_task(benchmark, task).changed(overrides)
            if any(notes.grid.get(key) != values for key, values in own.notes.grid.items()):
                raise InvalidInputError("a grid is for all the tasks, so it belongs at the top of the config")
            configs = [own.changed(point).fitted(benchmark, task, track) for point in points]
            _check_measures(benchmark, task, attacks)
        names = names or _names(method or notes.method, points, configs)
        for number, (name, point, it) in enumerate(zip(names, points, configs, strict=True), 1):
            if (first := configs.index(it) + 1) < number:
                raise InvalidInputError(f"on {task}, {name} would repeat the runs of {names[first - 1]}")
            if tracks.setdefault(name, told := track or _track_of(it)) != told:
                raise InvalidInputError("this config learns from the features on some tasks only; choose a --track")
            stored = it.model_dump(mode="json", exclude={"seed"})
            cells.append(Cell(name=f"{task}-{number}" if point else task, base=name, settings={}, config=stored))
            results.append({"task": task, "method": name, "track": told, "tuning_trials": own.notes.tuning_trials})
    about = {"benchmark": benchmark, "attacks": attacks, "simulated_steps": simulated_steps, "results": results}
    return validate(Study, about | {"sweep": validate(Plan, {"seeds": list(range(seeds)), "cells": cells}, "")}, "")


@contextlib.contextmanager
def on_task(task: str) -> Iterator[None]:
    """An error within it names the task."""
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"on {task}: {error}") from None


def _names(method: str | None, points: list[dict[str, Any]], configs: list[Config]) -> list[str]:
    """For each point of a grid, as in `PPO lr=0.001`. If any is too long for a table, all do without their keys."""
    long, short = [], []
    for point, config in zip(points, configs, strict=True):
        stored, name = config.model_dump(mode="json") | config.settings, method or usual_name(config.algorithm)
        values = {key: as_resolved(key, typed, stored) for key, typed in point.items() if method or key != "algorithm"}
        long.append(" ".join([name, *(f"{key}={value}" for key, value in values.items())]))
        short.append(" ".join([name, *map(str, values.values())]))
    names = long if max(map(len, long)) <= _LONGEST_NAME else short
    if len(set(names)) < len(set(map(repr, configs))):
        raise InvalidInputError(f"two cells of the grid would both be called {max(names, key=names.count)}")
    return names


def _track_of(config: Config) -> str | None:
    """None for a user's algorithm whose config names no network."""
    if rules.declared_usage(config).hand_made:
        return "features"
    return None if config.algorithm not in BUILT_IN and config.network.name == "auto" else "observation"


def _check_measures(benchmark: Benchmark, task: str, attacks: int) -> None:
    """Fail now, and not after the training, if a user's task asks for a NashConv or an attack that cannot be had."""
    if benchmark.is_shipped:
        return
    own = benchmark.tasks[task]
    if own.exact:
        game_tree(own.scored_game())
    if attacks and own.attack_steps:
        for config in attackers(own.scored_game(), "random", own.attack_steps, benchmark.attack):
            load_config(config, trust=True)
