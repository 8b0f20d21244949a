"""Results of a benchmark side by side: each task's figures, and for each track their aggregates. No torch."""

import itertools
import os
import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from petri.compiled.record import Array
from petri.core.game import Game
from petri.errors import InvalidInputError, choose
from petri.evaluation.benchmark import Benchmark, load_benchmark
from petri.evaluation.seating import usual_seatings
from petri.files.schema import Model, validate

from ..study.results import POINTS, REFERENCE, TRACKS, Costs, MethodName, Point, Result, read_result, result_files
from .aggregates import (
    Estimate,
    Scores,
    common_steps,
    ends,
    improvement,
    interquartile_mean,
    mean_figure,
    mean_score,
    profile,
)

METRICS = ("normalised", "score", "nash_conv", "sampled_nash_conv", "attack", "partners")
MAX_METHODS = 28
"""On one track. A figure can tell no more apart."""
_THRESHOLDS = np.linspace(0, 1, 101)
_SHARED_CURVE_GAMES = ("0.1.", "0.2.")
"""The releases whose runs were all evaluated on the same games."""
_POINTS = np.array([POINTS.get(chr(code), 0) for code in range(128)])


class _Label(Model):
    label: MethodName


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
    """Put results of one benchmark beside its reference ones. Returns what `petri report --json` prints.

    Args:
        paths: results, folders of them, or studies.
        tasks: their names, or `core` or `all`. The default is those of `paths` or, without any, all.
        labels: by a method's name, what to call it.
        reference: false leaves the reference results out.
    """
    return comparison_of(renamed(load_results(paths, tasks, reference), labels or {}))


def load_results(
    paths: Sequence[str | os.PathLike[str]], tasks: str | Iterable[str] | None, reference: bool
) -> list[Shown]:
    """The user's come first. All are of one benchmark."""
    files: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not (found := list(result_files(path))):
            raise InvalidInputError(f"{path} holds no result; `petri score` writes them, and a study once it ends")
        files |= {file.resolve(): file for file in found}
    own = {file: read_result(file) for file in files.values()}
    benchmarks = {result.benchmark.fingerprint: file for file, result in own.items()}
    if len(benchmarks) > 1:
        first, second, *_ = benchmarks.values()
        raise InvalidInputError(f"{first} and {second} are of different benchmarks, which no report can rank together")
    benchmark = next(iter(own.values())).benchmark if own else load_benchmark(tasks=tasks or ())
    wanted = benchmark.chosen(tasks) if tasks is not None else {it.task for it in own.values()} or benchmark.tasks
    shown = [Shown(result.method, result, file.parent, False) for file, result in own.items()]
    for result in map(read_result, result_files(REFERENCE) if reference else ()):
        if result.benchmark.fingerprint == benchmark.fingerprint:
            shown.append(Shown(result.method, result, REFERENCE, True))
    if not (shown := [it for it in _kept_apart(shown) if it.result.task in wanted]):
        raise InvalidInputError("there is no result on these tasks")
    return shown


def known_label(label: str, known: Collection[str]) -> str:
    """In any letter case, unless two differ only in that."""
    return label if label in known else choose("label", label, known)


def renamed(shown: Sequence[Shown], labels: Mapping[str, str]) -> list[Shown]:
    known = dict.fromkeys(it.label for it in shown)
    names = {known_label(old, known): validate(_Label, {"label": new}, "a label").label for old, new in labels.items()}
    return _kept_apart([it._replace(label=names.get(it.label, it.label)) for it in shown])


def _kept_apart(shown: Sequence[Shown]) -> list[Shown]:
    """A reference is marked if one of the user's methods has its label."""
    taken, apart = {it.label for it in shown if not it.is_reference}, []
    for it in shown:
        label = it.label
        while it.is_reference and label in taken:
            label += " (reference)"
        apart.append(it._replace(label=label))
    return apart


def comparison_of(shown: Sequence[Shown]) -> dict[str, Any]:
    """Tracks are never ranked together."""
    places: dict[tuple[str, str, str], Shown] = {}
    for it in shown:
        if (first := places.setdefault((it.label, it.result.task, it.result.track), it)) is not it:
            raise InvalidInputError(
                f"{first.folder} and {it.folder} both have {it.label} on {it.result.task}; give one another name"
            )
    if max(len({label for label, _, on in places if on == track}) for track in TRACKS) > MAX_METHODS:
        raise InvalidInputError(f"a report can tell {MAX_METHODS} methods of a track apart; name fewer results")
    benchmark = shown[0].result.benchmark
    ranked, by_track = (
        _ranked_tasks(shown, benchmark),
        {on: [it for it in shown if it.result.track == on] for on in TRACKS},
    )
    return {
        "version": 1,
        "benchmark": benchmark.name,
        "budgets": {name: task.budget for name, task in benchmark.tasks.items()},
        "curve": benchmark.curve.model_dump(),
        "ranked_tasks": ranked,
        "ranked_by": {task: _ranked_by(benchmark, task) for task in benchmark.tasks},
        "tracks": [{"track": track, **_track(own, benchmark, ranked)} for track, own in by_track.items() if own],
    }


def _ranked_tasks(shown: Sequence[Shown], benchmark: Benchmark) -> list[str]:
    """Those that the user's methods have or else, of those shown, the core's."""
    every, own = ({it.result.task for it in shown if not (mine and it.is_reference)} for mine in (False, True))
    return [task for task in benchmark.tasks if task in (own or every.intersection(benchmark.core) or every)]


def _ranked_by(benchmark: Benchmark, task: str) -> str:
    return "normalised" if benchmark.tasks[task].scale else "score"


