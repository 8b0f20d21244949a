"""A study's config: a training config, with what differs by game, by task and across a grid."""

import itertools
import math
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator

from petri.core.registry import game_class
from petri.errors import InvalidInputError, choose
from petri.evaluation.benchmark import SHIPPED, Benchmark, BenchmarkLike, load_benchmark, shipped_with
from petri.files.configs import overridden, read_config, ready_configs
from petri.files.schema import Model, Natural, fold_keys, validate
from petri.files.yaml import Source

from .. import given
from ..algorithms.registry import ignored_settings, resolve_config
from ..config import NOTES, Config
from ..run.loading import ConfigLike, config_from
from ..sweep.config import dotted
from . import rules
from .results import MethodName

MAX_CELLS = 18
"""Of a grid. A report must tell them apart, and the references too."""
OF_A_GAME = ("game", "game_version", "variant", "parameters", "seed", "evaluation")
"""Keys that a task replaces."""


def flat(changes: Mapping[Any, Any]) -> dict[str, Any]:
    """With dotted keys, and one spelling for each: `settings.lr` is `lr`, unless the short one means something else."""
    return {short_key(key): value for key, value in dotted(changes).items()}


def short_key(key: str) -> str:
    short = key.removeprefix("settings.")
    return key if short.partition(".")[0] in (*Config.model_fields, *Notes.model_fields) else short


class Notes(Model):
    """The keys beside a training config's. `docs/studies.md` and `docs/tuning.md` say what each means."""

    method: MethodName | None = None
    per_benchmark: dict[str, Annotated[str, BeforeValidator(given.path_as_text)]] = {}
    per_game: dict[str, Any] = {}
    per_task: dict[str, Any] = {}
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    tuning_trials: Natural | None = None
    whole_budget: bool = False
    search_space: Any = None
    judges: Any = None
    """These two are checked by the tuning that uses them."""

    @property
    def varies(self) -> bool:
        """From task to task."""
        return bool(self.per_benchmark or self.per_game or self.per_task)

    @field_validator("grid", mode="before")
    @classmethod
    def _flat(cls, grid: Any) -> Any:
        return flat(grid) if isinstance(grid, dict) else grid


