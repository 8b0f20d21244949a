"""Learning curves: read run folders, group those that differ only in seed, and average each group. No torch."""

import csv
import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import stdtrit

from petri.compiled.record import Array
from petri.core.registry import full_name, game_class, make_game
from petri.errors import InvalidInputError, choose
from petri.files.yaml import read_text

from ..config import Config
from ..run.folder import RunFolder, pinned_metric
from ..sweep.config import dotted
from ..sweep.folder import PLAN, read_plan

_MAX_BYTES = 2**28
_USUAL_METRIC = "score/heuristic"
_MOST_KEYS_IN_A_LABEL = 3


@dataclass(frozen=True)
class _Run:
    folder: Path
    config: Config
    steps: int
    """How far it has come."""
    columns: dict[str, dict[int, float]]
    """Each metric's value at the steps that have one."""

    @property
    def settings(self) -> dict[str, Any]:
        """Its config but for the seed. A sweep writes `cpu` for `auto`, which is no reason to part two runs."""
        settings = dotted(self.config.model_dump(mode="json", exclude={"seed", "variant"}))
        return settings | {"device": self.config.device.replace("auto", "cpu")}


def summarise(paths: Sequence[Path], metric: str | None, warn: Callable[[str], None]) -> dict[str, Any]:
    """What `petri report --json` prints. `warn` hears of every run that is left out or cuts a curve short."""
    folders = {folder.resolve(): folder for path in paths for folder in _run_folders(path, warn)}
    runs = [_read_run(folder) for folder in folders.values()]
    metric = _chosen_metric(runs, metric)
    panels: dict[tuple[str, str | None], dict[str, list[_Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if metric in run.columns:
            panels[full_name(run.config.game, run.config.game_version), _variant(run.config)][
                repr(sorted(run.settings.items()))
            ].append(run)
        else:
            warn(f"{run.folder} has no figure for {metric}, and is left out")
    groups = []
    for (game, variant), panel in panels.items():
        members = [_one_for_each_seed(group, warn) for group in panel.values()]
        for group, (label, settings) in zip(members, _labels([group[0] for group in members]), strict=True):
            about = {"game": game, "variant": variant, "label": label, "settings": settings}
            groups.append(about | _average(group, metric, warn))
    return {"version": 1, "metric": metric, "groups": groups}


def _run_folders(path: Path, warn: Callable[[str], None]) -> Iterator[Path]:
    if os.path.isfile(path / PLAN):
        for run in read_plan(path).runs():
            if (path / run.name / "config.yaml").is_file():
                yield path / run.name
            else:
                warn(f"{path / run.name} has not begun, and is left out")
    elif os.path.isfile(path / "config.yaml"):
        yield path
    else:
        raise InvalidInputError(f"{path} is not the folder of a run or a sweep: it has no config.yaml and no {PLAN}")


def _read_run(folder: Path) -> _Run:
    config, path = RunFolder(folder).read_config(), folder / "metrics.csv"
    text = read_text(path, _MAX_BYTES) if path.exists() else "steps\n"
    # A run that is still going, or was killed, may have written half of its last row.
    rows = csv.reader(text[: text.rfind("\n") + 1].splitlines())
    columns: dict[str, dict[int, float]] = defaultdict(dict)
    steps = 0
    try:
        first, *names = next(rows, None) or [""]
        if first != "steps":
            raise ValueError("expected a header of names between commas, with `steps` first")
        for row in filter(any, rows):
            if len(row) != 1 + len(names):
                raise ValueError(f"the row has {len(row)} cells, and the header {1 + len(names)}")
            before, steps = steps, int(row[0])
            if not before < steps < 2**63:
                raise ValueError(f"step {steps} cannot follow step {before}")
            for name, cell in zip(names, row[1:], strict=True):
                if cell and math.isfinite(value := float(cell)):
                    columns[pinned_metric(name)][steps] = value
    except (ValueError, csv.Error) as error:
        raise InvalidInputError(f"{path}, line {max(rows.line_num, 1)}: not as training wrote it: {error}") from None
    return _Run(folder, config, steps, dict(columns))


def _chosen_metric(runs: list[_Run], metric: str | None) -> str:
    counts = Counter(name for run in runs for name in run.columns)
    if not counts:
        raise InvalidInputError("no run has written any metrics yet")
    if metric is not None:
        return choose("metric", metric if metric in counts else pinned_metric(metric), counts)
    if not (scores := [name for name in counts if is_score(name)]):
        raise InvalidInputError(f"no run has been evaluated yet; --metric can show {', '.join(counts)}")
    return max(scores, key=lambda name: (counts[name], name == _USUAL_METRIC))


def is_score(metric: str) -> bool:
    """Whether a metric is an evaluation's score, and so lies between 0 and 1."""
    return metric.startswith("score/")


def _variant(config: Config) -> str | None:
    """A run that named no preset, or a layout file, may have played a preset all the same."""
    presets = game_class(config.rules).variants
    same = (name for name in presets if make_game(config.rules, variant=name).parameters() == config.parameters)
    return config.variant or next(same, None)


def _one_for_each_seed(group: list[_Run], warn: Callable[[str], None]) -> list[_Run]:
    """A seed run twice is one sample, and counting both would narrow the interval."""
    kept: dict[int, _Run] = {}
    for run in sorted(group, key=lambda run: (run.config.seed, -run.steps)):
        if (first := kept.setdefault(run.config.seed, run)) is not run:
            warn(f"{run.folder} has the config and the seed of {first.folder}, and is left out")
    return list(kept.values())


def _labels(runs: list[_Run]) -> Iterator[tuple[str, dict[str, Any]]]:
    """For one run of each group of a panel: its label, and what parts it from the others of its algorithm."""
    every = [run.settings for run in runs]
    for run, own in zip(runs, every, strict=True):
        rivals = [settings for settings in every if settings["algorithm"] == own["algorithm"]]
        apart = {key: value for key, value in own.items() if any(rival.get(key) != value for rival in rivals)}
        words = [f"{key}={value}" for key, value in apart.items()]
        if len(words) > _MOST_KEYS_IN_A_LABEL or any(len(word) > 60 for word in words):
            words = [f"as {run.folder}"]
        yield " ".join([run.config.algorithm, *words]), apart


def _average(group: list[_Run], metric: str, warn: Callable[[str], None]) -> dict[str, Any]:
    """Only steps that every seed has reached count: a mean of the survivors would jump where a seed drops out."""
    curves = [run.columns[metric] for run in group]
    steps = list(min(curves, key=max))
    values = np.array([_nearest(curve, steps) for curve in curves])
    mean, intervals = values.mean(axis=0), [None] * len(steps)
    if len(group) > 1:
        half = stdtrit(len(group) - 1, 0.975) * values.std(axis=0, ddof=1) / math.sqrt(len(group))
        bounds = np.column_stack([mean - half, mean + half])
        intervals = (bounds.clip(0, 1) if is_score(metric) else bounds).tolist()
    runs = []
    for run, curve in zip(group, curves, strict=True):
        if not (finished := run.steps >= run.config.steps):
            warn(f"{run.folder} is at step {run.steps:,} of {run.config.steps:,}; its group ends at {steps[-1]:,}")
        about = {"folder": str(run.folder), "seed": run.config.seed, "finished": finished}
        runs.append(about | {"steps": list(curve), "values": list(curve.values())})
    points = [
        {"steps": step, "mean": centre, "interval": interval}
        for step, centre, interval in zip(steps, mean.tolist(), intervals, strict=True)
    ]
    return {"final": points[-1], "curve": points, "runs": runs}


def _nearest(curve: dict[int, float], steps: list[int]) -> Array:
    """The figure closest to each step. With `sb3` a rollout's length varies, so seeds are measured a little apart."""
    places = np.rint(np.interp(steps, list(curve), np.arange(len(curve)))).astype(np.int64)
    figures: Array = np.array(list(curve.values()))[places]
    return figures