def _track(shown: Sequence[Shown], benchmark: Benchmark, ranked: Sequence[str]) -> dict[str, Any]:
    tasks = [task for task in benchmark.tasks if any(it.result.task == task for it in shown)]
    methods: dict[str, dict[str, Any]] = {}
    lawful: dict[tuple[str, str], Scores] = {}
    for task in tasks:
        game = benchmark.tasks[task].scored_game()
        for it in (it for it in shown if it.result.task == task):
            method = methods.setdefault(it.label, {"label": it.label, "reference": it.is_reference, "tasks": {}})
            measured = _scores(it.result, game)
            method["tasks"][task] = _cell(it.result, measured, game)
            if (ranked_by := _ranked_by(benchmark, task)) in measured and not it.result.violations:
                lawful[it.label, task] = measured[ranked_by]
    scores = {
        label: [lawful[label, task] for task in ranked]
        for label in methods
        if all((label, task) in lawful for task in ranked)
    }
    for label, method in methods.items():
        method["iqm"] = interquartile_mean(scores[label]) if label in scores else None
        method["profile"] = profile(scores[label], _THRESHOLDS) if label in scores else None
    order = sorted(methods.values(), key=lambda method: -method["iqm"]["value"] if method["iqm"] else 1)
    pairs = itertools.combinations([method["label"] for method in order if method["iqm"]], 2)
    return {
        "tasks": tasks,
        "methods": order,
        "thresholds": _THRESHOLDS.round(2).tolist(),
        "improvement": [
            {"method": first, "over": second, **improvement(scores[first], scores[second])} for first, second in pairs
        ],
    }


def _points(seeds: Sequence[Mapping[str, str]]) -> list[Array]:
    """For each opponent (seeds, games), from each seed's outcomes."""
    letters = (np.frombuffer("".join(seed[name] for seed in seeds).encode(), np.uint8) for name in seeds[0])
    return [_POINTS[match].reshape(len(seeds), -1) for match in letters]


def _scores(result: Result, game: Game) -> dict[str, Scores]:
    """By metric. A scale of NashConv ranks a sampled figure too, which tends to be the worse."""
    scores = {"score": Scores.of_matches(_points([seed.panel for seed in result.seeds]), game.num_teams)}
    if result.seeds[0].partners:
        scores["partners"] = Scores.of_matches(_points([seed.partners for seed in result.seeds]), game.players)
    if attacks := [seed.attack for seed in result.seeds if seed.attack]:
        figures, games = np.array([it.score for it in attacks]), max(1, min(it.games for it in attacks))
        scores["attack"] = Scores.of_means(figures, games, game.num_teams, same_games=True)
    scale, nash_conv = result.benchmark.tasks[result.task].scale, [seed.nash_conv for seed in result.seeds]
    if scale and scale.metric == "score":
        scores["normalised"] = scores["score"]._replace(anchors=(scale.random, scale.best))
    elif scale and None not in nash_conv:
        scores["normalised"] = Scores.of_nash_conv(np.array(nash_conv), scale.random, scale.best)
    return scores


def _figure(mean: Estimate, seeds: Iterable[float]) -> dict[str, Any]:
    return {"value": mean["value"], "interval": ends(mean["interval"]), "seeds": list(map(float, seeds))}


def _by_seat(result: Result, game: Game) -> list[dict[str, Any]]:
    """The score against the panel from each seat, or team."""
    seats = usual_seatings(game, game.num_teams, result.benchmark.seed)[:, 0]
    matches, found = _points([seed.panel for seed in result.seeds]), []
    for seat in range(game.num_teams):
        scores = Scores.of_matches([points[:, np.resize(seats, points.shape[1]) == seat] for points in matches], 1)
        found.append(_figure(mean_score(scores), scores.seeds))
    return found


def _cell(result: Result, scores: Mapping[str, Scores], game: Game) -> dict[str, Any]:
    cell: dict[str, Any] = {"checked": result.checked, "violations": result.violations}
    cell |= {"tuning_trials": result.tuning_trials, "by_seat": _by_seat(result, game)}
    measured = [seed.metrics() for seed in result.seeds]
    for metric in METRICS:
        if own := scores.get(metric):
            cell[metric] = _figure(mean_score(own), own.normalised(own.seeds))
        elif values := [found[metric] for found in measured if metric in found]:
            cell[metric] = _figure(mean_figure(np.array(values), 0), values)
    for cost in Costs.model_fields:
        costs = [getattr(seed, cost) for seed in result.seeds]
        cell[cost] = None if None in costs else statistics.fmean(costs)
    cell["curves"] = [
        {key: [getattr(point, key) for point in seed.curve] for key in Point.model_fields}
        for seed in result.seeds
        if seed.curve
    ]
    cell["mean_curve"] = _mean_curve(cell["curves"], result, game.num_teams) if cell["curves"] else None
    return cell


def _mean_curve(curves: Sequence[dict[str, list[Any]]], result: Result, teams: int) -> dict[str, Any]:
    """A point's place is the mean of the seeds' places at that evaluation."""
    _, places = common_steps([curve["steps"] for curve in curves])
    steps, seconds, scores = (
        np.array([np.array(curve[key], float)[own] for curve, own in zip(curves, places, strict=True)])
        for key in ("steps", "cpu_seconds", "score")
    )
    # Only the runs of those releases have no CPU time, so that tells where a later one has scored them.
    is_untimed = bool(np.isnan(seconds).any())
    same_games = is_untimed or result.versions.get("petri", "").startswith(_SHARED_CURVE_GAMES)
    games = min(seed.curve_games or result.benchmark.curve.games for seed in result.seeds)
    mean = mean_score(Scores.of_means(scores, games, teams, same_games=same_games))
    return {
        "steps": steps.mean(axis=0).tolist(),
        "cpu_seconds": [] if is_untimed else seconds.mean(axis=0).tolist(),
        **mean,
    }
