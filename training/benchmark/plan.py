"""A study's plan: one training config, fitted to each of some tasks."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from petri.core.checks import check_count
from petri.errors import InvalidInputError, choose
from petri.files.configs import overridden, read_config, ready_configs
from petri.files.schema import Model, Natural, Versioned, fold_keys, validate
from petri.files.storage import read_saved
from petri.files.yaml import Source

from ..algorithms.registry import spelt_out
from ..config import Config
from ..run.loading import ConfigLike, config_from
from ..sweep.config import Cell, Plan, dotted
from . import rules
from .entrants import usual_name
from .results import MAX_SEEDS, STUDY, TRACKS, MethodName, Track
from .tasks import TASKS, chosen_tasks

_EVALUATIONS, _EVALUATION_GAMES = 8, 100
_OF_A_GAME = ("game", "game_version", "variant", "parameters", "seed")
"""Keys that a study replaces."""


class _Additions(Model):
    """What a study's config may have beside a training config's keys."""

    method: MethodName | None = None
    per_task: dict[str, dict[str, Any]] = {}


class Study(Versioned):
    method: MethodName
    track: Track
    attacks: Annotated[Natural, Field(le=MAX_SEEDS)]
    simulated_steps: Natural | None = None
    sweep: Plan
    """Each cell is named after its task."""

    def resolved(self) -> Self:
        return self.model_copy(update={"sweep": self.sweep.resolved()})


def read_study(folder: Path) -> Study:
    if not (folder / STUDY).is_file():
        raise InvalidInputError(f"{folder} is not a study's folder: it has no {STUDY}")
    study = read_saved(folder / STUDY, 2**26, lambda data: validate(Study, data, ""), "begin the study again")
    chosen_tasks(cell.name for cell in study.sweep.cells)
    return study


def plan_study(
    config: ConfigLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    tasks: str | Iterable[str] = "core",
    seeds: int = 5,
    attacks: int = 3,
    method: str | None = None,
    track: str | None = None,
    simulated_steps: int | None = None,
) -> Study:
    """Raises InvalidInputError if the config would break a task's rules. It imports the algorithm."""
    seeds, overrides = check_count("seeds", seeds, 1, MAX_SEEDS), fold_keys(overrides or {})
    track = None if track is None else choose("track", track, TRACKS)
    if taken := [key for key in overrides if key.partition(".")[0] in (*_OF_A_GAME, "evaluation")]:
        raise InvalidInputError(f"a study sets {taken[0]} itself, by its tasks and its seeds")
    data, source = _read(config)
    own = validate(_Additions, {key: data.pop(key) for key in _Additions.model_fields if key in data}, source)
    per_task = {choose("task", name, TASKS): dotted(changes) for name, changes in own.per_task.items()}
    configs = {
        task: _fitted(data, source, per_task.get(task, {}) | overrides, task, track) for task in chosen_tasks(tasks)
    }
    if len(tracks := {track or rules.track_of(it) for it in configs.values()}) > 1:
        raise InvalidInputError("this config would learn from the features on some tasks only; choose a --track")
    name = method or own.method or usual_name(next(iter(configs.values())).algorithm)
    cells = [
        Cell(name=task, base=name, settings={}, config=it.model_dump(mode="json", exclude={"seed"}))
        for task, it in configs.items()
    ]
    about = {"method": name, "track": tracks.pop(), "attacks": attacks, "simulated_steps": simulated_steps}
    return validate(Study, about | {"sweep": Plan(seeds=list(range(seeds)), cells=cells)}, "")


def _read(config: ConfigLike) -> tuple[dict[str, Any], Source]:
    if isinstance(config, Config | Mapping):
        return config.model_dump() if isinstance(config, Config) else fold_keys(config), Source("config")
    name = os.fspath(config)
    return read_config(name, {}, "train" if name.lower() in ready_configs("train") else "study")


def _fitted(data: dict[str, Any], source: Source, changes: dict[str, Any], task: str, track: str | None) -> Config:
    """The task gives the game and the budget. The league has no fixed opponent unless the config lists some."""
    game, budget = TASKS[task].model_dump(include={"game", "game_version", "variant"}), TASKS[task].budget
    kept = {key: value for key, value in data.items() if key not in _OF_A_GAME}
    given, defaults = dotted(kept) | dotted(changes), {"league.opponents": [], "steps": budget}
    if track == "observation" and "network.name" not in given:
        defaults["network.name"] = "observation"
    if "league.opponents" in given:
        del defaults["league.opponents"]
    evaluation = {"every": budget // _EVALUATIONS, "games": _EVALUATION_GAMES, "opponents": ["heuristic"]}
    fitted, source = overridden(kept | game | {"evaluation": evaluation}, source, defaults)
    try:
        config = spelt_out(config_from(*overridden(fitted, source, changes), changes, trust=True))
    except InvalidInputError as error:
        raise InvalidInputError(f"on {task}: {error}") from None
    if found := rules.violations(config, task):
        raise InvalidInputError(f"on {task}, this config would break the rules: {'; '.join(found)}")
    if track == "observation" and rules.track_of(config) != track:
        raise InvalidInputError("this config learns from the features, so its track cannot be observation")
    return config.model_copy(update={"device": config.device.replace("auto", "cpu")})