@dataclass(frozen=True)
class StudyConfig:
    data: dict[str, Any]
    """The keys of a training config."""
    source: Source
    notes: Notes
    changes: dict[str, Any]
    """Dotted keys that replace those of `data`."""

    @classmethod
    def read(cls, config: ConfigLike) -> Self:
        if isinstance(config, Config):
            data, source = config.model_dump(exclude={"steps"} - config.model_fields_set), Source("config")
            data |= {key: data["settings"].pop(key) for key in ignored_settings(config) if key in NOTES}
        elif isinstance(config, Mapping):
            data, source = fold_keys(config), Source("config")
        else:
            name = os.fspath(config)
            data, source = read_config(name, {}, "train" if name.lower() in ready_configs("train") else "study")
        notes = validate(Notes, {key: data.pop(key) for key in Notes.model_fields if key in data}, source)
        return cls(data, source, notes, {})

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A key is a training config's, one of the notes, or `grid.KEY`. One value takes a key out of the grid."""
        changes = fold_keys(changes)
        own = {key: changes.pop(key) for key in list(changes) if key in (*NOTES, "grid") and key != "method"}
        changes = flat(changes)
        grid = {key: values for key, values in self.notes.grid.items() if key not in changes}
        grid |= {key[5:]: changes.pop(key) for key in list(changes) if key.startswith("grid.")}
        notes = validate(Notes, dict(self.notes) | {"grid": grid} | own, "")
        return replace(self, notes=notes, changes=self.changes | changes)

    def benchmark(self, source: BenchmarkLike, tasks: str | Iterable[str], trust: bool) -> Benchmark:
        """If neither `source` nor `tasks` tells which, it is the shipped one whose tasks `per_task` names."""
        implied = shipped_with(tasks) or shipped_with(self.notes.per_task)
        return load_benchmark(implied if source is None else source, trust=trust)

    def on_task(self, benchmark: Benchmark, task: str) -> Self:
        """With what `per_benchmark`, or else `per_game` and then `per_task`, say of this task."""
        per_benchmark = {choose("benchmark", name, SHIPPED): path for name, path in self.notes.per_benchmark.items()}
        if benchmark.is_shipped and (path := per_benchmark.get(benchmark.name)):
            if (other := self.read(self._beside(path))).notes.per_benchmark or other.notes.grid:
                raise InvalidInputError(
                    f"{path} replaces another study's config, so it can have no per_benchmark or grid"
                )
            about = self.notes.model_dump(include={"method", "grid"})
            return replace(other, notes=other.notes.model_copy(update=about)).on_task(benchmark, task)
        # A config may be made for several benchmarks, as the ready ones are for those that ship.
        known = dict.fromkeys(name for it in (benchmark, *map(load_benchmark, SHIPPED)) for name in it.tasks)
        per_game = {game_class(name).name: entry for name, entry in self.notes.per_game.items()}
        per_task = {choose("task", name, known): entry for name, entry in self.notes.per_task.items()}
        found, entries = self, list[Any]()
        for own in (per_game.get(benchmark.tasks[task].spec.game), per_task.get(task)):
            entries += own if isinstance(own, list) else [own]
        for entry in map(given.path_as_text, entries):
            if isinstance(entry, str):
                other = self.read(self._beside(entry))
                if other.notes.varies or other.notes.grid:
                    raise InvalidInputError(
                        f"{entry} must be one training config: no per_benchmark, per_game, per_task or grid"
                    )
                about = other.notes.model_dump(include={"tuning_trials", "whole_budget"})
                found = replace(other, notes=self.notes.model_copy(update=about))
            elif isinstance(entry, Mapping):
                found = found.changed(entry)
            elif entry is not None:
                raise InvalidInputError(f"{self.source.name}: expected keys or the path of a config, not {entry!r}")
        return found

    def _beside(self, name: str) -> str:
        path = os.path.join(os.path.dirname(self.source.name), name)
        return path if os.path.isfile(path) else name

    def points(self) -> list[dict[str, Any]]:
        """Of the grid. Without one, there is one point with no keys."""
        grid = self.notes.grid
        if (count := math.prod(map(len, grid.values()))) > MAX_CELLS:
            raise InvalidInputError(f"the grid has {count:,} cells, and a report can tell {MAX_CELLS} apart")
        return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]

    def loaded(self) -> Config:
        """On its own game, and resolved. It imports the algorithm."""
        data, source = overridden(dict(self.data), self.source, self.changes)
        config = resolve_config(config_from(data, source, self.changes, trust=True))
        return config.model_copy(update={"device": config.device.replace("auto", "cpu")})

    def fitted(self, benchmark: Benchmark, task: str, track: str | None) -> Config:
        """With the task's game and evaluation. By default it trains for the budget, and meets no fixed opponent.

        Raises InvalidInputError if it would break the task's rules.
        """
        if taken := [key for key in self.changes if key.partition(".")[0] in OF_A_GAME]:
            raise InvalidInputError(f"a study sets {taken[0]} itself, by its tasks and its seeds")
        own, curve = benchmark.tasks[task], benchmark.curve
        replaced = (*OF_A_GAME, *["steps"] * self.notes.whole_budget)
        kept = {key: value for key, value in self.data.items() if key not in replaced}
        defaults: dict[str, Any] = {"league.opponents": [], "steps": own.budget}
        defaults |= {"network.name": "observation"} if track == "observation" else {}
        defaults = {key: value for key, value in defaults.items() if key not in dotted(kept) | self.changes}
        evaluation = {"every": -(-own.budget // curve.points), "games": curve.games, "opponents": [curve.opponent]}
        data, source = overridden(kept | own.spec.model_dump() | {"evaluation": evaluation}, self.source, defaults)
        config = replace(self, data=data, source=source).loaded()
        if not benchmark.rules.overrun:
            config = config.model_copy(update={"overrun": False})
        if config.steps > own.budget and "steps" not in self.changes:  # The config's one figure is for all its tasks.
            warnings.warn(f"on {task}, steps is the budget of {own.budget:,}, and not {config.steps:,}", stacklevel=3)
            config = config.model_copy(update={"steps": own.budget})
        used = rules.declared_usage(config).model_copy(update={"steps": config.steps})
        if found := rules.violations(benchmark, task, used, config.steps):
            raise InvalidInputError(f"this config would break the rules: {'; '.join(found)}")
        if track == "observation" and used.hand_made:
            raise InvalidInputError("this config learns from the features, so its track cannot be observation")
        return config
