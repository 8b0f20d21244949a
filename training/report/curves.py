"""Learning curves: read run folders, group those that differ only in seed, and average each group. No torch."""

import contextlib
import json
import math
import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from petri.core.registry import full_name, game_class, make_game
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError, choose

from ..config import method_name
from ..run import logger, metrics
from ..run.budget import STATED, Strides
from ..run.folder import RunFolder
from ..run.metrics import is_score, pinned_metric, read_metrics
from ..sweep.config import dotted
from ..sweep.folder import PLAN, read_plan
from .aggregates import Scores, common_steps, ends, mean_figure, mean_score

_USUAL_METRIC = "score/heuristic"
_MOST_KEYS_IN_A_LABEL = 3


@dataclass(frozen=True)
class _Run:
    """A run of Petri's, or one that a `Logger` wrote."""

    folder: Path
    method: str
    spec: GameSpec
    seed: int
    settings: dict[str, Any]
    """All that describes it but the seed, by dotted keys."""
    budget: int | None
    """None for a logged run that has not finished."""
    steps: int
    """How far it has come."""
    finished: bool
    games: int
    """In each of its evaluations."""
    columns: dict[str, dict[int, float]]
    """Each metric's value at the steps that have one."""


def summarise(
    paths: Sequence[str | os.PathLike[str]], metric: str | None = None, warn: Callable[[str], None] = warnings.warn
) -> dict[str, Any]:
    """What `petri report --json` prints. `warn` hears of every run that is left out or cuts a curve short."""
    folders = {folder.resolve(): folder for path in paths for folder in _run_folders(Path(path), warn)}
    runs = [_read_run(folder) for folder in folders.values()]
    metric = _chosen_metric(runs, metric)
    panels: dict[tuple[str, str | None], dict[str, list[_Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if metric in run.columns:
            panel = panels[full_name(run.spec.game, run.spec.game_version), _variant(run.spec)]
            panel[repr((run.method, sorted(run.settings.items())))].append(run)
        else:
            warn(f"{run.folder} has no figure for {metric}, and is left out")
    groups = []
    for (game, variant), panel in panels.items():
        members = [_one_for_each_seed(group, warn) for group in panel.values()]
        for group, (label, settings) in zip(members, _labels([group[0] for group in members]), strict=True):
            about = {"game": game, "variant": variant, "label": label, "settings": settings}
            if average := _average(group, metric, warn):
                groups.append(about | average)
    if not groups:
        raise InvalidInputError(f"there is no step at which all the seeds of a group have a figure for {metric}")
    return {"version": 1, "metric": metric, "groups": groups}


def _run_folders(path: Path, warn: Callable[[str], None]) -> Iterator[Path]:
    if os.path.isfile(path / PLAN):
        for run in read_plan(path).runs():
            if (path / run.name / "config.yaml").is_file():
                yield path / run.name
            else:
                warn(f"{path / run.name} has not begun, and is left out")
    elif _is_a_run(path):
        yield path
    elif os.path.isdir(path) and (inside := sorted(filter(_is_a_run, path.iterdir()))):
        yield from inside
    else:
        raise InvalidInputError(
            f"{path} is not the folder of a run or a sweep: it has no config.yaml, {PLAN} or {logger.FILE}"
        )


def _is_a_run(path: Path) -> bool:
    return os.path.isfile(path / "config.yaml") or os.path.isfile(path / logger.FILE)


def _read_run(folder: Path) -> _Run:
    columns: dict[str, dict[int, float]] = defaultdict(dict)
    steps, logged = 0, []
    for row in read_metrics(folder / metrics.FILE):
        logged.append(steps := int(row.pop("steps")))
        for name, value in row.items():
            if math.isfinite(value):
                columns[name][steps] = value
    if os.path.isfile(folder / logger.FILE):
        log = logger.read_log(folder)
        spec = GameSpec.of(log.make_stored_game())
        settings = dotted({"parameters": spec.parameters}) | log.settings
        finished = log.steps is not None and steps >= log.steps
        return _Run(folder, log.name, spec, log.seed, settings, log.steps, steps, finished, log.games, dict(columns))
    config = RunFolder(folder).read_config()
    settings = dotted(config.model_dump(mode="json", exclude={"seed", "variant", "settings"})) | config.settings
    settings["device"] = config.device.replace("auto", "cpu")  # A sweep writes `cpu`, which parts no two runs.
    method, games = method_name(config.algorithm), config.evaluation.games
    finished = steps > Strides.of(logged, columns.get(STATED, {}).get(steps)).last_start(config)
    return _Run(folder, method, config, config.seed, settings, config.steps, steps, finished, games, dict(columns))


def _chosen_metric(runs: list[_Run], metric: str | None) -> str:
    counts = Counter(name for run in runs for name in run.columns)
    if not counts:
        raise InvalidInputError("no run has written any metrics yet")
    if metric is not None:
        return choose("metric", metric if metric in counts else pinned_metric(metric), counts)
    if not (scores := [name for name in counts if is_score(name)]):
        raise InvalidInputError(f"no run has been evaluated yet; --metric can show {', '.join(counts)}")
    return max(scores, key=lambda name: (counts[name], name == _USUAL_METRIC))


def _variant(config: GameSpec) -> str | None:
    """A run that named no preset, or a layout file, may have played a preset all the same."""
    presets = game_class(config.rules).variants
    same = (name for name in presets if make_game(config.rules, variant=name).parameters() == config.parameters)
    return config.variant or next(same, None)


def _one_for_each_seed(group: list[_Run], warn: Callable[[str], None]) -> list[_Run]:
    """A seed run twice is one sample, and counting both would narrow the interval."""
    kept: dict[int, _Run] = {}
    for run in sorted(group, key=lambda run: (run.seed, -run.steps)):
        if (first := kept.setdefault(run.seed, run)) is not run:
            warn(f"{run.folder} has the config and the seed of {first.folder}, and is left out")
    return list(kept.values())


def _labels(runs: list[_Run]) -> Iterator[tuple[str, dict[str, Any]]]:
    """For one run of each group of a panel: its label, and what parts it from the others of its algorithm."""
    for run in runs:
        own, rivals = run.settings, [other.settings for other in runs if other.method == run.method]
        apart = {key: value for key, value in own.items() if any(rival.get(key) != value for rival in rivals)}
        words = [f"{key}={value}" for key, value in apart.items()]
        if len(words) > _MOST_KEYS_IN_A_LABEL or any(len(word) > 60 for word in words):
            words = [f"as {run.folder}"]
        yield " ".join([run.method, *words]), apart


def _average(group: list[_Run], metric: str, warn: Callable[[str], None]) -> dict[str, Any] | None:
    """Only steps at which every seed has a figure count: a mean of the others would jump where a seed drops out."""
    curves = [run.columns[metric] for run in group]
    kept, places = common_steps([list(curve) for curve in curves])
    if missing := len(min(curves, key=max)) - len(steps := kept.tolist()):
        warn(f"{group[0].folder} and its other seeds were measured at different steps, so {missing:,} are left out")
    if not steps:
        return None
    values = np.array([np.array([*curve.values()])[own] for curve, own in zip(curves, places, strict=True)])
    if is_score(metric) and (values == values.clip(0, 1)).all():
        games, teams = min(run.games for run in group), group[0].spec.make_stored_game().num_teams
        mean = mean_score(Scores.of_means(values, games, teams, same_games=_played_the_same_games(group)))
    else:
        mean = mean_figure(values)
    intervals = map(ends, zip(*mean["interval"], strict=True)) if mean["interval"] else [None] * len(steps)
    runs = []
    for run, curve in zip(group, curves, strict=True):
        if not run.finished:
            budget = "an unfinished run" if run.budget is None else f"{run.budget:,}"
            warn(f"{run.folder} is at step {run.steps:,} of {budget}; its group ends at {steps[-1]:,}")
        about = {"folder": str(run.folder), "seed": run.seed, "finished": run.finished}
        runs.append(about | {"steps": list(curve), "values": list(curve.values())})
    points = [
        {"steps": step, "mean": centre, "interval": interval}
        for step, centre, interval in zip(steps, mean["value"], intervals, strict=True)
    ]
    return {"final": points[-1], "curve": points, "runs": runs}


def _played_the_same_games(group: list[_Run]) -> bool:
    """Whether two seeds were evaluated on the same games, as all were up to release 0.2. Their replays tell."""
    seeds: set[tuple[int, int]] = set()
    for run in group:
        for replay in run.folder.glob("replays/*/1-*/game-0001.json"):
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                seeds.add((int(json.loads(replay.read_bytes())["seed"]), run.seed))
    return len({of_game for of_game, _ in seeds}) < len(seeds)
