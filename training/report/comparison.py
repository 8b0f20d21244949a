"""Results of the benchmark side by side: each task's figures, and for each track their aggregates. No torch."""

import functools
import itertools
import os
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from petri.errors import InvalidInputError, choose
from petri.files.schema import validate

from ..benchmark.results import REFERENCE, TRACKS, Costs, Entry, Point, Result, read_result, result_files
from ..benchmark.tasks import CORE, TASKS, VERSION, chosen_tasks
from .aggregates import bootstrapped, half_width, improvement, interquartile_mean, profile

METRICS = ("score", "nash_conv", "attack", "partners")
MAX_METHODS = 28
"""On one track. A figure can tell no more apart."""
_THRESHOLDS = np.linspace(0, 1, 101)


class Shown(NamedTuple):
    label: str
    result: Result
    folder: Path
    is_reference: bool


def compare(
    paths: Sequence[str | os.PathLike[str]] = (),
    *,
    tasks: str | Iterable[str] | None = None,
    labels: Mapping[str, str] | None = None,
    reference: bool = True,
) -> dict[str, Any]:
    """Put results of benchmark version 2 beside the reference ones. Returns what `petri report --json` prints.

    Args:
        paths: results, folders of them, or studies.
        tasks: their names, or `core` or `all`. The default is those of `paths` or, without any, all.
        labels: by a method's name, what to call it.
        reference: false leaves the reference results out.
    """
    return comparison_of(load_results(paths, tasks, labels or {}, reference))


def load_results(
    paths: Sequence[str | os.PathLike[str]],
    tasks: str | Iterable[str] | None,
    labels: Mapping[str, str],
    reference: bool,
) -> list[Shown]:
    """The user's come first. One of theirs that has a reference's name keeps it, and the reference is marked."""
    files: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not (found := list(result_files(path))):
            raise InvalidInputError(f"{path} holds no result; `petri score` writes them, and a study once it ends")
        files |= {file.resolve(): file for file in found}
    own = [
        Shown(result.method, result, file.parent, False) for file in files.values() for result in [read_result(file)]
    ]
    wanted = chosen_tasks(tasks) if tasks is not None else {it.result.task for it in own} or TASKS
    taken, theirs = {it.label for it in own}, []
    for result in map(read_result, result_files(REFERENCE) if reference else ()):
        theirs.append(Shown(result.method + " (reference)" * (result.method in taken), result, REFERENCE, True))
    if not (shown := [it for it in own + theirs if it.result.task in wanted]):
        raise InvalidInputError("there is no result on these tasks")

    known = dict.fromkeys(it.label for it in shown)
    renamed = {choose("method", old, known): _checked_label(new, shown[0].result) for old, new in labels.items()}
    shown = [it._replace(label=renamed.get(it.label, it.label)) for it in shown]
    places: dict[tuple[str, str, str], Shown] = {}
    for it in shown:
        if (first := places.setdefault((it.label, it.result.task, it.result.track), it)) is not it:
            raise InvalidInputError(
                f"{first.folder} and {it.folder} both have {it.label} on {it.result.task}; give one another name"
            )
    if max(len({label for label, _, on in places if on == track}) for track in TRACKS) > MAX_METHODS:
        raise InvalidInputError(f"a report can tell {MAX_METHODS} methods of a track apart; name fewer results")
    return shown


def _checked_label(label: str, like: Result) -> str:
    return validate(Entry, {"task": like.task, "track": like.track, "method": label}, "a label").method


def comparison_of(shown: Sequence[Shown]) -> dict[str, Any]:
    """Tracks are never ranked together."""
    by_track = {track: [it for it in shown if it.result.track == track] for track in TRACKS}
    ranked = _ranked_tasks(shown)
    tracks = [{"track": track, **_track(own, ranked)} for track, own in by_track.items() if own]
    return {"version": 1, "benchmark": VERSION, "ranked_tasks": ranked, "tracks": tracks}


def _ranked_tasks(shown: Sequence[Shown]) -> list[str]:
    """Those that the user's methods have or else, of those shown, the core's."""
    every, own = ({it.result.task for it in shown if not (mine and it.is_reference)} for mine in (False, True))
    return [task for task in TASKS if task in (own or every.intersection(CORE) or every)]


def _track(shown: Sequence[Shown], ranked: Sequence[str]) -> dict[str, Any]:
    methods: dict[str, dict[str, Any]] = {}
    for it in sorted(shown, key=lambda it: list(TASKS).index(it.result.task)):
        method = methods.setdefault(it.label, {"label": it.label, "reference": it.is_reference, "tasks": {}})
        method["tasks"][it.result.task] = _cell(it.result)
    scores = {
        label: [np.array(method["tasks"][task]["score"]["seeds"]) for task in ranked]
        for label, method in methods.items()
        if all(task in method["tasks"] and not method["tasks"][task]["violations"] for task in ranked)
    }
    for label, method in methods.items():
        is_ranked, shares = label in scores, functools.partial(profile, thresholds=_THRESHOLDS)
        method["iqm"] = bootstrapped(interquartile_mean, scores[label]) if is_ranked else None
        method["profile"] = bootstrapped(shares, scores[label]) if is_ranked else None
    order = sorted(methods.values(), key=lambda method: -method["iqm"]["value"] if method["iqm"] else 1)
    pairs = itertools.combinations([method["label"] for method in order if method["iqm"]], 2)
    return {
        "tasks": [task for task in TASKS if any(task in method["tasks"] for method in order)],
        "methods": order,
        "thresholds": _THRESHOLDS.round(2).tolist(),
        "improvement": [
            {"method": first, "over": second, **bootstrapped(improvement, scores[first], scores[second])}
            for first, second in pairs
        ],
    }


def _cell(result: Result) -> dict[str, Any]:
    cell: dict[str, Any] = {"checked": result.checked, "violations": result.violations}
    for metric in METRICS:
        if values := result.values(metric):
            mean, top = statistics.fmean(values), None if metric == "nash_conv" else 1
            half = half_width(np.array(values)) * np.array([-1, 1]) if len(values) > 1 else None
            interval = None if half is None else (mean + half).clip(0, top).tolist()
            cell[metric] = {"value": mean, "interval": interval, "seeds": values}
    for cost in Costs.model_fields:
        costs = [getattr(seed, cost) for seed in result.seeds]
        cell[cost] = None if None in costs else statistics.fmean(costs)
    cell["curves"] = [
        {key: [getattr(point, key) for point in seed.curve] for key in Point.model_fields}
        for seed in result.seeds
        if seed.curve
    ]
    return cell
